/* What the tools interface sees of a running job. */
#include "support/ranks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define MUST(call) EXPECT_EQUAL(call, MPI_SUCCESS)

int thread_level = MPI_THREAD_MULTIPLE;

static MPI_T_pvar_session session;

static MPI_T_pvar_handle pvar_named(const char *name, int kind)
{
    int index;
    int count;
    MPI_T_pvar_handle handle;
    MUST(MPI_T_pvar_get_index(name, kind, &index));
    MUST(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    EXPECT_EQUAL(count, 1);
    return handle;
}

static unsigned long long value_of(MPI_T_pvar_handle handle)
{
    unsigned long long value;
    MUST(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static void set(const char *name, const void *value)
{
    int index;
    int count;
    MPI_T_cvar_handle handle;
    MUST(MPI_T_cvar_get_index(name, &index));
    MUST(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    MUST(MPI_T_cvar_write(handle, value));
    MUST(MPI_T_cvar_handle_free(&handle));
    EXPECT(handle == MPI_T_CVAR_HANDLE_NULL);
}

static void send_to_self(int ints, int tag)
{
    int out[8] = {0};
    int in[8];
    MPI_Sendrecv(out, ints, MPI_INT, 0, tag, in, ints, MPI_INT, 0, tag, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
}

static void the_queues_have_their_lengths(void)
{
    MPI_T_pvar_handle posted = pvar_named("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle held = pvar_named("unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle bytes = pvar_named("unexpected_bytes", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle most = pvar_named("most_unexpected_messages", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    MUST(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));

    int data[4] = {0};
    MPI_Request requests[3];
    MPI_Irecv(&data[0], 1, MPI_INT, 0, 1, MPI_COMM_SELF, &requests[0]);
    MPI_Irecv(&data[1], 1, MPI_INT, MPI_ANY_SOURCE, 2, MPI_COMM_SELF, &requests[1]);
    EXPECT_EQUAL(value_of(posted), 2);
    MPI_Cancel(&requests[0]);
    EXPECT_EQUAL(value_of(posted), 1);
    MPI_Send(&data[2], 1, MPI_INT, 0, 2, MPI_COMM_SELF);
    MPI_Send(&data[2], 2, MPI_INT, 0, 3, MPI_COMM_SELF);
    MPI_Issend(&data[2], 2, MPI_INT, 0, 4, MPI_COMM_SELF, &requests[2]);
    MPI_Probe(0, 4, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(value_of(posted), 0);
    EXPECT_EQUAL(value_of(held), 2);
    EXPECT_EQUAL(value_of(bytes), 2 * sizeof(int)); /* The synchronous data is with its sender. */

    MPI_Recv(data, 2, MPI_INT, 0, 3, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(value_of(most), 2);
    MUST(MPI_T_pvar_reset(session, most));
    MPI_Recv(data, 2, MPI_INT, 0, 4, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    EXPECT_EQUAL(value_of(most), 1);
    EXPECT_EQUAL(value_of(held) + value_of(bytes), 0);

    unsigned long long value = 0;
    EXPECT_EQUAL(MPI_T_pvar_stop(session, held), MPI_T_ERR_PVAR_NO_STARTSTOP);
    EXPECT_EQUAL(MPI_T_pvar_reset(session, held), MPI_T_ERR_PVAR_NO_WRITE);
    EXPECT_EQUAL(MPI_T_pvar_write(session, held, &value), MPI_T_ERR_PVAR_NO_WRITE);
    EXPECT_EQUAL(MPI_T_pvar_readreset(session, held, &value), MPI_T_ERR_PVAR_NO_WRITE);
}

static void each_handle_counts_while_it_is_started(void)
{
    MPI_T_pvar_handle first = pvar_named("shm_messages_sent", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle second = pvar_named("shm_messages_sent", MPI_T_PVAR_CLASS_COUNTER);
    send_to_self(1, 0);
    MUST(MPI_T_pvar_start(session, first));
    send_to_self(1, 0);
    MUST(MPI_T_pvar_write(session, second, &(unsigned long long){100}));
    MUST(MPI_T_pvar_start(session, second));
    send_to_self(1, 0);
    MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF);
    MUST(MPI_T_pvar_stop(session, first));
    send_to_self(1, 0);
    unsigned long long value;
    MUST(MPI_T_pvar_readreset(session, second, &value));
    EXPECT_EQUAL(value, 102);
    EXPECT_EQUAL(value_of(second), 0);

    MPI_T_pvar_session other;
    MUST(MPI_T_pvar_session_create(&other));
    MUST(MPI_T_pvar_reset(other, MPI_T_PVAR_ALL_HANDLES));
    EXPECT_EQUAL(value_of(first), 2);
    EXPECT_EQUAL(MPI_T_pvar_read(other, first, &value), MPI_T_ERR_INVALID_HANDLE);
    MUST(MPI_T_pvar_session_free(&other));
    EXPECT_EQUAL(MPI_T_pvar_read(other, first, &value), MPI_T_ERR_INVALID_SESSION);
    EXPECT_EQUAL(MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, &value),
                 MPI_T_ERR_INVALID_HANDLE);
    MPI_T_pvar_handle stale = first;
    MUST(MPI_T_pvar_handle_free(session, &first));
    EXPECT_EQUAL(MPI_T_pvar_start(session, stale), MPI_T_ERR_INVALID_HANDLE);
}

/* A barrier's messages are empty, so they do not disturb these counts. */
static void bytes_are_counted_for_the_transport_that_moves_them(void)
{
    MPI_T_pvar_handle counts[] = {pvar_named("shm_bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE),
                                  pvar_named("shm_bytes_arrived", MPI_T_PVAR_CLASS_AGGREGATE),
                                  pvar_named("ucx_bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE),
                                  pvar_named("ucx_bytes_arrived", MPI_T_PVAR_CLASS_AGGREGATE)};
    MUST(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    MPI_Barrier(MPI_COMM_WORLD);
    const int previous = (rank + size - 1) % size;
    long long sent = 0;
    long long arrived = 0;
    for (int bytes = 0; bytes < 1 << 22; bytes = 7 * bytes + 1) {
        char *out = memset(allocate(bytes + size), 0, bytes + size);
        MPI_Sendrecv(out, bytes + rank, MPI_BYTE, (rank + 1) % size, 0, allocate(bytes + size),
                     bytes + size, MPI_BYTE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sent += bytes + rank;
        arrived += bytes + previous;
    }
    const bool networked = getenv("WEFT_TRANSPORT") && size > 1;
    EXPECT_EQUAL(value_of(counts[0]), networked ? 0 : sent);
    EXPECT_EQUAL(value_of(counts[1]), networked ? 0 : arrived);
    EXPECT_EQUAL(value_of(counts[2]), networked ? sent : 0);
    EXPECT_EQUAL(value_of(counts[3]), networked ? arrived : 0);
}

static void expect_last_algorithm(MPI_T_pvar_handle last, const char *expected)
{
    int number;
    MPI_T_enum names;
    MUST(MPI_T_pvar_get_index("last_algorithm", MPI_T_PVAR_CLASS_STATE, &number));
    MUST(MPI_T_pvar_get_info(number, NULL, NULL, NULL, NULL, NULL, &names, NULL, NULL, NULL, NULL,
                             NULL, NULL));
    MUST(MPI_T_pvar_read(session, last, &number));
    char name[64];
    int value;
    MUST(MPI_T_enum_get_item(names, number, &value, name, &(int){sizeof name}));
    EXPECT(value == number && strcmp(name, expected) == 0);
    MUST(MPI_T_enum_get_info(names, &number, NULL, NULL));
    EXPECT_EQUAL(MPI_T_enum_get_item(names, number, NULL, NULL, NULL), MPI_T_ERR_INVALID_INDEX);
    EXPECT_EQUAL(MPI_T_enum_get_info(MPI_T_ENUM_NULL, NULL, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
}

static void a_control_variable_changes_the_algorithm(void)
{
    MPI_T_pvar_handle last = pvar_named("last_algorithm", MPI_T_PVAR_CLASS_STATE);
    MPI_T_pvar_handle rings = pvar_named("chose_allreduce_ring", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle doublings = pvar_named("chose_allreduce_doubling", MPI_T_PVAR_CLASS_COUNTER);
    MUST(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    expect_last_algorithm(last, "none");
    int sum = 1;
    set("WEFT_COLLECTIVES", "long");
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_last_algorithm(last, "allreduce_ring");
    set("WEFT_COLLECTIVES", "short");
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect_last_algorithm(last, "allreduce_doubling");
    set("WEFT_COLLECTIVES", "auto");
    EXPECT_EQUAL(sum, size * size * size);
    EXPECT_EQUAL(value_of(rings), 2);
    EXPECT_EQUAL(value_of(doublings), 1);
}

/* What a registration's callbacks have been given. */
typedef struct {
    MPI_Count dropped;
    MPI_Count time;
    MPI_Count bytes;
    MPI_T_event_instance instance;
    int copy[8];
    int events;
    atomic_bool freed;
} record;

static void on_event(MPI_T_event_instance instance, MPI_T_event_registration registration,
                     MPI_T_cb_safety safety, void *data)
{
    (void)registration;
    record *seen = data;
    int source;
    EXPECT(!seen->freed && safety == MPI_T_CB_REQUIRE_MPI_RESTRICTED);
    MUST(MPI_T_event_get_source(instance, &source));
    EXPECT_EQUAL(source, 0);
    MUST(MPI_T_event_get_timestamp(instance, &seen->time));
    MUST(MPI_T_event_read(instance, 4, &seen->bytes));
    EXPECT_EQUAL(MPI_T_event_read(instance, 5, &source), MPI_T_ERR_INVALID_INDEX);
    MUST(MPI_T_event_copy(instance, seen->copy));
    seen->instance = instance;
    seen->events++;
}

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void *data)
{
    (void)registration;
    (void)source;
    (void)safety;
    ((record *)data)->dropped += count;
}

static void on_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
    (void)registration;
    (void)safety;
    EXPECT(!atomic_exchange(&((record *)data)->freed, true));
}

static MPI_T_event_registration watch(const char *name, MPI_T_cb_safety safety, record *seen)
{
    int index;
    MPI_T_event_registration made;
    MUST(MPI_T_event_get_index(name, &index));
    MUST(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &made));
    MUST(MPI_T_event_set_dropped_handler(made, on_dropped));
    MUST(MPI_T_event_register_callback(made, safety, MPI_INFO_NULL, seen, on_event));
    return made;
}

/* An int of the last event, found as a tool would: by its name and displacement. */
static int field_of(const char *event, const record *seen, const char *wanted)
{
    int index;
    int count = 8;
    MPI_Datatype types[8];
    MPI_Aint places[8];
    MPI_T_enum names;
    MPI_Info info;
    MUST(MPI_T_event_get_index(event, &index));
    MUST(MPI_T_event_get_info(index, NULL, NULL, NULL, types, places, &count, &names, &info, NULL,
                              NULL, NULL));
    MUST(MPI_Info_free(&info));
    for (int i = 0; i < count; i++) {
        char name[64];
        MUST(MPI_T_enum_get_item(names, i, NULL, name, &(int){sizeof name}));
        if (strcmp(name, wanted) == 0 && types[i] == MPI_INT) {
            return seen->copy[places[i] / sizeof(int)];
        }
    }
    fail_at(__FILE__, __LINE__, "%s has no %s", event, wanted);
}

static void events_follow_an_unexpected_message(void)
{
    const char *names[] = {"message_sent", "message_arrived", "message_held", "message_released"};
    record seen[4] = {0};
    MPI_T_event_registration registrations[4];
    for (int i = 0; i < 4; i++) {
        registrations[i] = watch(names[i], MPI_T_CB_REQUIRE_THREAD_SAFE, &seen[i]);
    }
    MPI_Count time;
    MUST(MPI_T_source_get_timestamp(0, &time));
    int data[3] = {0};
    MPI_Send(data, 3, MPI_INT, 0, 77, MPI_COMM_SELF);
    MPI_Probe(0, 77, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    EXPECT_EQUAL(seen[3].events, 0);
    MPI_Recv(data, 3, MPI_INT, 0, 77, MPI_COMM_SELF, MPI_STATUS_IGNORE);

    for (int i = 0; i < 4; i++) {
        EXPECT(seen[i].events == 1 && seen[i].bytes == sizeof data && seen[i].time >= time);
        time = seen[i].time;
        EXPECT_EQUAL(field_of(names[i], &seen[i], "tag"), 77);
        EXPECT_EQUAL(field_of(names[i], &seen[i], "peer"), 0);
        EXPECT(MPI_Comm_fromint(field_of(names[i], &seen[i], "communicator")) == MPI_COMM_SELF);
        EXPECT_EQUAL(MPI_T_event_copy(seen[i].instance, data), MPI_T_ERR_INVALID_HANDLE);
        MUST(MPI_T_event_handle_free(registrations[i], &seen[i], on_free));
        EXPECT(seen[i].freed);
        EXPECT_EQUAL(MPI_T_event_handle_free(registrations[i], NULL, NULL),
                     MPI_T_ERR_INVALID_HANDLE);
    }
    send_to_self(1, 0);
}

static void events_are_dropped_for_a_callback_that_is_not_careful_enough(void)
{
    record seen = {0};
    record unused = {0};
    MPI_T_event_registration sends = watch("message_sent", MPI_T_CB_REQUIRE_NONE, &seen);
    send_to_self(1, 0);
    send_to_self(1, 0);
    const MPI_T_cb_safety enough = MPI_T_CB_REQUIRE_MPI_RESTRICTED;
    const MPI_T_cb_safety utmost = MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE;
    MUST(MPI_T_event_register_callback(sends, utmost, MPI_INFO_NULL, &unused, on_event));
    MUST(MPI_T_event_register_callback(sends, enough, MPI_INFO_NULL, &seen, on_event));
    send_to_self(1, 0);
    EXPECT(seen.dropped == 2 && seen.events == 1 && unused.events == 0);

    MPI_Info used;
    MUST(MPI_T_event_callback_get_info(sends, enough, &used));
    MUST(MPI_T_event_handle_set_info(sends, used));
    MUST(MPI_Info_free(&used));
    EXPECT_EQUAL(MPI_T_event_callback_set_info(sends, 1, MPI_INFO_NULL), MPI_T_ERR_INVALID);

    MUST(MPI_T_event_register_callback(sends, utmost, MPI_INFO_NULL, NULL, NULL));
    MUST(MPI_T_event_register_callback(sends, enough, MPI_INFO_NULL, NULL, NULL));
    send_to_self(1, 0);
    MUST(MPI_T_event_handle_free(sends, NULL, NULL));
    EXPECT(seen.dropped == 3 && seen.events == 1);
}

static atomic_bool tool_is_done;

static void *come_and_go(void *unused)
{
    (void)unused;
    static record seen[300];
    MPI_T_pvar_handle posted = pvar_named("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    for (size_t round = 0; round < sizeof seen / sizeof *seen; round++) {
        MPI_T_event_registration made =
            watch("message_sent", MPI_T_CB_REQUIRE_THREAD_SAFE, &seen[round]);
        EXPECT(value_of(posted) <= 1);
        set("WEFT_EAGER_LIMIT", &(unsigned long long){round % 2 ? 256 * 1024 : 0});
        sched_yield();
        MUST(MPI_T_event_handle_free(made, &seen[round], on_free));
        while (!seen[round].freed) {
            sched_yield();
        }
    }
    tool_is_done = true;
    return NULL;
}

static void a_tools_thread_comes_and_goes_while_messages_flow(void)
{
    MPI_T_pvar_handle count = pvar_named("shm_messages_arrived", MPI_T_PVAR_CLASS_COUNTER);
    MUST(MPI_T_pvar_start(session, count));
    pthread_t thread;
    pthread_create(&thread, NULL, come_and_go, NULL);
    long long sent = 0;
    for (; !tool_is_done; sent++) {
        send_to_self(1, 0);
        if (sent % 16 == 0) {
            sched_yield();
        }
    }
    pthread_join(thread, NULL);
    EXPECT_EQUAL(value_of(count), sent);
}

void run_cases(void)
{
    int provided;
    MUST(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    MUST(MPI_T_pvar_session_create(&session));
    RUN(bytes_are_counted_for_the_transport_that_moves_them);
    if (size > 1) {
        RUN(a_control_variable_changes_the_algorithm);
    } else { /* Another rank's barrier would disturb these. */
        RUN(the_queues_have_their_lengths);
        RUN(each_handle_counts_while_it_is_started);
        RUN(events_follow_an_unexpected_message);
        RUN(events_are_dropped_for_a_callback_that_is_not_careful_enough);
        RUN(a_tools_thread_comes_and_goes_while_messages_flow);
    }
    MUST(MPI_T_finalize());
}
