/* Mixed traffic, while every kind of object is made and freed. What a rank uses must stay flat. */
#include "strain/usage.h"
#include "support/length.h"
#include "support/ranks.h"

#include <sys/stat.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum {
    LONGEST = 300 * 1000,
    WARMING_ROUNDS = 40,
    ROUNDS = 160,
    LONG_SECONDS = 600,
};

static uint64_t seed = 10; /* the same on every rank */
static char out[LONGEST];
static char in[LONGEST];
static int next;
static int previous;

static int pick(int low, int high)
{
    return (int)random_between(&seed, low, high);
}

static int pick_length(void)
{
    return pick(0, LONGEST >> pick(0, 14));
}

static void pass_messages(MPI_Comm comm)
{
    const int length = pick_length();
    MPI_Request request;
    MPI_Message message;
    fill_pattern(out, length, rank);
    (pick(0, 1) ? MPI_Isend : MPI_Issend)(out, length, MPI_BYTE, next, 0, comm, &request);
    MPI_Mprobe(MPI_ANY_SOURCE, 0, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, length, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(in, length, previous));
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(out, length, MPI_BYTE, next, 1, comm);
    MPI_Issend(NULL, 0, MPI_BYTE, next, 2, comm, &request);
    MPI_Request_free(&request);
    MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE);
    MPI_Recv(in, length, MPI_BYTE, previous, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    MPI_Comm_detach_buffer(comm, &(void *){0}, &(int){0});
    MPI_Sendrecv_replace(in, length, MPI_BYTE, previous, 3, next, 3, comm, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(in, length, rank));
}

static void cancel_and_fail(MPI_Comm comm)
{
    MPI_Request requests[2];
    MPI_Irecv(in, 1, MPI_BYTE, previous, 4, comm, &requests[0]);
    MPI_Issend(out, pick_length(), MPI_BYTE, next, 5, comm, &requests[1]);
    MPI_Cancel(&requests[0]);
    MPI_Cancel(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    EXPECT_EQUAL(class_of(MPI_Send(out, 1, MPI_BYTE, size, 0, comm)), MPI_ERR_RANK);
    const int error = MPI_Sendrecv(out, 2 + pick_length() / 2, MPI_BYTE, next, 6, in, 1, MPI_BYTE,
                                   previous, 6, comm, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(class_of(error), MPI_ERR_TRUNCATE);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    return MPI_Status_set_cancelled(status, false);
}

static int forget(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int decline(void *state, int complete)
{
    (void)complete;
    return forget(state);
}

static void use_lasting_requests(MPI_Comm comm)
{
    const int part = pick_length() / 8;
    int sum = 0;
    MPI_Request requests[6];
    MPI_Psend_init(out, 4, part, MPI_BYTE, next, 7, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 2, 2 * part, MPI_BYTE, previous, 7, comm, MPI_INFO_NULL, &requests[1]);
    MPI_Send_init(out, part, MPI_BYTE, next, 8, comm, &requests[2]);
    MPI_Recv_init(in + LONGEST / 2, part, MPI_BYTE, previous, 8, comm, &requests[3]);
    MPI_Allreduce_init(&rank, &sum, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &requests[4]);
    for (int times = pick(1, 3); times > 0; times--) {
        MPI_Grequest_start(query, forget, decline, NULL, &requests[5]);
        MPI_Startall(5, requests);
        MPI_Pready_range(0, 3, requests[0]);
        MPI_Grequest_complete(requests[5]);
        MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
    }
    EXPECT_EQUAL(sum, size * (size - 1) / 2);
    for (int i = 0; i < 5; i++) {
        MPI_Request_free(&requests[i]);
    }
}

static void keep_right(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)left;
    (void)right;
    (void)count;
    (void)type;
}

static void use_types_in_collectives(MPI_Comm comm)
{
    const int count = 1 + pick_length() / 16;
    MPI_Datatype vector;
    MPI_Datatype pair;
    MPI_Datatype decoded[2];
    MPI_Type_vector(count, 1, 2, MPI_INT, &vector);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, LONGEST / 2},
                           (MPI_Datatype[]){vector, MPI_INT}, &pair);
    MPI_Type_commit(&pair);
    MPI_Type_set_name(pair, "pair");
    MPI_Type_get_contents(pair, 3, 2, 2, (int[3]){0}, (MPI_Aint[2]){0}, decoded);
    MPI_Op op;
    MPI_Op_create(keep_right, false, &op);
    MPI_Request request;
    MPI_Iallreduce(out, in, 1, pair, op, comm, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&decoded[0]);
    MPI_Type_free(&pair);
    MPI_Type_free(&vector);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast(in, pick_length(), MPI_BYTE, pick(0, size - 1), comm);
    const int each = pick_length() / size;
    MPI_Alltoall(out, each, MPI_BYTE, in, each, MPI_BYTE, comm);
    MPI_Scan(out, in, pick_length(), MPI_BYTE, MPI_BXOR, comm);
}

static void make_communicators(MPI_Comm comm)
{
    MPI_Comm made[6];
    MPI_Group all;
    MPI_Group some;
    MPI_Comm_split(comm, rank % 2, -rank, &made[0]);
    const int other_leader = size - 1 - ((size - 1) % 2 == rank % 2);
    MPI_Intercomm_create(made[0], 0, comm, other_leader, 9, &made[1]);
    MPI_Intercomm_merge(made[1], rank % 2, &made[2]);
    MPI_Cart_create(comm, 1, &size, (int[]){true}, false, &made[3]);
    MPI_Neighbor_allgather(out, 8, MPI_BYTE, in, 8, MPI_BYTE, made[3]);
    MPI_Dist_graph_create(comm, 1, &rank, (int[]){1}, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, false,
                          &made[4]);
    MPI_Comm_group(made[2], &all);
    MPI_Group_excl(all, 1, (int[]){pick(0, size - 1)}, &some);
    MPI_Comm_create(made[2], some, &made[5]);
    MPI_Group_free(&some);
    MPI_Group_free(&all);
    for (int i = 0; i < 6 && made[i] != MPI_COMM_NULL; i++) {
        MPI_Barrier(made[i]);
        MPI_Comm_free(&made[i]);
    }
}

static void ignore_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    (void)code;
}

static void make_small_objects(MPI_Comm comm)
{
    MPI_Info info;
    MPI_Comm copy;
    MPI_Errhandler handler;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(comm, key, out);
    MPI_Comm_free_keyval(&key);
    MPI_Comm_get_info(comm, &info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_dup_with_info(comm, info, &copy);
    MPI_Comm_set_name(copy, "copy");
    MPI_Comm_create_errhandler(ignore_error, &handler);
    MPI_Comm_set_errhandler(copy, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&copy);

    void *memory;
    MPI_Alloc_mem(pick_length(), info, &memory);
    MPI_Free_mem(memory);
    MPI_Info_free(&info);
    int error_class;
    int code;
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &code);
    MPI_Add_error_string(code, "an error");
    MPI_Remove_error_string(code);
    MPI_Remove_error_code(code);
    MPI_Remove_error_class(error_class);
    char port[MPI_MAX_PORT_NAME];
    char service[32];
    snprintf(service, sizeof service, "service %d of %d", pick(0, 1 << 30), rank);
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name(service, MPI_INFO_NULL, port);
    MPI_Unpublish_name(service, MPI_INFO_NULL, port);
    MPI_Close_port(port);
}

static void open_sessions(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "drift", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);

    MPI_T_pvar_session tool;
    MPI_T_cvar_handle setting;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    EXPECT_EQUAL(MPI_T_pvar_session_create(&tool), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_T_cvar_handle_alloc(0, NULL, &setting, &(int){0}), MPI_SUCCESS);
    MPI_T_cvar_handle_free(&setting);
    MPI_T_pvar_session_free(&tool);
    MPI_T_finalize();
}

static MPI_Win open_window(MPI_Comm comm, int bytes, MPI_Aint *start)
{
    MPI_Win win;
    void *base;
    const int flavor = pick(0, 3);
    if (flavor == 0) {
        MPI_Win_create(in, bytes, 1, MPI_INFO_NULL, comm, &win);
    } else if (flavor == 1) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win);
        MPI_Win_attach(win, in, bytes);
        MPI_Get_address(in, start);
    } else {
        (flavor == 2 ? MPI_Win_allocate : MPI_Win_allocate_shared)(bytes, 1, MPI_INFO_NULL, comm,
                                                                   &base, &win);
    }
    MPI_Sendrecv_replace(start, 1, MPI_AINT, previous, 10, next, 10, comm, MPI_STATUS_IGNORE);
    return win;
}

/* Two at a time, and the older is freed first, so that their memory is not given back in order. */
static void use_windows(MPI_Comm comm)
{
    const int length = pick_length();
    MPI_Aint start = 0;
    MPI_Win older = open_window(comm, length, &(MPI_Aint){0});
    MPI_Win win = open_window(comm, length, &start);
    MPI_Win_free(&older);
    fill_pattern(out, length, rank);
    MPI_Win_fence(0, win);
    MPI_Put(out, length, MPI_BYTE, next, start, length, MPI_BYTE, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
    MPI_Accumulate(out, length, MPI_BYTE, next, start, length, MPI_BYTE, MPI_BOR, win);
    MPI_Win_flush(next, win);
    MPI_Request request;
    MPI_Rget(memset(out, 0, length), length, MPI_BYTE, next, start, length, MPI_BYTE, win,
             &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(next, win);
    EXPECT(has_pattern(out, length, rank));
    MPI_Win_free(&win);
}

static void use_file(MPI_Comm comm)
{
    char path[64];
    snprintf(path, sizeof path, "drift.%d", getppid());
    const int length = 1 + pick_length() / size;
    MPI_File file;
    MPI_Request request;
    MPI_Datatype every_other;
    EXPECT_EQUAL(MPI_File_open(comm, path,
                               MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                               MPI_INFO_NULL, &file),
                 MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_write_ordered(file, out, length, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_Type_create_resized(MPI_BYTE, 0, size, &every_other);
    MPI_Type_commit(&every_other);
    MPI_File_set_view(file, rank, MPI_BYTE, every_other, "external32", MPI_INFO_NULL);
    MPI_Type_free(&every_other);
    fill_pattern(out, length, rank);
    MPI_File_write_at_all(file, 0, out, length, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_iread_at_all(file, 0, in, length, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(in, length, rank));
    MPI_File_close(&file);
}

static void one_round(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pass_messages(comm);
    cancel_and_fail(comm);
    use_lasting_requests(comm);
    use_types_in_collectives(comm);
    make_communicators(comm);
    make_small_objects(comm);
    open_sessions();
    use_windows(comm);
    use_file(comm);
    MPI_Comm_free(&comm);
}

typedef struct {
    long heap;
    long resident_kib;
    long shared_kib; /* of the host's segment, whoever has it mapped */
    long descriptors;
    long threads;
    long launcher_kib;
} usage;

static long segment_kib(void)
{
    long kib = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        struct stat file;
        if (fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) && file.st_nlink == 0) {
            kib += file.st_blocks / 2;
        }
    }
    return kib;
}

static long launcher_kib(void)
{
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/statm", getppid());
    FILE *file = open_or_abort(text, "r");
    EXPECT(fgets(text, sizeof text, file));
    fclose(file);
    return strtol(strchrnul(text, ' '), NULL, 10) * getpagesize() / 1024;
}

static usage measure(int round)
{
    MPI_Barrier(WORLD);
    malloc_trim(0);
    const usage now = {heap_bytes(),       status_of("VmRSS:"),   segment_kib(),
                       open_descriptors(), status_of("Threads:"), launcher_kib()};
    if (rank == 0) {
        printf(
            "round %d: heap %ld, resident %ld KiB, shared %ld KiB, %ld descriptors, %ld threads, "
            "mpirun %ld KiB\n",
            round, now.heap, now.resident_kib, now.shared_kib, now.descriptors, now.threads,
            now.launcher_kib);
        fflush(stdout);
    }
    MPI_Barrier(WORLD);
    return now;
}

/* The long form rests half of the time, which also takes ranks through sleeping and waking. */
static int run_for(int rounds, double seconds)
{
    const double end = MPI_Wtime() + seconds;
    int done = 0;
    for (bool more = true; more; MPI_Bcast(&more, 1, MPI_C_BOOL, 0, WORLD)) {
        const double start = MPI_Wtime();
        for (int i = 0; i < 20; i++, done++) {
            one_round();
        }
        usleep(rank == 0 && seconds > 0 ? (useconds_t)((MPI_Wtime() - start) * 1e6) : 0);
        more = done < rounds || MPI_Wtime() < end;
    }
    return done;
}

static void nothing_grows(void)
{
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    const double tenth = quick_or_long(0, LONG_SECONDS) / 10.0;
    int rounds = run_for(WARMING_ROUNDS, tenth);
    const usage first = measure(rounds);
    for (int stretch = quick_or_long(1, 9); stretch > 0; stretch--) {
        rounds += run_for(ROUNDS, tenth);
        const usage now = measure(rounds);
        EXPECT_EQUAL(now.descriptors, first.descriptors);
        EXPECT_EQUAL(now.threads, first.threads);
        EXPECT(now.heap < first.heap + 1024 * 1024);
    }
}

void run_cases(void)
{
    RUN(nothing_grows);
}
