/* Sessions beside the world model. lives.c has them without it. */
#include "support/ranks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define NO_INFO MPI_INFO_NULL
#define RETURN MPI_ERRORS_RETURN

enum {
    LONG = 1 << 20,
    THREADS = 3,
};

int thread_level = MPI_THREAD_MULTIPLE;

static MPI_Session open_session(void)
{
    MPI_Session session;
    EXPECT_EQUAL(MPI_Session_init(NO_INFO, RETURN, &session), MPI_SUCCESS);
    return session;
}

/* Of the ranks from `first` on, in steps of `stride`. */
static MPI_Group some_ranks(MPI_Session session, int first, int stride)
{
    MPI_Group all;
    MPI_Group some;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_range_incl(all, 1, (int[][3]){{first, stride > 0 ? size - 1 : 0, stride}}, &some);
    MPI_Group_free(&all);
    return some;
}

static MPI_Comm comm_of(MPI_Group group, const char *tag)
{
    MPI_Comm comm;
    EXPECT_EQUAL(MPI_Comm_create_from_group(group, tag, NO_INFO, RETURN, &comm), MPI_SUCCESS);
    MPI_Group_free(&group);
    return comm;
}

static int sum_over(MPI_Comm comm, int value)
{
    int sum;
    EXPECT_EQUAL(MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
    return sum;
}

static int sum_of_ranks(int first, int stride)
{
    int sum = 0;
    for (int other = first; other < size; other += stride) {
        sum += other;
    }
    return sum;
}

/* Frees `info`. */
static const char *value_in(MPI_Info info, const char *key)
{
    char *value = allocate(MPI_MAX_INFO_VAL);
    int found;
    MPI_Info_get_string(info, key, &(int){MPI_MAX_INFO_VAL}, value, &found);
    MPI_Info_free(&info);
    return found ? value : "";
}

static MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static void the_process_sets_are_the_job_and_the_process(void)
{
    static const char *const names[] = {"mpi://WORLD", "mpi://SELF"};
    MPI_Session session = open_session();
    int count;
    MPI_Session_get_num_psets(session, NO_INFO, &count);
    EXPECT_EQUAL(count, 2);
    for (int n = 0; n < count; n++) {
        char name[] = "left as it was";
        MPI_Session_get_nth_pset(session, NO_INFO, n, &(int){4}, name);
        EXPECT(strcmp(name, "mpi") == 0);
        int room = 0;
        MPI_Session_get_nth_pset(session, NO_INFO, n, &room, NULL);
        EXPECT_EQUAL(room, strlen(names[n]) + 1);
        MPI_Session_get_nth_pset(session, NO_INFO, n, &room, name);
        EXPECT(strcmp(name, names[n]) == 0);

        MPI_Info info = info_with("mpi_pset_name", name);
        MPI_Comm comms[2];
        MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &comms[0]);
        MPI_Info_free(&info);
        MPI_Group group;
        MPI_Group_from_session_pset(session, name, &group);
        comms[1] = comm_of(group, name);
        for (int i = 0; i < 2; i++) {
            int likeness;
            MPI_Comm_compare(comms[i], n == 0 ? WORLD : MPI_COMM_SELF, &likeness);
            EXPECT_EQUAL(likeness, MPI_CONGRUENT);
            MPI_Comm_free(&comms[i]);
        }
        MPI_Session_get_pset_info(session, name, &info);
        EXPECT_EQUAL(strtol(value_in(info, "mpi_size"), NULL, 10), n == 0 ? size : 1);
    }
    EXPECT(MPI_Session_fromint(MPI_Session_toint(session)) == session);
    MPI_Session_finalize(&session);
    EXPECT(session == MPI_SESSION_NULL);
}

static void a_session_reports_its_level_and_its_kinds_of_memory(void)
{
    MPI_Info info = info_with("thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session sessions[2] = {open_session()};
    MPI_Session_init(info, RETURN, &sessions[1]);
    MPI_Info_free(&info);
    MPI_Session_get_info(sessions[0], &info);
    EXPECT(strcmp(value_in(info, "thread_level"), "MPI_THREAD_MULTIPLE") == 0);
    MPI_Session_get_info(sessions[1], &info);
    EXPECT(strcmp(value_in(info, "thread_level"), "MPI_THREAD_FUNNELED") == 0);
    MPI_Session_get_info(sessions[1], &info);
    EXPECT(strstr(value_in(info, "mpi_memory_alloc_kinds"), "system,mpi"));
    MPI_Session_finalize(&sessions[0]);
    MPI_Session_finalize(&sessions[1]);
}

static void only_a_group_s_members_take_part(void)
{
    MPI_Session session = open_session();
    for (int stride = 1; stride <= 3; stride++) {
        MPI_Comm comm = comm_of(some_ranks(session, rank % stride, stride), "one tag for all");
        EXPECT_EQUAL(sum_over(comm, rank), sum_of_ranks(rank % stride, stride));
        MPI_Comm_free(&comm);
    }
    MPI_Comm backwards = comm_of(some_ranks(session, size - 1, -1), "");
    int place;
    MPI_Comm_rank(backwards, &place);
    EXPECT_EQUAL(place, size - 1 - rank);
    MPI_Comm_disconnect(&backwards);
    EXPECT(comm_of(MPI_GROUP_EMPTY, "nobody") == MPI_COMM_NULL);
    MPI_Session_finalize(&session);
}

/* The last of the even ranks leads them, and only the leaders know the other group. */
static int join_parities(MPI_Session session, int wrong_leader, MPI_Comm *inter)
{
    const int leaders[] = {(size - 1) / 2, 0};
    const int parity = rank % 2;
    MPI_Group own = some_ranks(session, parity, 2);
    MPI_Group other = some_ranks(session, !parity, 2);
    const int error = MPI_Intercomm_create_from_groups(
        own, leaders[parity], rank / 2 == leaders[parity] ? other : MPI_GROUP_NULL,
        leaders[!parity] + wrong_leader, "parities", NO_INFO, RETURN, inter);
    MPI_Group_free(&own);
    MPI_Group_free(&other);
    return error;
}

static void two_groups_make_an_intercommunicator(void)
{
    if (size == 1) {
        return;
    }
    MPI_Session session = open_session();
    MPI_Comm inter;
    EXPECT_EQUAL(class_of(join_parities(session, size, &inter)), MPI_ERR_RANK);
    EXPECT_EQUAL(join_parities(session, 0, &inter), MPI_SUCCESS);
    EXPECT_EQUAL(sum_over(inter, rank), sum_of_ranks(!(rank % 2), 2));

    /* What is derived from it is still the session's. */
    MPI_Comm merged;
    MPI_Intercomm_merge(inter, rank % 2, &merged);
    MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
    int place;
    MPI_Comm_rank(merged, &place);
    EXPECT_EQUAL(MPI_Bsend(&rank, 1, MPI_INT, place, 0, merged), MPI_SUCCESS);
    MPI_Recv(&place, 1, MPI_INT, MPI_ANY_SOURCE, 0, merged, MPI_STATUS_IGNORE);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    MPI_Session_finalize(&session);
}

static void a_session_s_buffer_serves_its_communicators_alone(void)
{
    MPI_Session sessions[] = {open_session(), open_session()};
    MPI_Comm parent = comm_of(some_ranks(sessions[0], 0, 1), "served");
    MPI_Comm stranger = comm_of(some_ranks(sessions[1], 0, 1), "not served");
    MPI_Comm comm;
    MPI_Comm_split(parent, 0, -rank, &comm);
    const int place = size - 1 - rank;
    char *attached = allocate(LONG);
    char *data = allocate(LONG);
    fill_pattern(data, LONG, rank);
    MPI_Session_attach_buffer(sessions[0], attached, LONG);
    EXPECT_ERROR(MPI_Session_attach_buffer(sessions[0], data, LONG), MPI_ERR_BUFFER, "already");
    EXPECT_ERROR(MPI_Bsend(data, 1, MPI_BYTE, rank, 0, stranger), MPI_ERR_BUFFER, "no buffer");
    EXPECT_EQUAL(MPI_Bsend(data, LONG, MPI_BYTE, place, 0, comm), MPI_SUCCESS);
    memset(data, 0, LONG);

    MPI_Request flush;
    int flushed;
    MPI_Session_iflush_buffer(sessions[0], &flush);
    MPI_Test(&flush, &flushed, MPI_STATUS_IGNORE);
    EXPECT(!flushed);
    MPI_Recv(data, LONG, MPI_BYTE, place, 0, comm, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(data, LONG, rank));
    MPI_Session_flush_buffer(sessions[0]);
    MPI_Test(&flush, &flushed, MPI_STATUS_IGNORE);
    EXPECT(flushed);
    void *address;
    int bytes;
    MPI_Session_detach_buffer(sessions[0], &address, &bytes);
    EXPECT(address == attached && bytes == LONG);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&parent);
    MPI_Comm_free(&stranger);
    MPI_Session_finalize(&sessions[0]);
    MPI_Session_finalize(&sessions[1]);
}

static void finalizing_finishes_the_requests_that_were_freed(void)
{
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(some_ranks(session, 0, 1), "freed");
    const int previous = (rank + size - 1) % size;
    char *out = allocate(LONG);
    char *in = allocate(LONG);
    fill_pattern(out, LONG, rank);
    MPI_Request request;
    MPI_Isend(out, LONG, MPI_BYTE, (rank + 1) % size, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Irecv(in, LONG, MPI_BYTE, previous, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    memset(out, 0, LONG);
    EXPECT(has_pattern(in, LONG, previous));
}

static void *keep_reopening(void *number)
{
    const int own = *(int *)number;
    char tag[32];
    snprintf(tag, sizeof tag, "thread %d", own);
    for (int round = 0; round < 10; round++) {
        MPI_Session session = open_session();
        MPI_Comm comm = comm_of(some_ranks(session, 0, 1), tag);
        EXPECT_EQUAL(sum_over(comm, own), own * size);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
    }
    return NULL;
}

static void threads_have_sessions_of_their_own(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = (i + rank) % THREADS;
        pthread_create(&threads[i], NULL, keep_reopening, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
}

static MPI_Session last_session;
static int last_class;

static void remember(MPI_Session *session, int *code, ...)
{
    last_session = *session;
    last_class = class_of(*code);
}

static void errors_go_to_the_session_s_handler(void)
{
    MPI_Errhandler handler;
    MPI_Session session;
    MPI_Session_create_errhandler(remember, &handler);
    MPI_Info info = info_with("thread_level", "many");
    EXPECT_ERROR(MPI_Session_init(info, handler, &session), MPI_ERR_INFO_VALUE, "\"many\"");
    EXPECT(last_session == MPI_SESSION_NULL && last_class == MPI_ERR_INFO_VALUE);
    MPI_Info_free(&info);
    EXPECT_ERROR(MPI_Session_init(NO_INFO, handler, NULL), MPI_ERR_ARG, "session is a null");

    MPI_Session_init(NO_INFO, handler, &session);
    MPI_Errhandler_free(&handler);
    MPI_Group group;
    EXPECT_ERROR(MPI_Group_from_session_pset(session, "%s", &group), MPI_ERR_ARG, "set \"%s\"");
    EXPECT(last_session == session && last_class == MPI_ERR_ARG);
    EXPECT_ERROR(MPI_Session_get_pset_info(session, "", &info), MPI_ERR_ARG, "mpi://SELF");
    EXPECT_ERROR(MPI_Session_get_nth_pset(session, NO_INFO, 2, &(int){0}, NULL), MPI_ERR_ARG,
                 "n is 2");
    EXPECT_ERROR(MPI_Session_get_nth_pset(session, NO_INFO, 0, &(int){9}, NULL), MPI_ERR_ARG,
                 "pset_name");
    MPI_Session_call_errhandler(session, MPI_ERR_IO);
    EXPECT_EQUAL(last_class, MPI_ERR_IO);

    MPI_Session_get_errhandler(session, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, RETURN);
    EXPECT_ERROR(MPI_Comm_set_errhandler(MPI_COMM_SELF, handler), MPI_ERR_ERRHANDLER, "a session");
    MPI_Errhandler_free(&handler);
    MPI_Session stale = session;
    MPI_Session_finalize(&session);
    EXPECT_ERROR(MPI_Session_finalize(&stale), MPI_ERR_SESSION, "is not a session");
    EXPECT_ERROR(MPI_Session_finalize(&session), MPI_ERR_SESSION, "MPI_SESSION_NULL");
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static void a_constructor_s_errors_go_to_the_handler_that_it_is_given(void)
{
    MPI_Session session = open_session();
    MPI_Group group = some_ranks(session, 0, 1);
    MPI_Comm comm;
    char tag[MPI_MAX_STRINGTAG_LEN + 2] = {0};
    memset(tag, 'x', sizeof tag - 1);
    EXPECT_ERROR(MPI_Comm_create_from_group(group, tag, NO_INFO, RETURN, &comm), MPI_ERR_ARG,
                 "stringtag has 1025");
    EXPECT_ERROR(MPI_Comm_create_from_group(MPI_GROUP_NULL, "", NO_INFO, RETURN, &comm),
                 MPI_ERR_GROUP, "MPI_GROUP_NULL");
    EXPECT_ERROR(MPI_Intercomm_create_from_groups(group, -1, group, 0, "", NO_INFO, RETURN, &comm),
                 MPI_ERR_RANK, "local_leader is -1");
    EXPECT_ERROR(MPI_Intercomm_create_from_groups(group, 0, group, 0, "", NO_INFO, RETURN, &comm),
                 MPI_ERR_COMM, "in common");
    MPI_Session_finalize(&session);
    EXPECT_ERROR(MPI_Comm_create_from_group(group, "", NO_INFO, RETURN, &comm), MPI_ERR_SESSION,
                 "finalised");
    MPI_Group_free(&group);
}

void run_cases(void)
{
    RUN(threads_have_sessions_of_their_own);
    RUN(the_process_sets_are_the_job_and_the_process);
    RUN(a_session_reports_its_level_and_its_kinds_of_memory);
    RUN(only_a_group_s_members_take_part);
    RUN(two_groups_make_an_intercommunicator);
    RUN(a_session_s_buffer_serves_its_communicators_alone);
    RUN(finalizing_finishes_the_requests_that_were_freed);
    RUN(errors_go_to_the_session_s_handler);
    RUN(a_constructor_s_errors_go_to_the_handler_that_it_is_given);
}
