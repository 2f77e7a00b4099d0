/* Rank 0 prints what MPI_Init has done to the process, and then what one message has. */
#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* The libraries find this before the C library's. */
int setenv(const char *name, const char *value, int replace)
{
    if (strncmp(name, "UCX_", 4) == 0) {
        printf("setting %s=%s\n", name, value);
    }
    int (*const real)(const char *, const char *, int) = dlsym(RTLD_NEXT, "setenv");
    return real(name, value, replace);
}

static int print_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    printf("library %s\n", library->dlpi_name);
    return 0;
}

static void print_handlers(void)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
            printf("handler %d\n", number);
        }
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("handler has a stack of %zu bytes\n", stack.ss_size);
}

static void print_keepalives(void)
{
    for (int file = 0; file < 1024; file++) {
        int on = 0;
        int probes;
        socklen_t length = sizeof on;
        getsockopt(file, SOL_SOCKET, SO_KEEPALIVE, &on, &length);
        if (on && getsockopt(file, IPPROTO_TCP, TCP_KEEPCNT, &probes, &length) == 0) {
            printf("keepalive %d\n", probes);
        }
    }
}

static int count_connections(void)
{
    int count = 0;
    for (int file = 0; file < 1024; file++) {
        struct sockaddr_storage peer;
        socklen_t length = sizeof peer;
        count += getpeername(file, (struct sockaddr *)&peer, &length) == 0;
    }
    return count;
}

int main(void)
{
    int rank;
    char code[16];
    memcpy(code, dlsym(RTLD_NEXT, "munmap"), sizeof code);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        dl_iterate_phdr(print_library, NULL);
        print_handlers();
        if (memcmp(code, dlsym(RTLD_NEXT, "munmap"), sizeof code) != 0) {
            puts("handler is patched into munmap");
        }
        for (char **variable = environ; *variable; variable++) {
            if (strncmp(*variable, "UCX_", 4) == 0) {
                printf("setting %s\n", *variable);
            }
        }
        printf("connections %d\n", count_connections());
        MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        printf("connections %d\n", count_connections());
        print_keepalives();
    } else if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
