/* Does what its arguments say, in order, with one intercommunicator to another job: at first that
 * to its parent. Errors are printed, and end the script.
 *
 * - spawn=N WORD... ; spawns N copies with those words, and on=HOST says where the next spawn goes.
 * - run=PROGRAM names another program for it.
 * - accept=FILE opens a port and names it there, and connect=FILE calls it.
 * - talk prints the other side's hosts, and listen waits for what never comes.
 * - await=FILE waits in MPI until touch=FILE has made it.
 * - forgive has the next error printed without ending the script.
 * - restart ends MPI, and goes on in a session.
 * - vanish opens and closes a session, ends MPI, and ends the process without its exit handlers.
 * - leave ends the process with status 0, and without ending MPI.
 * - sockets prints where this process listens.
 * - disconnect, die, abort=CODE, say=TEXT, show=VARIABLE, publish=NAME and lookup=NAME do what they
 * say.
 */
#include <arpa/inet.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_PEERS = 8,
    MOST_DESCRIPTORS = 256,
};

static MPI_Comm other;
static MPI_Info info;
static int rank;
static const char *program;
static MPI_Comm world = MPI_COMM_WORLD;
static MPI_Session session = MPI_SESSION_NULL;
static bool forgiving;

static int await_file(const char *path)
{
    int error = MPI_SUCCESS;
    while (!error && access(path, F_OK) != 0) {
        error = MPI_Iprobe(0, 0, MPI_COMM_SELF, &(int){0}, MPI_STATUS_IGNORE);
        usleep(1000);
    }
    return error;
}

/* A link's target appears all at once. */
static int leave_note(const char *path, const char *text)
{
    return rank == 0 && symlink(text, path) != 0 ? MPI_ERR_IO : MPI_SUCCESS;
}

static int accept_at(const char *path)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    const int error = leave_note(path, port);
    return error ? error : MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
}

static int connect_at(const char *path)
{
    char port[MPI_MAX_PORT_NAME] = "";
    while (readlink(path, port, sizeof port - 1) < 0) {
        usleep(1000);
    }
    return MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
}

static int talk(void)
{
    char hosts[MOST_PEERS + 1][MPI_MAX_PROCESSOR_NAME] = {""};
    MPI_Get_processor_name(hosts[MOST_PEERS], &(int){0});
    const int error = MPI_Allgather(hosts[MOST_PEERS], sizeof *hosts, MPI_CHAR, hosts,
                                    sizeof *hosts, MPI_CHAR, other);
    for (int peer = 0; !error && rank == 0 && peer < MOST_PEERS && *hosts[peer]; peer++) {
        printf("%s hears %s\n", hosts[MOST_PEERS], hosts[peer]);
    }
    return error;
}

static void show_sockets(void)
{
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) {
        int listens = 0;
        struct sockaddr_storage address = {0};
        getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
        getsockname(descriptor, (struct sockaddr *)&address, &(socklen_t){sizeof address});
        if (listens && address.ss_family == AF_INET) {
            printf("listens on %s\n", inet_ntoa(((struct sockaddr_in *)&address)->sin_addr));
        } else if (listens && address.ss_family == AF_INET6) {
            printf("listens on IPv6\n");
        }
    }
}

static int spawn(int count, char ***words)
{
    char **arguments = *words + 1;
    while (strcmp(**words, ";") != 0) {
        ++*words;
    }
    **words = NULL;
    return MPI_Comm_spawn(program, arguments, count, info, 0, world, &other, MPI_ERRCODES_IGNORE);
}

static int look_up(const char *name)
{
    char port[MPI_MAX_PORT_NAME];
    const int error = MPI_Lookup_name(name, MPI_INFO_NULL, port);
    if (!error) {
        printf("found %s\n", port);
    }
    return error;
}

static int restart(void)
{
    MPI_Group group;
    MPI_Finalize();
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "again", MPI_INFO_NULL, MPI_ERRORS_RETURN, &world);
    return MPI_Group_free(&group);
}

static void vanish(void)
{
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_finalize(&session);
    MPI_Finalize();
    _exit(EXIT_SUCCESS);
}

static bool is(const char *word, const char *verb)
{
    return strcspn(word, "=") == strlen(verb) && strncmp(word, verb, strlen(verb)) == 0;
}

static int obey(char ***words)
{
    const char *word = **words;
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
    if (is(word, "say")) {
        puts(value);
    } else if (is(word, "show")) {
        printf("%s is %s\n", value, getenv(value) ? getenv(value) : "");
    } else if (is(word, "run")) {
        program = value;
    } else if (is(word, "forgive")) {
        forgiving = true;
    } else if (is(word, "sockets")) {
        show_sockets();
    } else if (is(word, "vanish")) {
        vanish();
    } else if (is(word, "die")) {
        raise(SIGKILL);
    } else if (is(word, "leave")) {
        _exit(EXIT_SUCCESS);
    } else if (is(word, "listen")) {
        return MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, other, MPI_STATUS_IGNORE);
    } else {
        return is(word, "spawn")        ? spawn((int)strtol(value, NULL, 10), words)
               : is(word, "on")         ? MPI_Info_set(info, "host", value)
               : is(word, "accept")     ? accept_at(value)
               : is(word, "connect")    ? connect_at(value)
               : is(word, "restart")    ? restart()
               : is(word, "abort")      ? MPI_Abort(world, (int)strtol(value, NULL, 10))
               : is(word, "talk")       ? talk()
               : is(word, "disconnect") ? MPI_Comm_disconnect(&other)
               : is(word, "await")      ? await_file(value)
               : is(word, "touch")      ? leave_note(value, "/")
               : is(word, "publish")    ? MPI_Publish_name(value, MPI_INFO_NULL, "the port")
               : is(word, "lookup")     ? look_up(value)
                                        : MPI_ERR_ARG;
    }
    return MPI_SUCCESS;
}

/* Returns the error's class. */
static int report(int error)
{
    char message[MPI_MAX_ERROR_STRING];
    MPI_Error_string(error, message, &(int){0});
    MPI_Error_class(error, &error);
    printf("error %d: %s\n", error, message);
    return error;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
    }
    MPI_Info_create(&info);
    program = argv[0];
    int error = MPI_SUCCESS;
    for (char **word = argv + 1; !error && word < argv + argc; word++) {
        error = obey(&word);
        error = error ? report(error) : error;
        if (error && forgiving) {
            error = MPI_SUCCESS;
            forgiving = false;
        }
    }
    if (error == MPI_ERR_PROC_ABORTED) {
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
    MPI_Info_free(&info);
    return session == MPI_SESSION_NULL ? MPI_Finalize() : MPI_Session_finalize(&session);
}
