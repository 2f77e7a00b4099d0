/* Sessions before, after and without the world model. The first argument chooses the story, and
 * each rank that reaches its end says so. The second is an empty folder, which some stories need.
 */
#include "support/random.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

enum {
    MOST_RANKS = 16,
    THREADS = 3,
    NUMBERS = 300,
};

typedef struct {
    MPI_Session session;
    MPI_Group all;
    int rank;
    int size;
} life;

static void fail(const char *text, int line)
{
    fprintf(stderr, "%s:%d: %s failed\n", __FILE__, line, text);
    abort();
}

static life begin_with(MPI_Info info)
{
    life fresh;
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &fresh.session);
    MPI_Group_from_session_pset(fresh.session, "mpi://WORLD", &fresh.all);
    MPI_Group_rank(fresh.all, &fresh.rank);
    MPI_Group_size(fresh.all, &fresh.size);
    return fresh;
}

static life begin(void)
{
    return begin_with(MPI_INFO_NULL);
}

static void end(life over)
{
    MPI_Group_free(&over.all);
    MPI_Session_finalize(&over.session);
}

/* The ranks whose bits are set add up those bits. */
static void meet(life own, unsigned members, const char *tag)
{
    int ranks[MOST_RANKS];
    int count = 0;
    for (int rank = 0; rank < own.size; rank++) {
        ranks[count] = rank;
        count += (int)(members >> rank & 1);
    }
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_incl(own.all, count, ranks, &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    unsigned sum = 1U << own.rank;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UNSIGNED, MPI_SUM, comm);
    EXPECT(sum == members % (1U << own.size));
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
}

static void *meet_everybody(void *tag)
{
    const life own = begin();
    meet(own, ~0U, tag);
    end(own);
    return NULL;
}

/* Those who are left out of a round have no session meanwhile, and may be far ahead or have left.
 */
static void reopen_at_different_times(void)
{
    const life first = begin();
    end(first);
    uint64_t seed = 7;
    for (int round = 0; round < 60; round++) {
        const unsigned members = random_next(&seed) % (1U << first.size);
        if (members >> first.rank & 1) {
            const life own = begin();
            meet(own, members, "round");
            end(own);
        }
    }
    int initialized;
    MPI_Initialized(&initialized);
    EXPECT(!initialized);
}

static void start_in_threads(void)
{
    static char tags[THREADS][2] = {"a", "b", "c"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        pthread_create(&threads[i], NULL, meet_everybody, tags[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}

static int use_world(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    return rank;
}

static void outlive_the_world(void)
{
    const life own = begin();
    meet(own, ~0U, "before");
    EXPECT(use_world() == own.rank);
    MPI_Finalize();
    meet(own, ~0U, "after");
    end(own);
}

/* Only rank 0 has opened a session by the time of MPI_Finalize. */
static void follow_the_world_unevenly(void)
{
    const int rank = use_world();
    if (rank == 0) {
        end(begin());
    }
    MPI_Finalize();
    if (rank < 2) {
        const life own = begin();
        meet(own, 3, "two");
        end(own);
    }
}

static void exchange_numbers(MPI_Comm comm, int rounds)
{
    int rank;
    int size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    const int previous = (rank + size - 1) % size;
    for (int round = 0; round < rounds; round++) {
        int sent[NUMBERS];
        int received[NUMBERS];
        for (int i = 0; i < NUMBERS; i++) {
            sent[i] = round + i + rank;
        }
        MPI_Sendrecv(sent, NUMBERS, MPI_INT, (rank + 1) % size, 0, received, NUMBERS, MPI_INT,
                     previous, 0, comm, MPI_STATUS_IGNORE);
        for (int i = 0; i < NUMBERS; i++) {
            EXPECT(received[i] == round + i + previous);
        }
    }
}

static void *exchange_in_session(void *level)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", level);
    usleep(2000);
    const life own = begin_with(info);
    MPI_Info_free(&info);
    MPI_Comm comm;
    MPI_Comm_create_from_group(own.all, "thread", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    exchange_numbers(comm, 300);
    MPI_Comm_free(&comm);
    end(own);
    return NULL;
}

/* The main thread has asked for no thread level, and is busy in MPI when the second one comes. */
static void join_a_busy_thread(void)
{
    char *level = use_world() == 1 ? "MPI_THREAD_MULTIPLE" : "MPI_THREAD_SINGLE";
    pthread_t thread;
    pthread_create(&thread, NULL, exchange_in_session, level);
    exchange_numbers(MPI_COMM_WORLD, 3000);
    pthread_join(thread, NULL);
    MPI_Finalize();
}

static void *meet_everybody_late(void *tag)
{
    usleep(300000);
    return meet_everybody(tag);
}

/* Rank 0's main thread sleeps in a call that the other ranks make only after the threads have met.
 */
static void join_a_waiting_thread(bool in_finalize)
{
    const int rank = use_world();
    pthread_t thread;
    pthread_create(&thread, NULL, meet_everybody_late, "late");
    if (rank > 0) {
        pthread_join(thread, NULL);
    }
    if (!in_finalize) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    if (rank == 0) {
        pthread_join(thread, NULL);
    }
}

static void join_a_thread_in_barrier(void)
{
    join_a_waiting_thread(false);
}

static void join_a_thread_in_finalize(void)
{
    join_a_waiting_thread(true);
}

/* Enough to go round all the memory that long messages pass through. */
static void exchange_long_messages(MPI_Comm comm)
{
    static char data[2][MOST_RANKS][60000];
    int size;
    MPI_Comm_size(comm, &size);
    for (int round = 1; round <= 20; round++) {
        memset(data[0], round, sizeof data[0]);
        MPI_Alltoall(data[0], sizeof data[0][0], MPI_CHAR, data[1], sizeof data[0][0], MPI_CHAR,
                     comm);
        EXPECT(memcmp(data[0], data[1], size * sizeof data[0][0]) == 0);
    }
}

/* Takes and spoils what has been freed, so that a pointer kept from an earlier life does harm. */
static void spoil_free_memory(void)
{
    static void *volatile taken[2048];
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++) {
        const size_t bytes = 8 + i / 8 * 16;
        taken[i] = memset(malloc(bytes), 0x55, bytes);
    }
}

static bool slow_to_leave;

/* Stands before the real one, so that one rank can start again while another is still leaving. */
__attribute__((visibility("default"))) int PMIx_Finalize(const void *info, size_t count)
{
    usleep(slow_to_leave ? 200000 : 0);
    slow_to_leave = false;
    int (*const real)(const void *, size_t) = dlsym(RTLD_NEXT, "PMIx_Finalize");
    return real(info, count);
}

static void follow_the_world(void)
{
    slow_to_leave = use_world() == 1;
    exchange_long_messages(MPI_COMM_WORLD);
    MPI_Finalize();
    EXPECT(!slow_to_leave || !getenv("PMIX_RANK"));
    spoil_free_memory();
    const life own = begin();
    MPI_Comm comm;
    MPI_Comm_create_from_group(own.all, "again", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    exchange_long_messages(comm);
    MPI_Comm_free(&comm);
    end(own);
}

static life last;

static void end_last(void)
{
    meet(last, ~0U, "last");
    end(last);
}

static void end_in_an_exit_handler(void)
{
    atexit(end_last);
    last = begin();
    meet_everybody("first");
}

static void fork_between_sessions(void)
{
    meet_everybody("first");
    const pid_t child = fork();
    if (child == 0) {
        exit(EXIT_SUCCESS);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    meet_everybody("second");
}

/* Rank 0 goes first, as it keeps its host's watch over the others. The rest carry on without it,
 * for longer than it takes to notice a death, and then go one by one. */
static void vanish(bool by_exec)
{
    life own = begin();
    end(own);
    for (int round = 0; round <= own.rank && round < 2; round++) {
        own = begin();
        MPI_Group group;
        MPI_Comm comm;
        MPI_Group_range_incl(own.all, 1, (int[][3]){{round, own.size - 1, 1}}, &group);
        MPI_Comm_create_from_group(group, "stay", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        exchange_long_messages(comm);
        usleep(round == 1 && own.rank == 1 ? 2000000 : 0);
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
        MPI_Group_free(&group);
        end(own);
    }
    if (by_exec) {
        execlp("sh", "sh", "-c", "echo the end; eval \"$TEST_AFTER_EXEC\"", NULL);
    }
    puts("the end");
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}

static void exec_after_sessions(void)
{
    vanish(true);
}

static void exit_abruptly_after_sessions(void)
{
    vanish(false);
}

static void exit_abruptly_after_the_world(void)
{
    const int rank = use_world();
    meet_everybody("library");
    MPI_Finalize();
    usleep(rank == 1 ? 500000 : 0);
    puts("the end");
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}

static void exit_abruptly_in_a_second_session(void)
{
    meet_everybody("closed");
    const life own = begin();
    if (own.rank == 0) {
        _exit(EXIT_SUCCESS);
    }
    meet(own, ~0U, "never");
}

static void abort_between_sessions(void)
{
    const life own = begin();
    end(own);
    if (own.rank == 0) {
        MPI_Abort(MPI_COMM_WORLD, 7);
    }
    pause();
}

static void end_early(bool before_the_world)
{
    const life own = begin();
    end(own);
    if (own.rank == 0) {
        _exit(EXIT_SUCCESS);
    }
    if (before_the_world) {
        use_world();
    } else {
        meet_everybody("never");
    }
}

static void end_before_a_session(void)
{
    end_early(false);
}

static void end_before_the_world(void)
{
    end_early(true);
}

static long resident_kibibytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* The sanitizers keep what has been freed. */
static void reopen_many_times(void)
{
    long early = 0;
    for (int round = 0; round < 200; round++) {
        early = round == 50 ? resident_kibibytes() : early;
        meet_everybody("again");
    }
    EXPECT(getenv("ASAN_OPTIONS") || getenv("TSAN_OPTIONS") || resident_kibibytes() - early < 8000);
}

static void leave_the_launcher_often_before_the_world(void)
{
    for (int round = 0; round < 15; round++) {
        end(begin());
    }
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

/* Ranks 0 and 2 ask the launcher about each other while rank 1 leaves it and comes back. */
static void leave_the_launcher_often_beside_a_pair(void)
{
    const life own = begin();
    if (own.rank != 1) {
        usleep(10000);
        meet(own, 1 << 0 | 1 << 2, "pair");
    }
    end(own);
    for (int round = 0; round < 15 && own.rank == 1; round++) {
        end(begin());
    }
}

static void reopen_without_an_environment(void)
{
    meet_everybody("first");
    clearenv();
    meet_everybody("second");
}

static const char *folder;

static int rank_outside_mpi(void)
{
    const char *rank = getenv("PMIX_RANK") ?: getenv("PMI_RANK");
    return rank ? (int)strtol(rank, NULL, 10) : 0;
}

/* Ranks that are outside MPI order their steps by files. */
static const char *path_of(const char *name)
{
    static _Thread_local char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void post(const char *step)
{
    EXPECT(mkdir(path_of(step), S_IRWXU) == 0);
}

static void await(const char *step)
{
    while (access(path_of(step), F_OK) != 0) {
        usleep(10000);
    }
}

static MPI_Comm self_of(life own)
{
    MPI_Group group;
    MPI_Comm self;
    MPI_Group_from_session_pset(own.session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "self", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &self);
    MPI_Group_free(&group);
    return self;
}

static int set_on_self(MPI_Comm comm, int key, void *value, void *other_key)
{
    (void)comm;
    (void)key;
    return MPI_Comm_set_attr(MPI_COMM_SELF, *(int *)other_key, value);
}

/* MPI_COMM_SELF gets an attribute after its own have been deleted. A later communicator is likely
 * to have its memory. */
static void set_an_attribute_while_finalizing(void)
{
    const life own = begin();
    use_world();
    int late_key;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &late_key, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, set_on_self, &key, &late_key);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    MPI_Finalize();
    MPI_Comm later[20];
    for (size_t i = 0; i < sizeof later / sizeof *later; i++) {
        later[i] = self_of(own);
        void *value;
        int found;
        MPI_Comm_get_attr(later[i], late_key, &value, &found);
        EXPECT(!found);
    }
    for (size_t i = 0; i < sizeof later / sizeof *later; i++) {
        MPI_Comm_free(&later[i]);
    }
    MPI_Comm_free_keyval(&key);
    MPI_Comm_free_keyval(&late_key);
    end(own);
}

static void use_self(void)
{
    const life own = begin();
    MPI_Comm self = self_of(own);
    exchange_numbers(self, 2);
    exchange_long_messages(self);

    int *exposed;
    MPI_Win window;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, self, &exposed, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&(int){41}, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_File file;
    MPI_File_open(self, path_of("file"), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 0, exposed, 1, MPI_INT, MPI_STATUS_IGNORE);
    int back = 0;
    MPI_File_read_at(file, 0, &back, 1, MPI_INT, MPI_STATUS_IGNORE);
    EXPECT(back == 41);
    MPI_File_close(&file);
    MPI_Win_free(&window);
    MPI_Comm_free(&self);
    end(own);
}

static void use_mpi_on_one_rank(void)
{
    if (rank_outside_mpi() == 0) {
        use_self();
    }
}

static void follow_the_world_on_one_rank(void)
{
    use_world();
    MPI_Finalize();
    use_mpi_on_one_rank();
}

static void start_after_the_first_has_closed(void)
{
    if (rank_outside_mpi() == 0) {
        use_self();
        post("closed");
    }
    await("closed");
    meet_everybody("late");
}

/* The sleep lets the other rank begin to wait. */
static void meet_without_the_first(void)
{
    if (rank_outside_mpi() > 0) {
        usleep(rank_outside_mpi() == 1 ? 300000 : 0);
        const life own = begin();
        meet(own, ~1U, "rest");
        end(own);
    }
}

/* The pair have asked the launcher about each other's hosts by the time that all join. */
static void meet_in_a_pair_first(void)
{
    const life own = begin();
    if (own.rank < 2) {
        meet(own, 3, "pair");
    }
    meet(own, ~0U, "all");
    end(own);
}

/* The launcher still has the addresses from before MPI_Finalize. */
static void follow_the_world_without_the_first(void)
{
    use_world();
    MPI_Finalize();
    meet_without_the_first();
}

/* Rank 0 makes its host's shared memory and goes. Rank 2 starts while rank 1 is outside MPI. */
static void start_one_after_another(void)
{
    const int rank = rank_outside_mpi();
    static const char *const steps[] = {"first", "second", "gone", "third"};
    if (rank > 0) {
        await(rank == 1 ? steps[0] : steps[2]);
    }
    const life own = begin();
    post(steps[rank == 2 ? 3 : rank]);
    if (rank == 0 && own.size > 1) {
        await(steps[1]);
        end(own);
        execlp("sh", "sh", "-c", "mkdir \"$0\"; echo the end", path_of(steps[2]), NULL);
    }
    if (rank > 0) {
        await(steps[3]);
        meet(own, ~1U, "rest");
    }
    end(own);
}

static void *use_self_late(void *unused)
{
    usleep(200000);
    use_self();
    post("used");
    return unused;
}

/* While rank 0 waits in MPI_Init, its second thread and the other ranks open and close sessions. */
static void open_sessions_during_init(void)
{
    pthread_t thread;
    const bool first = rank_outside_mpi() == 0;
    if (first) {
        pthread_create(&thread, NULL, use_self_late, NULL);
    } else {
        await("used");
        end(begin());
    }
    use_world();
    if (first) {
        pthread_join(thread, NULL);
    }
    MPI_Finalize();
}

static void wait_for_the_first_in_a_pair(void)
{
    if (rank_outside_mpi() == 1) {
        meet(begin(), 3, "never");
    }
}

static void wait_for_the_first_after_the_world(void)
{
    use_world();
    MPI_Finalize();
    wait_for_the_first_in_a_pair();
}

static void wait_for_one_that_has_gone(void)
{
    if (rank_outside_mpi() == 0) {
        end(begin());
        execlp("mkdir", "mkdir", path_of("gone"), NULL);
    }
    await("gone");
    wait_for_the_first_in_a_pair();
}

static void deadlock_alone(void)
{
    if (rank_outside_mpi() == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, self_of(begin()), MPI_STATUS_IGNORE);
    }
}

static void leave_a_request_alone(void)
{
    static MPI_Request request;
    if (rank_outside_mpi() == 0) {
        const life own = begin();
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, self_of(own), &request);
        end(own);
    }
}

static void die_alone(void)
{
    if (rank_outside_mpi() == 0) {
        begin();
        _exit(EXIT_SUCCESS);
    }
}

static void leave_one_open(void)
{
    meet_everybody("closed");
    begin();
}

static void use_the_world_in_a_session(void)
{
    begin();
    MPI_Barrier(MPI_COMM_WORLD);
}

static void use_a_closed_library(void)
{
    meet_everybody("closed");
    MPI_Type_size(MPI_INT, &(int){0});
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*tell)(void);
    } stories[] = {
        {"staggered", reopen_at_different_times},
        {"threads", start_in_threads},
        {"busy", join_a_busy_thread},
        {"waiting", join_a_thread_in_barrier},
        {"finalizing", join_a_thread_in_finalize},
        {"around", outlive_the_world},
        {"late-attribute", set_an_attribute_while_finalizing},
        {"uneven", follow_the_world_unevenly},
        {"after", follow_the_world},
        {"at-exit", end_in_an_exit_handler},
        {"fork", fork_between_sessions},
        {"exec", exec_after_sessions},
        {"_exit", exit_abruptly_after_sessions},
        {"world-_exit", exit_abruptly_after_the_world},
        {"open-_exit", exit_abruptly_in_a_second_session},
        {"many", reopen_many_times},
        {"often-beside", leave_the_launcher_often_beside_a_pair},
        {"often-before", leave_the_launcher_often_before_the_world},
        {"clearenv", reopen_without_an_environment},
        {"abort", abort_between_sessions},
        {"early", end_before_a_session},
        {"early-world", end_before_the_world},
        {"only", use_mpi_on_one_rank},
        {"only-after", follow_the_world_on_one_rank},
        {"late", start_after_the_first_has_closed},
        {"rest", meet_without_the_first},
        {"pair-first", meet_in_a_pair_first},
        {"rest-after", follow_the_world_without_the_first},
        {"relay", start_one_after_another},
        {"during", open_sessions_during_init},
        {"never", wait_for_the_first_in_a_pair},
        {"never-after", wait_for_the_first_after_the_world},
        {"gone", wait_for_one_that_has_gone},
        {"only-deadlock", deadlock_alone},
        {"only-request", leave_a_request_alone},
        {"only-_exit", die_alone},
        {"open", leave_one_open},
        {"no-world", use_the_world_in_a_session},
        {"closed", use_a_closed_library},
    };
    folder = argc > 2 ? argv[2] : ".";
    for (size_t i = 0; argc > 1 && i < sizeof stories / sizeof *stories; i++) {
        if (strcmp(argv[1], stories[i].name) == 0) {
            stories[i].tell();
            puts("the end");
        }
    }
    return EXIT_SUCCESS;
}
