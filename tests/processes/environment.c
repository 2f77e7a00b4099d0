/* The library never changes the environment, which other threads may be reading; and the programs
 * that a rank runs are jobs of their own, whatever environment they are given. */
#include <dlfcn.h>
#include <mpi.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition))
#define INTERPOSED __attribute__((visibility("default")))

enum {
    MOST_VARIABLES = 1024
};

static char *program;
static char *early_environment[MOST_VARIABLES];
static bool has_started;

_Noreturn static void fail(const char *text)
{
    fprintf(stderr, "%s failed\n", text);
    abort();
}

static void refuse_change(bool changes, const char *name)
{
    if (changes && has_started) {
        fprintf(stderr, "%s is changed after MPI has started\n", name);
        abort();
    }
}

INTERPOSED int setenv(const char *name, const char *value, int replace)
{
    refuse_change(replace || !getenv(name), name);
    return ((__typeof__(&setenv))dlsym(RTLD_NEXT, "setenv"))(name, value, replace);
}

INTERPOSED int unsetenv(const char *name)
{
    refuse_change(getenv(name), name);
    return ((__typeof__(&unsetenv))dlsym(RTLD_NEXT, "unsetenv"))(name);
}

INTERPOSED int putenv(char *string)
{
    refuse_change(true, string);
    return ((__typeof__(&putenv))dlsym(RTLD_NEXT, "putenv"))(string);
}

static void run(char *const *words, char *const *variables)
{
    pid_t child;
    int status;
    EXPECT(words[0] && posix_spawn(&child, words[0], NULL, NULL, words, variables) == 0);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void run_alone(char *role)
{
    run((char *[]){program, role, NULL}, early_environment);
}

static void spawn(char *role)
{
    MPI_Comm child;
    MPI_Comm_spawn(program, (char *[]){role, NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &child,
                   MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&child);
}

static void use_what_loads_late(void)
{
    MPI_Info info;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_free(&info);
    char service[32];
    snprintf(service, sizeof service, "service %d", getpid());
    MPI_Publish_name(service, MPI_INFO_NULL, "port");
    MPI_Unpublish_name(service, MPI_INFO_NULL, "port");
}

static void open_a_session(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_finalize(&session);
}

/* The first process has the path of mpirun in TEST_MPIRUN, and no argument. */
int main(int argc, char **argv)
{
    program = argv[0];
    const char *role = argc > 1 ? argv[1] : "first";
    for (int index = 0; environ[index]; index++) {
        EXPECT(index + 1 < MOST_VARIABLES);
        early_environment[index] = environ[index];
    }
    MPI_Init(NULL, NULL);
    has_started = true;
    int rank;
    int size;
    MPI_Comm parent;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_parent(&parent);
    const bool is_first = strcmp(role, "first") == 0;
    EXPECT(is_first || size == 1);
    EXPECT((parent != MPI_COMM_NULL) == (strstr(role, "spawned") != NULL));

    if (is_first && rank == 0) {
        use_what_loads_late();
        run_alone("run, and spawns");
        spawn("spawned, and runs");
    } else if (strcmp(role, "run, and spawns") == 0) {
        spawn("spawned");
    } else if (strcmp(role, "spawned, and runs") == 0) {
        run_alone("run");
        run((char *[]){getenv("TEST_MPIRUN"), "-n", "1", program, "launched", NULL}, environ);
    }
    if (parent != MPI_COMM_NULL) {
        MPI_Comm_disconnect(&parent);
    }
    MPI_Finalize();
    if (is_first && rank == 0) {
        run_alone("run");
    }
    open_a_session();
    open_a_session();
    return EXIT_SUCCESS;
}
