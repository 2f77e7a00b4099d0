/* Work on a usual number of things, and on ten times as many. test_scaling.py runs this under
 * callgrind, which counts the instructions of each. Run alone, a case prints its memory. */
#include "strain/usage.h"
#include "support/length.h"
#include "support/ranks.h"

#include <valgrind/callgrind.h>

#define SELF MPI_COMM_SELF

static long peak_bytes;

static void note_peak(void)
{
    CALLGRIND_TOGGLE_COLLECT;
    peak_bytes = heap_bytes();
    CALLGRIND_TOGGLE_COLLECT;
}

static void post(int count, int source)
{
    MPI_Request *requests = allocate(count * sizeof *requests);
    int *values = allocate(count * sizeof *values);
    for (int i = 0; i < count; i++) {
        MPI_Irecv(&values[i], 1, MPI_INT, source, i, SELF, &requests[i]);
    }
    note_peak();
    for (int i = count - 1; i >= 0; i--) {
        MPI_Ssend(&i, 1, MPI_INT, 0, i, SELF);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(values[count / 2], count / 2);
}

static void posted_receives(int count)
{
    post(count, 0);
}

static void posted_wildcards(int count)
{
    post(count, MPI_ANY_SOURCE);
}

/* Leaves `count` messages waiting, with tags from 0 in steps of `step`. */
static MPI_Request *pile_up(int count, int step)
{
    MPI_Request *requests = allocate(count * sizeof *requests);
    for (int i = 0; i < count; i++) {
        MPI_Issend(NULL, 0, MPI_INT, 0, i * step, SELF, &requests[i]);
    }
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, count, NULL, 0, MPI_INT, 0, count, SELF, MPI_STATUS_IGNORE);
    return requests;
}

static void take_youngest_first(int count, int source)
{
    MPI_Request *requests = pile_up(count, 1);
    for (int i = count - 1; i >= 0; i--) {
        MPI_Recv(NULL, 0, MPI_INT, source, i, SELF, MPI_STATUS_IGNORE);
        if (i == count - 1) {
            note_peak();
        }
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void unexpected_messages(int count)
{
    take_youngest_first(count, 0);
}

static void unexpected_with_wildcards(int count)
{
    take_youngest_first(count, MPI_ANY_SOURCE);
}

static void failed_probes(int count)
{
    MPI_Request *requests = pile_up(count, 0);
    note_peak();
    for (int i = 0; i < count; i++) {
        int found;
        MPI_Iprobe(MPI_ANY_SOURCE, 1, SELF, &found, MPI_STATUS_IGNORE);
        EXPECT(!found);
        MPI_Recv(NULL, 0, MPI_INT, 0, MPI_ANY_TAG, SELF, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void buffered_sends(int count)
{
    char data[256] = "";
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < count; i++) {
        MPI_Bsend(data, sizeof data, MPI_BYTE, 0, i, SELF);
    }
    note_peak();
    for (int i = count - 1; i >= 0; i--) {
        MPI_Recv(data, sizeof data, MPI_BYTE, 0, i, SELF, MPI_STATUS_IGNORE);
    }
    MPI_Buffer_detach(&(void *){0}, &(int){0});
}

static void partitioned_requests(int count)
{
    MPI_Request *requests = allocate(2 * sizeof *requests * count);
    int *values = allocate(count * sizeof *values);
    for (int i = 0; i < count; i++) {
        MPI_Psend_init(&size, 1, 1, MPI_INT, 0, i, SELF, MPI_INFO_NULL, &requests[i]);
        MPI_Precv_init(&values[i], 1, 1, MPI_INT, 0, count - 1 - i, SELF, MPI_INFO_NULL,
                       &requests[count + i]);
    }
    MPI_Startall(2 * count, requests);
    note_peak();
    for (int i = 0; i < count; i++) {
        MPI_Pready(0, requests[i]);
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(values[count / 2], size);
    for (int i = 0; i < 2 * count; i++) {
        MPI_Request_free(&requests[i]);
    }
}

static void communicators(int count)
{
    MPI_Comm *made = allocate(count * sizeof *made);
    MPI_Request *requests = allocate(count * sizeof *requests);
    int *values = allocate(count * sizeof *values);
    for (int i = 0; i < count; i++) {
        MPI_Comm_split(SELF, 0, 0, &made[i]);
        values[i] = i;
        MPI_Isend(&values[i], 1, MPI_INT, 0, 0, made[i], &requests[i]);
    }
    note_peak();
    for (int i = count - 1; i >= 0; i--) {
        int value;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, made[i], MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, i);
        MPI_Comm_free(&made[i]);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

/* Each block has a type of its own, unless they all have MPI_INT. */
static void send_blocks(int count, bool own_types)
{
    int *lengths = allocate(count * sizeof *lengths);
    MPI_Aint *places = allocate(count * sizeof *places);
    MPI_Datatype *types = allocate(count * sizeof *types);
    uint64_t seed = 1;
    MPI_Aint end = 0;
    for (int i = 0; i < count; i++) {
        lengths[i] = own_types ? 1 : (int)random_between(&seed, 1, 9);
        places[i] = end;
        end += 4 * random_between(&seed, 10, 20);
        types[i] = MPI_INT;
        if (own_types) {
            MPI_Type_create_hvector(2, 1, 8 + i, MPI_INT, &types[i]);
        }
    }
    MPI_Datatype type;
    MPI_Type_create_struct(count, lengths, places, types, &type);
    MPI_Type_commit(&type);
    note_peak();
    char *data = memset(allocate(end + count), 0, end + count);
    MPI_Status status;
    MPI_Sendrecv(data, 1, type, 0, 0, allocate(end), (int)end, MPI_PACKED, 0, 0, SELF, &status);
    EXPECT_EQUAL(count_of(&status, type), 1);
    MPI_Type_free(&type);
    for (int i = 0; own_types && i < count; i++) {
        MPI_Type_free(&types[i]);
    }
}

static void datatype_blocks(int count)
{
    send_blocks(count, false);
}

static void datatype_members(int count)
{
    send_blocks(count, true);
}

static void window_regions(int count)
{
    int *memory = allocate(count * sizeof *memory);
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, SELF, &win);
    for (int i = count - 1; i >= 0; i--) {
        MPI_Win_attach(win, &memory[i], sizeof *memory);
    }
    note_peak();
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < count; i++) {
        MPI_Put(&size, 1, MPI_INT, 0, (MPI_Aint)&memory[i], 1, MPI_INT, win);
    }
    MPI_Win_unlock_all(win);
    EXPECT_EQUAL(memory[count / 2], size);
    for (int i = 0; i < count; i++) {
        MPI_Win_detach(win, &memory[i]);
    }
    MPI_Win_free(&win);
}

/* The receiver has one partition, and asks about it after each of the sender's. */
static void partitions(int count)
{
    int *out = allocate(count * sizeof *out);
    int *in = allocate(count * sizeof *in);
    MPI_Request requests[2];
    MPI_Psend_init(out, count, 1, MPI_INT, 0, 0, SELF, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 1, count, MPI_INT, 0, 0, SELF, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    for (int i = 0; i < count; i++) {
        int arrived;
        MPI_Parrived(requests[1], 0, &arrived);
        EXPECT(!arrived);
        if (i == count / 2) {
            note_peak();
        }
        out[i] = i;
        MPI_Pready(i, requests[0]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(in[count - 1], count - 1);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void cancel_youngest_first(int count, MPI_Request *requests)
{
    note_peak();
    for (int i = count - 1; i >= 0; i--) {
        MPI_Status status;
        int cancelled;
        MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], &status);
        MPI_Test_cancelled(&status, &cancelled);
        EXPECT(cancelled);
    }
}

static void cancelled_sends(int count)
{
    cancel_youngest_first(count, pile_up(count, 0));
}

static void cancelled_receives(int count)
{
    MPI_Request *requests = allocate(count * sizeof *requests);
    for (int i = 0; i < count; i++) {
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, SELF, &requests[i]);
    }
    cancel_youngest_first(count, requests);
}

static void matched_probes(int count)
{
    MPI_Request *requests = pile_up(count, 0);
    MPI_Message *messages = allocate(count * sizeof *messages);
    for (int i = 0; i < count; i++) {
        MPI_Mprobe(MPI_ANY_SOURCE, 0, SELF, &messages[i], MPI_STATUS_IGNORE);
    }
    note_peak();
    for (int i = count - 1; i >= 0; i--) {
        MPI_Mrecv(NULL, 0, MPI_INT, &messages[i], MPI_STATUS_IGNORE);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void attributes(int count)
{
    int *keys = allocate(count * sizeof *keys);
    for (int i = 0; i < count; i++) {
        MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[i], NULL);
        MPI_Comm_set_attr(SELF, keys[i], &keys[i]);
    }
    MPI_Comm copy;
    MPI_Comm_dup(SELF, &copy);
    note_peak();
    for (int i = 0; i < count; i++) {
        int *value;
        int found;
        MPI_Comm_get_attr(copy, keys[i], &value, &found);
        EXPECT(found && value == &keys[i]);
        MPI_Comm_delete_attr(SELF, keys[i]);
        MPI_Comm_free_keyval(&keys[i]);
    }
    MPI_Comm_free(&copy);
}

/* Deleting the middle key each time leaves the others in their order. */
static void info_keys(int count)
{
    char key[MPI_MAX_INFO_KEY];
    MPI_Info info;
    MPI_Info_create(&info);
    for (int i = 0; i < count; i++) {
        snprintf(key, sizeof key, "%d", i);
        MPI_Info_set(info, key, "value");
    }
    MPI_Info copy;
    MPI_Info_dup(info, &copy);
    note_peak();
    for (int left = count; left > 0; left--) {
        MPI_Info_get_nthkey(copy, left / 2, key);
        EXPECT_EQUAL(strtol(key, NULL, 10), left % 2 == 0 ? count - left / 2 : left / 2);
        MPI_Info_delete(copy, key);
    }
    MPI_Info_free(&copy);
    MPI_Info_free(&info);
}

/* Each has a freed send under way while the earlier ones are closed. */
static void sessions(int count)
{
    MPI_Session *opened = allocate(count * sizeof *opened);
    MPI_Comm *comms = allocate(count * sizeof *comms);
    for (int i = 0; i < count; i++) {
        MPI_Group group;
        MPI_Request send;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &opened[i]);
        MPI_Group_from_session_pset(opened[i], "mpi://SELF", &group);
        MPI_Comm_create_from_group(group, "", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[i]);
        MPI_Group_free(&group);
        MPI_Issend(NULL, 0, MPI_INT, 0, 0, comms[i], &send);
        MPI_Request_free(&send);
    }
    note_peak();
    for (int i = 0; i < count; i++) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, comms[i], MPI_STATUS_IGNORE);
        MPI_Comm_free(&comms[i]);
        MPI_Session_finalize(&opened[i]);
    }
}

static void error_codes(int count)
{
    int *classes = allocate(count * sizeof *classes);
    int *codes = allocate(count * sizeof *codes);
    for (int i = 0; i < count; i++) {
        MPI_Add_error_class(&classes[i]);
        MPI_Add_error_code(classes[i], &codes[i]);
        MPI_Add_error_string(codes[i], "text");
    }
    note_peak();
    for (int i = 0; i < count; i++) {
        EXPECT_EQUAL(class_of(codes[i]), classes[i]);
        MPI_Remove_error_string(codes[i]);
        MPI_Remove_error_code(codes[i]);
        MPI_Remove_error_class(classes[i]);
    }
}

static void tool_sessions(int count)
{
    MPI_T_pvar_session *made = allocate(count * sizeof *made);
    int index;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    EXPECT_EQUAL(MPI_T_pvar_get_index("shm_messages_sent", MPI_T_PVAR_CLASS_COUNTER, &index), 0);
    for (int i = 0; i < count; i++) {
        MPI_T_pvar_handle handle;
        MPI_T_pvar_session_create(&made[i]);
        EXPECT_EQUAL(MPI_T_pvar_handle_alloc(made[i], index, NULL, &handle, &(int){0}), 0);
        EXPECT_EQUAL(MPI_T_pvar_start(made[i], MPI_T_PVAR_ALL_HANDLES), 0);
    }
    note_peak();
    for (int i = 0; i < count; i++) {
        MPI_T_pvar_session_free(&made[i]);
    }
    MPI_T_finalize();
}

static const char *current_name;
static void (*current_work)(int count);

static void measure(void)
{
    const int usual = quick_or_long(500, 10000);
    const long before = heap_bytes();
    for (int count = usual; count <= 10 * usual; count *= 10) {
        char label[128];
        snprintf(label, sizeof label, "%s %d", current_name, count);
        CALLGRIND_ZERO_STATS;
        current_work(count);
        CALLGRIND_DUMP_STATS_AT(label);
        release_memory();
    }
    printf("%ld\n", (peak_bytes - before) / (10L * usual));
}

#define MEASURE(work) (current_name = #work, current_work = (work), run_case(#work, measure))

void run_cases(void)
{
    MEASURE(sessions); /* first, while the table of handles is short */
    MEASURE(posted_receives);
    MEASURE(posted_wildcards);
    MEASURE(unexpected_messages);
    MEASURE(unexpected_with_wildcards);
    MEASURE(failed_probes);
    MEASURE(buffered_sends);
    MEASURE(partitioned_requests);
    MEASURE(communicators);
    MEASURE(datatype_blocks);
    MEASURE(datatype_members);
    MEASURE(window_regions);
    MEASURE(partitions);
    MEASURE(cancelled_sends);
    MEASURE(cancelled_receives);
    MEASURE(matched_probes);
    MEASURE(attributes);
    MEASURE(info_keys);
    MEASURE(error_codes);
    MEASURE(tool_sessions);
}
