/* Spawning, ports and names. A spawned copy of this program runs the case that it is told to, as
 * the child. */
#include "support/ranks.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define NO_INFO MPI_INFO_NULL

int thread_level = MPI_THREAD_MULTIPLE;

static MPI_Comm parent;

static MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

/* The intercommunicator between the parents and the children that run this case, on either side. */
static MPI_Comm family(const char *name, int children, MPI_Comm parents)
{
    MPI_Comm made = parent;
    if (parent == MPI_COMM_NULL) {
        char *arguments[] = {(char *)name, NULL};
        int count;
        MPI_Comm_size(parents, &count);
        const int error = MPI_Comm_spawn(program_invocation_name, arguments, children, NO_INFO,
                                         count - 1, parents, &made, MPI_ERRCODES_IGNORE);
        char message[MPI_MAX_ERROR_STRING];
        MPI_Error_string(error, message, &(int){0});
        note("%s", message);
        EXPECT_EQUAL(error, MPI_SUCCESS);
    }
    return made;
}

/* Every rank of one group sends `bytes` to every rank of the other, and checks what it gets. */
static void exchange_with_all(MPI_Comm inter, int bytes)
{
    int own;
    int others;
    MPI_Comm_rank(inter, &own);
    MPI_Comm_remote_size(inter, &others);
    char *out = malloc((size_t)others * bytes + 1);
    char *in = malloc((size_t)others * bytes + 1);
    EXPECT(out && in);
    for (int other = 0; other < others; other++) {
        fill_pattern(out + (size_t)other * bytes, bytes, own * 100 + other);
    }
    MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, inter);
    for (int other = 0; other < others; other++) {
        EXPECT(has_pattern(in + (size_t)other * bytes, bytes, other * 100 + own));
    }
    free(out);
    free(in);
}

static void expect_sum_of_ranks(MPI_Comm comm, int count)
{
    int own;
    int all;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &all);
    int *values = allocate(count * sizeof *values);
    for (int index = 0; index < count; index++) {
        values[index] = own + index;
    }
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm);
    for (int index = 0; index < count; index++) {
        EXPECT_EQUAL(values[index], all * (all - 1) / 2 + all * index);
    }
}

static void messages_reach_children(void)
{
    MPI_Comm inter = family(__func__, 2, WORLD);
    static const int lengths[] = {0, 8, 5000, 700000};
    for (size_t index = 0; index < sizeof lengths / sizeof *lengths; index++) {
        exchange_with_all(inter, lengths[index]);
    }
    MPI_Comm merged;
    MPI_Intercomm_merge(inter, false, &merged); /* Both sides ask to be first. */
    expect_sum_of_ranks(merged, 1);
    expect_sum_of_ranks(merged, 100000);

    MPI_Comm shared;
    MPI_Comm siblings;
    int comparison;
    MPI_Comm_split_type(merged, MPI_COMM_TYPE_SHARED, 0, NO_INFO, &shared);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, NO_INFO, &siblings);
    MPI_Comm_compare(shared, siblings, &comparison);
    EXPECT_EQUAL(comparison, MPI_CONGRUENT);
    MPI_Comm_free(&siblings);
    MPI_Comm_free(&shared);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_get_parent(&inter);
    EXPECT(inter == MPI_COMM_NULL);
}

static void a_family_shares_windows_and_files(void)
{
    MPI_Comm inter = family(__func__, 2, WORLD);
    MPI_Comm merged;
    MPI_Intercomm_merge(inter, parent != MPI_COMM_NULL, &merged);
    int own;
    int all;
    MPI_Comm_rank(merged, &own);
    MPI_Comm_size(merged, &all);

    int *cell;
    MPI_Win window;
    EXPECT_EQUAL(MPI_Win_allocate(sizeof *cell, 1, NO_INFO, merged, &cell, &window), MPI_SUCCESS);
    MPI_Win_lock_all(0, window);
    MPI_Put(&own, 1, MPI_INT, (own + 1) % all, 0, 1, MPI_INT, window);
    MPI_Win_unlock_all(window);
    MPI_Win_fence(0, window);
    EXPECT_EQUAL(*cell, (own + all - 1) % all);
    MPI_Win_free(&window);

    char path[32];
    snprintf(path, sizeof path, "family-%d", getpid());
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, merged);
    MPI_File file;
    const int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    EXPECT_EQUAL(MPI_File_open(merged, path, amode, NO_INFO, &file), MPI_SUCCESS);
    MPI_File_write_ordered(file, &own, 1, MPI_INT, MPI_STATUS_IGNORE);
    int next = -1;
    MPI_File_read_at_all(file, (own + 1) % all * (MPI_Offset)sizeof next, &next, 1, MPI_INT,
                         MPI_STATUS_IGNORE);
    EXPECT_EQUAL(next, (own + 1) % all);
    MPI_File_close(&file);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&inter);
}

/* The child neither disconnects nor waits, and has a rank that its parent does not watch. */
static void last_messages_outlive_their_sender(void)
{
    MPI_Comm inter = family(__func__, 2, WORLD);
    static char data[1 << 20];
    if (parent != MPI_COMM_NULL) {
        MPI_Request request;
        fill_pattern(data, sizeof data, rank);
        MPI_Isend(data, sizeof data, MPI_BYTE, 0, 0, inter, &request);
        MPI_Request_free(&request);
        MPI_Send(&rank, 1, MPI_INT, 0, 1, inter);
        return;
    }
    for (int child = 0; rank == 0 && child < 2; child++) {
        int value;
        MPI_Recv(data, sizeof data, MPI_BYTE, child, 0, inter, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(data, sizeof data, child));
        MPI_Recv(&value, 1, MPI_INT, child, 1, inter, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, child);
    }
    MPI_Comm_free(&inter);
}

/* The parents and their first brood together meet the second, of which the first knows nothing. */
static void cousins_meet_through_their_parents(void)
{
    const char *brood = getenv("BROOD");
    const bool is_second = brood && strcmp(brood, "second") == 0;
    MPI_Comm elders = MPI_COMM_NULL;
    MPI_Comm bridge = parent;
    if (!is_second) {
        MPI_Comm inter = family(__func__, 2, WORLD);
        MPI_Intercomm_merge(inter, parent != MPI_COMM_NULL, &elders);
        MPI_Comm_disconnect(&inter);
    }
    if (parent == MPI_COMM_NULL && rank == 0) {
        setenv("BROOD", "second", true);
        bridge = family(__func__, 1, SELF);
        unsetenv("BROOD");
    }
    MPI_Comm all;
    MPI_Intercomm_create(is_second ? WORLD : elders, 0, bridge, 0, 7, &all);
    exchange_with_all(all, 40000);
    MPI_Comm merged;
    MPI_Intercomm_merge(all, false, &merged);
    expect_sum_of_ranks(merged, 3);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&all);
    if (!is_second) {
        MPI_Comm_free(&elders);
    }
    if (bridge != parent) {
        MPI_Comm_free(&bridge);
    }
}

/* Each child ends while the next is being asked for. */
static void children_follow_one_another(void)
{
    for (int count = parent == MPI_COMM_NULL ? 12 : 1; count > 0; count--) {
        MPI_Comm inter = family(__func__, 2, WORLD);
        MPI_Comm_disconnect(&inter);
        usleep(parent == MPI_COMM_NULL ? 1500 * count : 0);
    }
}

/* The parents forget the jobs between, whose numbers are then used again. */
static void a_group_outlives_its_job(void)
{
    MPI_Group first = MPI_GROUP_NULL;
    for (int count = parent == MPI_COMM_NULL ? 5 : 1; count > 0; count--) {
        MPI_Comm inter = family(__func__, 1, WORLD);
        MPI_Group latest;
        MPI_Comm_remote_group(inter, &latest);
        exchange_with_all(inter, 1000);
        MPI_Comm_disconnect(&inter);
        if (first == MPI_GROUP_NULL) {
            first = latest;
        } else {
            int likeness;
            MPI_Group_compare(first, latest, &likeness);
            EXPECT_EQUAL(likeness, MPI_UNEQUAL);
            MPI_Group_free(&latest);
        }
    }
    MPI_Group_free(&first);
}

static void check_what_child_was_given(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_name(parent, name, &(int){0});
    EXPECT(strcmp(name, "MPI_COMM_PARENT") == 0);
    const int *program;
    int found;
    MPI_Comm_get_attr(WORLD, MPI_APPNUM, &program, &found);
    EXPECT(found && size == 3 && *program == (rank > 0));
    char *folder = getcwd(NULL, 0);
    EXPECT((strcmp(folder, "/") == 0) == (rank == 0));
    free(folder);
    const char *words = getenv("WORDS");
    EXPECT(rank == 0 ? !words : words && strcmp(words, "a : b") == 0);
    char port[MPI_MAX_PORT_NAME];
    EXPECT_EQUAL(MPI_Lookup_name("heirloom", NO_INFO, port), MPI_SUCCESS);
    EXPECT(strcmp(port, "from the parent") == 0);
}

static void children_get_their_infos_and_the_names(void)
{
    MPI_Comm inter = parent;
    if (parent != MPI_COMM_NULL) {
        check_what_child_was_given();
        MPI_Comm_disconnect(&inter);
        return;
    }
    char *commands[] = {program_invocation_name, program_invocation_name};
    char *words[] = {(char *)__func__, NULL};
    MPI_Info infos[] = {info_of("wdir", "/"), info_of("env", "OTHER=1\nWORDS=a : b")};
    int codes[] = {-1, -1, -1, -1};
    if (rank == 0) {
        MPI_Publish_name("heirloom", NO_INFO, "from the parent");
        MPI_Comm_spawn_multiple(2, commands, (char **[]){words, words}, (int[]){1, 2}, infos, 0,
                                WORLD, &inter, codes);
    } else {
        MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, 0, WORLD, &inter, codes);
    }
    EXPECT(memcmp(codes, (int[]){MPI_SUCCESS, MPI_SUCCESS, MPI_SUCCESS, -1}, sizeof codes) == 0);
    MPI_Comm_disconnect(&inter);
    MPI_Info_free(&infos[0]);
    MPI_Info_free(&infos[1]);
}

static void *raise_a_family(void *parents)
{
    MPI_Comm inter = family("threads_spawn_at_once", 1, *(MPI_Comm *)parents);
    exchange_with_all(inter, 100);
    MPI_Comm_disconnect(&inter);
    return NULL;
}

static void threads_spawn_at_once(void)
{
    MPI_Comm comms[2];
    pthread_t threads[2];
    const int count = parent == MPI_COMM_NULL ? 2 : 1;
    for (int index = 0; index < count; index++) {
        MPI_Comm_dup(WORLD, &comms[index]);
        MPI_Comm_set_errhandler(comms[index], MPI_ERRORS_ARE_FATAL);
        EXPECT(pthread_create(&threads[index], NULL, raise_a_family, &comms[index]) == 0);
    }
    for (int index = 0; index < count; index++) {
        pthread_join(threads[index], NULL);
        MPI_Comm_free(&comms[index]);
    }
}

static void failed_spawns_say_why_on_every_rank(void)
{
    MPI_Comm made = WORLD;
    int codes[2] = {MPI_SUCCESS, MPI_SUCCESS};
    EXPECT_ERROR(MPI_Comm_spawn("no-such-program", NULL, 2, NO_INFO, 0, WORLD, &made, codes),
                 MPI_ERR_SPAWN, "\"no-such-program\": no such program");
    EXPECT(made == MPI_COMM_NULL && codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
    EXPECT_ERROR(MPI_Comm_spawn("/dev/null", NULL, 1, NO_INFO, 0, WORLD, &made, codes),
                 MPI_ERR_SPAWN, "not a program");
    EXPECT_ERROR(MPI_Comm_spawn("true", NULL, 2, NO_INFO, 0, WORLD, &made, codes), MPI_ERR_SPAWN,
                 "MPI_Init");
    MPI_Info info = info_of("wdir", "/no/such/folder");
    EXPECT_ERROR(MPI_Comm_spawn("true", NULL, 1, info, 0, WORLD, &made, codes), MPI_ERR_SPAWN,
                 "wdir");
    MPI_Info_free(&info);
    EXPECT_ERROR(MPI_Comm_spawn("true", NULL, -3, NO_INFO, 0, WORLD, &made, codes), MPI_ERR_ARG,
                 "maxprocs is -3");
    EXPECT_ERROR(MPI_Comm_spawn(NULL, NULL, 1, NO_INFO, 0, WORLD, &made, codes), MPI_ERR_ARG,
                 "command");
}

static void ports_refuse_the_wrong_callers(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm made;
    EXPECT_ERROR(MPI_Comm_connect("host:27", NO_INFO, 0, WORLD, &made), MPI_ERR_PORT, "host:27");
    MPI_Open_port(NO_INFO, port);
    MPI_Info brief = info_of("timeout", "0.05");
    EXPECT_ERROR(MPI_Comm_connect(port, brief, 0, SELF, &made), MPI_ERR_PORT, "timeout");
    /* That caller has given up, and is not taken for a new one. */
    EXPECT_ERROR(MPI_Comm_accept(port, brief, 0, SELF, &made), MPI_ERR_PORT, "timeout");
    MPI_Info_set(brief, "timeout", "soon");
    EXPECT_ERROR(MPI_Comm_accept(port, brief, 0, SELF, &made), MPI_ERR_INFO_VALUE, "soon");
    MPI_Info_free(&brief);
    MPI_Close_port(port);
    EXPECT_ERROR(MPI_Comm_connect(port, NO_INFO, 0, SELF, &made), MPI_ERR_PORT, "cannot reach");
    EXPECT_ERROR(MPI_Comm_accept(port, NO_INFO, 0, SELF, &made), MPI_ERR_PORT, "not open");
    EXPECT_ERROR(MPI_Close_port(port), MPI_ERR_PORT, "not open");
    EXPECT_ERROR(MPI_Comm_join(-1, &made), MPI_ERR_ARG, "fd is -1");
}

static void names_come_and_go(void)
{
    char service[32];
    char port[MPI_MAX_PORT_NAME];
    snprintf(service, sizeof service, "pmix service of %d", rank);
    EXPECT_EQUAL(MPI_Publish_name(service, NO_INFO, "here"), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Publish_name(service, NO_INFO, "there"), MPI_ERR_SERVICE, "already");
    EXPECT_ERROR(MPI_Unpublish_name(service, NO_INFO, "there"), MPI_ERR_SERVICE, "another port");
    EXPECT_EQUAL(MPI_Lookup_name(service, NO_INFO, port), MPI_SUCCESS);
    EXPECT(strcmp(port, "here") == 0);
    EXPECT_EQUAL(MPI_Unpublish_name(service, NO_INFO, "here"), MPI_SUCCESS);
    EXPECT_ERROR(MPI_Lookup_name(service, NO_INFO, port), MPI_ERR_NAME, service);
    EXPECT_ERROR(MPI_Unpublish_name(service, NO_INFO, "here"), MPI_ERR_SERVICE, service);
}

/* Some of these have the same hash in mpirun's table, and every other one leaves a gap there. */
static void many_names_stay_apart(void)
{
    char service[32];
    char port[MPI_MAX_PORT_NAME];
    for (int number = 0; rank == 0 && number < 200; number++) {
        snprintf(service, sizeof service, "service %d", number);
        EXPECT_EQUAL(MPI_Publish_name(service, NO_INFO, service), MPI_SUCCESS);
    }
    for (int turn = 0; rank == 0 && turn < 200; turn++) {
        snprintf(service, sizeof service, "service %d", 2 * turn % 200 + turn / 100);
        EXPECT_EQUAL(MPI_Lookup_name(service, NO_INFO, port), MPI_SUCCESS);
        EXPECT(strcmp(port, service) == 0);
        EXPECT_EQUAL(MPI_Unpublish_name(service, NO_INFO, port), MPI_SUCCESS);
    }
}

/* A connected socket between rank 0 of each side. */
static int socket_to_other_side(MPI_Comm inter)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT(own >= 0);
    if (parent != MPI_COMM_NULL) {
        MPI_Recv(&address, sizeof address, MPI_BYTE, 0, 0, inter, MPI_STATUS_IGNORE);
        EXPECT(connect(own, (struct sockaddr *)&address, length) == 0);
        return own;
    }
    EXPECT(bind(own, (struct sockaddr *)&address, length) == 0 && listen(own, 1) == 0);
    getsockname(own, (struct sockaddr *)&address, &length);
    MPI_Ssend(&address, sizeof address, MPI_BYTE, 0, 0, inter);
    const int connection = accept(own, NULL, NULL);
    EXPECT(connection >= 0);
    close(own);
    return connection;
}

static void parted_jobs_meet_again_by_port_and_by_socket(void)
{
    MPI_Comm inter = family(__func__, 2, WORLD);
    const bool is_child = parent != MPI_COMM_NULL;
    char port[MPI_MAX_PORT_NAME] = "";
    if (!is_child && rank == 0) {
        MPI_Open_port(NO_INFO, port);
    }
    MPI_Bcast(port, sizeof port, MPI_CHAR, is_child ? 0 : rank ? MPI_PROC_NULL : MPI_ROOT, inter);
    const int line = rank == 0 ? socket_to_other_side(inter) : -1;
    MPI_Comm_disconnect(&inter);

    if (is_child) {
        char *secret = strrchr(port, '/') + 1;
        const char right = *secret;
        *secret = right == '0' ? '1' : '0';
        EXPECT_ERROR(MPI_Comm_connect(port, NO_INFO, 1, WORLD, &inter), MPI_ERR_PORT, "closed");
        *secret = right;
        EXPECT_EQUAL(MPI_Comm_connect(port, NO_INFO, 1, WORLD, &inter), MPI_SUCCESS);
    } else {
        EXPECT_EQUAL(MPI_Comm_accept(rank ? NULL : port, NO_INFO, 0, WORLD, &inter), MPI_SUCCESS);
    }
    exchange_with_all(inter, 1000);
    MPI_Comm_disconnect(&inter);

    if (line >= 0) {
        EXPECT_EQUAL(MPI_Comm_join(line, &inter), MPI_SUCCESS);
        char next = 0;
        EXPECT(write(line, "!", 1) == 1 && read(line, &next, 1) == 1 && next == '!');
        exchange_with_all(inter, 1000);
        MPI_Comm_disconnect(&inter);
        close(line);
    }
}

void run_cases(void)
{
    MPI_Comm_get_parent(&parent);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
    /* Names must be tried before any child can end: see the limits in docs/reference/processes.md.
     */
    RUN(names_come_and_go);
    RUN(many_names_stay_apart);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_ARE_FATAL);
    RUN(messages_reach_children);
    RUN(a_family_shares_windows_and_files);
    RUN(last_messages_outlive_their_sender);
    RUN(cousins_meet_through_their_parents);
    RUN(children_follow_one_another);
    RUN(a_group_outlives_its_job);
    RUN(children_get_their_infos_and_the_names);
    RUN(parted_jobs_meet_again_by_port_and_by_socket);
    RUN(threads_spawn_at_once);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
    RUN(failed_spawns_say_why_on_every_rank);
    RUN(ports_refuse_the_wrong_callers);
}
