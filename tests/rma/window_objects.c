/* What a window is besides its accesses, and what happens when a program misuses it. */
#include "rma/windows.h"

#include <stdint.h>
#include <string.h>

enum {
    INTS = 8,
    BYTES = INTS * sizeof(int),
};

static const int ones[2 * INTS] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

static window open_forgiving(int flavor)
{
    note("flavor %d", flavor);
    window made = open_window(flavor, BYTES);
    MPI_Win_set_errhandler(made.win, MPI_ERRORS_RETURN);
    return made;
}

static void *attribute_of(MPI_Win win, int key)
{
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    return found ? value : (void *)ones;
}

static int count_deletion(MPI_Win win, int key, void *value, void *count)
{
    (void)key;
    EXPECT(win != MPI_WIN_NULL && value == &rank);
    ++*(int *)count;
    return MPI_SUCCESS;
}

static void a_window_describes_itself(void)
{
    for (int i = 0; i < FLAVORS; i++) {
        window win = open_forgiving(flavors[i]);
        const bool dynamic = flavors[i] == MPI_WIN_FLAVOR_DYNAMIC;
        EXPECT(attribute_of(win.win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : win.base));
        EXPECT_EQUAL(*(MPI_Aint *)attribute_of(win.win, MPI_WIN_SIZE), dynamic ? 0 : BYTES);
        EXPECT_EQUAL(*(int *)attribute_of(win.win, MPI_WIN_DISP_UNIT), 1);
        EXPECT_EQUAL(*(int *)attribute_of(win.win, MPI_WIN_CREATE_FLAVOR), flavors[i]);
        EXPECT_EQUAL(*(int *)attribute_of(win.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);

        char text[MPI_MAX_INFO_VAL];
        int length;
        MPI_Win_set_name(win.win, "halo");
        MPI_Win_get_name(win.win, text, &length);
        EXPECT(strcmp(text, "halo") == 0);
        MPI_Info info;
        int found;
        MPI_Win_get_info(win.win, &info);
        MPI_Info_get_string(info, "mpi_memory_alloc_kinds", &(int){sizeof text}, text, &found);
        EXPECT(found && strstr(text, "mpi:win_allocate"));
        MPI_Info_free(&info);

        int key;
        int deletions = 0;
        MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, &deletions);
        MPI_Win_set_attr(win.win, key, &rank);
        EXPECT(attribute_of(win.win, key) == &rank);
        MPI_Win_free_keyval(&key);
        close_window(&win);
        EXPECT_EQUAL(deletions, 1);
    }
}

static bool is_one_host(void)
{
    MPI_Comm host;
    int ranks;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &ranks);
    MPI_Comm_free(&host);
    return ranks == size;
}

static void shared_parts_adjoin_and_may_be_large_or_empty(void)
{
    const MPI_Aint large = 80 << 20; /* more than a container's /dev/shm */
    MPI_Win win;
    char *mine;
    MPI_Win_allocate_shared(rank == 1 ? large : rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &mine,
                            &win);
    char *next = NULL;
    for (int owner = MPI_PROC_NULL; owner < size; owner = owner < 0 ? 1 : owner + 1) {
        MPI_Aint bytes;
        int unit;
        char *theirs;
        MPI_Win_shared_query(win, owner, &bytes, &unit, &theirs);
        EXPECT_EQUAL(bytes, owner <= 1 ? large : owner);
        EXPECT((!next || theirs == next) && (owner != rank || theirs == mine));
        next = owner < 0 ? theirs : theirs + bytes;
    }
    EXPECT(next);
    MPI_Win_fence(0, win);
    if (rank == 0) {
        next[-1] = 42;
    }
    MPI_Win_fence(0, win);
    EXPECT_EQUAL(next[-1], 42);
    MPI_Win_free(&win);
}

static void the_first_part_is_reported_as_it_is_by_rank(void)
{
    char memory[64];
    MPI_Win win;
    MPI_Win_create(memory, 10 + rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Aint bytes[2];
    char *bases[2];
    MPI_Win_shared_query(win, 0, &bytes[0], &(int){0}, &bases[0]);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes[1], &(int){0}, &bases[1]);
    EXPECT(bytes[1] == bytes[0] && bases[1] == bases[0]);
    EXPECT(bytes[1] == 10 || (bytes[1] == 0 && rank > 0));
    MPI_Win_free(&win);
}

static void allocated_memory_is_aligned_as_asked(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
    MPI_Win win;
    void *base;
    MPI_Win_allocate(3 + rank, 1, info, MPI_COMM_WORLD, &base, &win);
    EXPECT_EQUAL((uintptr_t)base % 1048576, 0);
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

static void pairs_with_gaps_are_reduced_and_their_gaps_kept(void)
{
    typedef struct {
        short value;
        short gap;
        int index;
    } pair;
    for (int i = 0; i < FLAVORS; i++) {
        window win = open_forgiving(flavors[i]);
        const pair given[] = {{(short)(1 + win.rank), -1, win.rank}, {7, -1, 100 - win.rank}};
        MPI_Win_fence(0, win.win);
        MPI_Accumulate(given, 2, MPI_SHORT_INT, 0, win.starts[0], 2, MPI_SHORT_INT, MPI_MAXLOC,
                       win.win);
        MPI_Win_fence(0, win.win);
        const pair expected[] = {{(short)win.size, 0, win.size - 1}, {7, 0, 101 - win.size}};
        EXPECT(win.rank > 0 || memcmp(win.base, expected, sizeof expected) == 0);
        close_window(&win);
    }
}

/* Of a dynamic window, only the target knows the range, so the error may come with the flush. */
static void expect_out_of_range(const window *win, int target, int error)
{
    const int flushed = MPI_Win_flush(target, win->win);
    EXPECT_EQUAL(class_of(error ? error : flushed), MPI_ERR_RMA_RANGE);
    EXPECT(win->flavor == MPI_WIN_FLAVOR_DYNAMIC || (error && !flushed));
}

static void an_access_out_of_range_writes_nothing(void)
{
    MPI_Datatype backwards;
    MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
    MPI_Type_commit(&backwards);
    int *many = allocate(1 << 20);
    fill_pattern(many, 1 << 20, 1);
    for (int i = 0; i < FLAVORS; i++) {
        window win = open_forgiving(flavors[i]);
        MPI_Win_lock_all(0, win.win);
        for (int to = 0; to < win.size; to++) {
            const MPI_Aint at = win.starts[to];
            MPI_Win w = win.win;
            int got[INTS + 1];
            expect_out_of_range(&win, to,
                                MPI_Put(ones, INTS, MPI_INT, to, at + 1, INTS, MPI_INT, w));
            expect_out_of_range(&win, to, MPI_Put(ones, 2, MPI_INT, to, at, 1, backwards, w));
            expect_out_of_range(&win, to, MPI_Put(ones, 1, MPI_INT, to, INTPTR_MAX, 1, MPI_INT, w));
            expect_out_of_range(&win, to,
                                MPI_Put(many, 1 << 18, MPI_INT, to, at, 1 << 18, MPI_INT, w));
            expect_out_of_range(&win, to, MPI_Get(got, 1, MPI_INT, to, at - 4, 1, MPI_INT, w));
            expect_out_of_range(&win, to,
                                MPI_Fetch_and_op(ones, got, MPI_INT, to, at + BYTES, MPI_SUM, w));
            expect_out_of_range(
                &win, to,
                MPI_Accumulate(many, 1 << 18, MPI_INT, to, at, 1 << 18, MPI_INT, MPI_SUM, w));
            EXPECT_EQUAL(MPI_Get(got, INTS, MPI_INT, to, at, INTS, MPI_INT, w), MPI_SUCCESS);
            EXPECT_EQUAL(MPI_Win_flush(to, w), MPI_SUCCESS);
            EXPECT(memcmp(got, (int[INTS]){0}, BYTES) == 0);
        }
        MPI_Win_unlock_all(win.win);
        close_window(&win);
    }
    MPI_Type_free(&backwards);
}

/* The first piece of the accumulate is within the window, and so is all but a word of the get. */
static void a_long_access_that_ends_out_of_range_does_nothing(void)
{
    enum {
        WORDS = 1 << 17
    };
    int *many = allocate((WORDS + 1) * sizeof *many);
    fill_pattern(many, (WORDS + 1) * sizeof *many, 1);
    window win = open_window(MPI_WIN_FLAVOR_DYNAMIC, WORDS * sizeof(int));
    MPI_Win_set_errhandler(win.win, MPI_ERRORS_RETURN);
    const int to = (win.rank + 1) % win.size;
    const MPI_Aint at = win.starts[to];
    MPI_Win_lock_all(0, win.win);
    for (int round = 0; round < 2; round++) {
        expect_out_of_range(&win, to,
                            MPI_Get(many, WORDS + 1, MPI_INT, to, at, WORDS + 1, MPI_INT, win.win));
    }
    expect_out_of_range(
        &win, to,
        MPI_Accumulate(many, WORDS + 1, MPI_INT, to, at, WORDS + 1, MPI_INT, MPI_SUM, win.win));
    EXPECT(has_pattern(many, (WORDS + 1) * sizeof *many, 1));
    MPI_Get(many, 1, MPI_INT, to, at, 1, MPI_INT, win.win);
    EXPECT_EQUAL(MPI_Win_unlock_all(win.win), MPI_SUCCESS);
    EXPECT_EQUAL(many[0], 0);
    close_window(&win);
}

static void one_access_may_span_attached_regions_but_not_their_gaps(void)
{
    int memory[5] = {0};
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    for (int i = 0; i < 5; i += 2) {
        MPI_Win_attach(win, &memory[i], sizeof(int));
    }
    EXPECT_ERROR(MPI_Win_attach(win, &memory[1], 5), MPI_ERR_RMA_ATTACH, "overlap");
    EXPECT_ERROR(MPI_Win_detach(win, &memory[1]), MPI_ERR_RMA_ATTACH, "MPI_Win_attach");
    const int next = (rank + 1) % size;
    MPI_Aint at = (MPI_Aint)memory;
    MPI_Sendrecv_replace(&at, 1, MPI_AINT, (rank + size - 1) % size, 0, next, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Datatype spaced;
    MPI_Type_vector(3, 1, 2, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Win_fence(0, win);
    MPI_Put(ones, 3, MPI_INT, next, at, 1, spaced, win);
    EXPECT_EQUAL(MPI_Win_fence(0, win), MPI_SUCCESS);
    MPI_Win_detach(win, &memory[2]);
    MPI_Win_fence(0, win);
    MPI_Accumulate(ones, 3, MPI_INT, next, at, 1, spaced, MPI_SUM, win);
    EXPECT_ERROR(MPI_Win_fence(0, win), MPI_ERR_RMA_RANGE, "is not attached");
    EXPECT(memcmp(memory, (int[]){1, 0, 1, 0, 1}, sizeof memory) == 0);
    MPI_Type_free(&spaced);
    MPI_Win_free(&win);
}

static void a_local_flush_does_not_hide_a_later_error(void)
{
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    if (rank == 1) {
        const MPI_Aint nowhere = 4096;
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Put(ones, 1, MPI_INT, 0, nowhere, 1, MPI_INT, win);
        while (MPI_Win_flush_local(0, win) == MPI_SUCCESS) {
        }
        MPI_Put(ones, 1, MPI_INT, 0, nowhere, 1, MPI_INT, win);
        EXPECT_ERROR(MPI_Win_flush(0, win), MPI_ERR_RMA_RANGE, "is not attached");
        EXPECT_EQUAL(MPI_Win_unlock(0, win), MPI_SUCCESS);
    }
    MPI_Win_free(&win);
}

static void access_nobody(MPI_Win win)
{
    const int nobody = MPI_PROC_NULL;
    MPI_Datatype type = MPI_INT;
    int got = 7;
    MPI_Request requests[4];
    MPI_Put(ones, 1, type, nobody, 0, 1, type, win);
    MPI_Get(&got, 1, type, nobody, 0, 1, type, win);
    MPI_Accumulate(ones, 1, type, nobody, 0, 1, type, MPI_SUM, win);
    MPI_Get_accumulate(ones, 1, type, &got, 1, type, nobody, 0, 1, type, MPI_SUM, win);
    MPI_Fetch_and_op(ones, &got, type, nobody, 0, MPI_SUM, win);
    MPI_Compare_and_swap(ones, ones, &got, type, nobody, 0, win);
    MPI_Rput(ones, 1, type, nobody, 0, 1, type, win, &requests[0]);
    MPI_Rget(&got, 1, type, nobody, 0, 1, type, win, &requests[1]);
    MPI_Raccumulate(ones, 1, type, nobody, 0, 1, type, MPI_SUM, win, &requests[2]);
    MPI_Rget_accumulate(ones, 1, type, &got, 1, type, nobody, 0, 1, type, MPI_SUM, win,
                        &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Win_flush_local(nobody, win);
    MPI_Win_flush(nobody, win);
    EXPECT_EQUAL(got, 7);
}

static void every_access_takes_a_null_peer(void)
{
    for (int i = 0; i < FLAVORS; i++) {
        window win = open_window(flavors[i], BYTES);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, MPI_PROC_NULL, 0, win.win);
        access_nobody(win.win);
        MPI_Win_unlock(MPI_PROC_NULL, win.win);
        MPI_Win_lock_all(0, win.win);
        access_nobody(win.win);
        MPI_Win_unlock_all(win.win);
        MPI_Win_fence(0, win.win);
        EXPECT(memcmp(win.base, (int[INTS]){0}, BYTES) == 0);
        close_window(&win);
    }
}

static void a_window_outlasts_its_communicator(void)
{
    MPI_Comm comm;
    MPI_Win win;
    int held = -1;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Win_create(&held, sizeof held, 1, MPI_INFO_NULL, comm, &win);
    MPI_Comm_free(&comm);
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    EXPECT_EQUAL(held, (rank + size - 1) % size);
    MPI_Win_free(&win);
}

static void expect_wrong_epochs(const window *opened)
{
    MPI_Win win = opened->win;
    const MPI_Aint at = opened->starts[0];
    int got;
    EXPECT_ERROR(MPI_Get(&got, 1, MPI_INT, 0, at, 1, MPI_INT, win), MPI_ERR_RMA_SYNC, "no epoch");
    EXPECT_ERROR(MPI_Win_unlock(0, win), MPI_ERR_RMA_SYNC, "no lock on rank 0");
    EXPECT_ERROR(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC, "MPI_Win_lock_all");
    EXPECT_ERROR(MPI_Win_flush_all(win), MPI_ERR_RMA_SYNC, "no lock");
    EXPECT_ERROR(MPI_Win_complete(win), MPI_ERR_RMA_SYNC, "MPI_Win_start");
    EXPECT_ERROR(MPI_Win_wait(win), MPI_ERR_RMA_SYNC, "MPI_Win_post");

    MPI_Win_fence(0, win); /* A lock shows that this began no epoch. */
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    EXPECT_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC, "already");
    EXPECT_ERROR(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC, "MPI_Win_unlock");
    EXPECT_ERROR(MPI_Put(ones, 1, MPI_INT, 1, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC, "Lock that");
    EXPECT_ERROR(MPI_Win_flush(1, win), MPI_ERR_RMA_SYNC, "no lock on rank 1");
    EXPECT_ERROR(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC, "MPI_Win_unlock");
    EXPECT_ERROR(MPI_Win_free(&win), MPI_ERR_RMA_SYNC, "MPI_Win_unlock");
    MPI_Win_unlock(0, win);
    EXPECT_ERROR(MPI_Get(&got, 1, MPI_INT, 0, at, 1, MPI_INT, win), MPI_ERR_RMA_SYNC, "no epoch");

    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    EXPECT_ERROR(MPI_Get(&got, 1, MPI_INT, 0, at, 1, MPI_INT, win), MPI_ERR_RMA_SYNC, "group");
    MPI_Win_complete(win);

    MPI_Win_fence(0, win);
    MPI_Get(&got, 1, MPI_INT, 0, at, 1, MPI_INT, win);
    EXPECT_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPI_ERR_RMA_SYNC, "MPI_Win_fence");
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    EXPECT_ERROR(MPI_Get(&got, 1, MPI_INT, 0, at, 1, MPI_INT, win), MPI_ERR_RMA_SYNC, "no epoch");
}

static void a_target_is_a_rank_of_the_window_and_not_of_the_job(void)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int own = (rank + 1) % ranks;
    const int next = (own + 1) % ranks;
    MPI_Comm rotated;
    MPI_Comm_split(MPI_COMM_WORLD, 0, own, &rotated);
    int memory[2] = {own, -1};
    int got = -1;
    MPI_Win win;
    MPI_Win_create(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, rotated, &win);
    MPI_Win_fence(0, win);
    MPI_Get(&got, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Put(&next, 1, MPI_INT, next, 1, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    EXPECT_EQUAL(got, next);
    EXPECT_EQUAL(memory[1], own);
    MPI_Win_free(&win);
    MPI_Comm_free(&rotated);
}

static void calls_outside_their_epochs_are_refused(void)
{
    for (int i = 0; i < FLAVORS; i++) {
        window win = open_forgiving(flavors[i]);
        if (win.size > 1) { /* A shared window may have a host's only rank. */
            expect_wrong_epochs(&win);
        }
        close_window(&win);
    }
}

static void bytes_accumulate_as_unsigned_integers(void)
{
    window opened = open_forgiving(MPI_WIN_FLAVOR_CREATE);
    const int next = (rank + 1) % size;
    const unsigned char given[] = {200, 3};
    unsigned char got[2];
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, opened.win);
    MPI_Accumulate(given, 2, MPI_BYTE, next, 0, 2, MPI_BYTE, MPI_REPLACE, opened.win);
    MPI_Accumulate(given, 2, MPI_BYTE, next, 0, 2, MPI_BYTE, MPI_SUM, opened.win);
    MPI_Fetch_and_op(given + 1, got, MPI_BYTE, next, 0, MPI_MAX, opened.win);
    MPI_Win_flush(next, opened.win);
    MPI_Get(got, 2, MPI_BYTE, next, 0, 2, MPI_BYTE, opened.win);
    MPI_Win_unlock(next, opened.win);
    EXPECT(got[0] == 400 - 256 && got[1] == 6);
    close_window(&opened);
}

static void wrong_arguments_are_refused(void)
{
    window opened = open_forgiving(MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win win = opened.win;
    double got[2];
    EXPECT_ERROR(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE, "lock_type is 0");
    EXPECT_ERROR(MPI_Win_fence(3, win), MPI_ERR_ASSERT, "assert is 3");
    EXPECT_ERROR(MPI_Win_attach(win, got, 8), MPI_ERR_RMA_FLAVOR, "MPI_Win_create_dynamic");
    MPI_Win_lock_all(0, win);
    EXPECT_ERROR(MPI_Put(ones, 1, MPI_INT, size, 0, 1, MPI_INT, win), MPI_ERR_RANK, "target_rank");
    EXPECT_ERROR(MPI_Put(ones, 2, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE, "8 bytes");
    EXPECT_ERROR(MPI_Get(got, 1, MPI_INT, 0, 0, 2, MPI_INT, win), MPI_ERR_TRUNCATE, "8 bytes");
    EXPECT_ERROR(MPI_Accumulate(ones, 1, MPI_INT, 0, 0, 1, MPI_FLOAT, MPI_SUM, win), MPI_ERR_TYPE,
                 "MPI_FLOAT");
    EXPECT_ERROR(MPI_Fetch_and_op(got, got + 1, MPI_DOUBLE, 0, 0, MPI_BXOR, win), MPI_ERR_OP,
                 "MPI_BXOR");
    EXPECT_ERROR(MPI_Compare_and_swap(ones, ones, got, MPI_FLOAT, 0, 0, win), MPI_ERR_TYPE,
                 "MPI_FLOAT");
    MPI_Win_unlock_all(win);
    close_window(&opened);
}

static void an_allocation_that_cannot_be_met_fails_on_every_rank(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Win win;
    void *base;
    for (int shift = 44; shift < 63; shift += 18) {
        const MPI_Aint bytes = rank == size - 1 ? (MPI_Aint)1 << shift : 8;
        EXPECT_ERROR(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_NO_MEM,
                     "Ask for less");
        if (is_one_host()) {
            EXPECT_ERROR(MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, comm, &base, &win),
                         MPI_ERR_NO_MEM, "Ask for less");
        }
    }
    EXPECT_ERROR(MPI_Win_create(rank == 1 ? (void *)(UINTPTR_MAX - 1) : &base, 8, 1, MPI_INFO_NULL,
                                comm, &win),
                 MPI_ERR_SIZE, rank == 1 ? "past the end" : "on rank 1 of the window: 8 bytes");
    EXPECT_ERROR(MPI_Win_allocate(8, 0, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_DISP, "is 0");
    EXPECT_EQUAL(MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, &base, &win), MPI_SUCCESS);
    MPI_Errhandler handler;
    MPI_Win_get_errhandler(win, &handler);
    EXPECT(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
}

static MPI_Win handled_window;

static void note_error(MPI_Win *win, int *code, ...)
{
    EXPECT_EQUAL(class_of(*code), MPI_ERR_RMA_SYNC);
    handled_window = *win;
}

static void errors_go_to_the_window_s_handler(void)
{
    window win = open_window(MPI_WIN_FLAVOR_CREATE, BYTES);
    MPI_Errhandler handler;
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(win.win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_complete(win.win);
    EXPECT(handled_window == win.win);
    close_window(&win);
}

void run_cases(void)
{
    RUN(a_window_describes_itself);
    if (is_one_host()) {
        RUN(shared_parts_adjoin_and_may_be_large_or_empty);
    }
    RUN(the_first_part_is_reported_as_it_is_by_rank);
    RUN(allocated_memory_is_aligned_as_asked);
    RUN(pairs_with_gaps_are_reduced_and_their_gaps_kept);
    RUN(an_access_out_of_range_writes_nothing);
    RUN(a_long_access_that_ends_out_of_range_does_nothing);
    RUN(one_access_may_span_attached_regions_but_not_their_gaps);
    RUN(a_local_flush_does_not_hide_a_later_error);
    RUN(every_access_takes_a_null_peer);
    RUN(a_window_outlasts_its_communicator);
    RUN(a_target_is_a_rank_of_the_window_and_not_of_the_job);
    RUN(calls_outside_their_epochs_are_refused);
    RUN(bytes_accumulate_as_unsigned_integers);
    RUN(wrong_arguments_are_refused);
    RUN(an_allocation_that_cannot_be_met_fails_on_every_rank);
    RUN(errors_go_to_the_window_s_handler);
}
