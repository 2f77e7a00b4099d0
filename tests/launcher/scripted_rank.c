/* Takes the steps that its arguments name, in order. A step written RANK:STEP is for one rank. */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void finalize(void)
{
    MPI_Finalize();
}

static void print_place(void)
{
    int rank;
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%d of %d\n", rank, size);
}

static void print_program(void)
{
    int rank;
    int *number;
    int is_set;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &number, &is_set);
    printf("%d runs program %d\n", rank, is_set ? *number : -1);
}

/* Leaves a long collective under way, and returns once that is likely to be in the middle. */
static void leave_under_way(void)
{
    static double values[4 << 20];
    static MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, sizeof values / sizeof *values, MPI_DOUBLE, MPI_SUM,
                   MPI_COMM_WORLD, &request);
    usleep(5000);
}

static bool is_step(const char *word, const char *name)
{
    return strcspn(word, "=") == strlen(name) && strncmp(word, name, strlen(name)) == 0;
}

static void take_step(const char *word)
{
    const char *equals = strchr(word, '=');
    const char *text = equals ? equals + 1 : "";
    const int number = (int)strtol(text, NULL, 10);

    if (is_step(word, "init")) {
        MPI_Init(NULL, NULL);
    } else if (is_step(word, "finalize")) {
        MPI_Finalize();
    } else if (is_step(word, "finalize-at-exit")) {
        atexit(finalize);
    } else if (is_step(word, "barrier")) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (is_step(word, "under-way")) {
        leave_under_way();
    } else if (is_step(word, "abort")) {
        MPI_Abort(MPI_COMM_WORLD, number);
    } else if (is_step(word, "place")) {
        print_place();
    } else if (is_step(word, "program")) {
        print_program();
    } else if (is_step(word, "print")) {
        puts(text);
    } else if (is_step(word, "flush")) {
        fflush(stdout);
    } else if (is_step(word, "sleep")) {
        sleep(number);
    } else if (is_step(word, "raise")) {
        if (number == SIGSEGV) {
            signal(SIGSEGV, SIG_DFL); /* in place of a sanitizer's */
        }
        raise(number);
    } else if (is_step(word, "system")) {
        if (system(text) != 0) {
            abort();
        }
    } else if (is_step(word, "exit")) {
        exit(number);
    } else {
        fprintf(stderr, "%s is not a step\n", word);
        abort();
    }
}

int main(int argc, char **argv)
{
    const char *rank = getenv("PMIX_RANK") ?: getenv("PMI_RANK");
    for (int index = 1; index < argc; index++) {
        char *colon = strchr(argv[index], ':');
        if (!colon) {
            take_step(argv[index]);
            continue;
        }
        *colon = '\0';
        if (rank && strcmp(argv[index], rank) == 0) {
            take_step(colon + 1);
        }
    }
    return EXIT_SUCCESS;
}
