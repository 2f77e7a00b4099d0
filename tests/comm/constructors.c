/* The constructors that take groups or hardware, and intercommunicators. At least two ranks. */
#include "comm/members.h"

#include <sched.h>
#include <string.h>

static int compare(MPI_Comm a, MPI_Comm b)
{
    int result;
    MPI_Comm_compare(a, b, &result);
    return result;
}

/* Cuts the world in two at random. */
static void choose_sides(uint64_t *seed, members *own, members *other, bool *is_left)
{
    const members all = in_any_order(size, seed);
    const int cut = (int)random_between(seed, 1, size - 1);
    *is_left = place_in(all, rank) < cut;
    *(*is_left ? own : other) = part_of(all, 0, cut);
    *(*is_left ? other : own) = part_of(all, cut, size - cut);
}

static MPI_Comm comm_of(members list)
{
    MPI_Group group = group_of(list);
    MPI_Comm comm;
    MPI_Comm_create_group(WORLD, group, 0, &comm);
    MPI_Group_free(&group);
    return comm;
}

static MPI_Comm intercomm_of(members own, members other)
{
    MPI_Comm local = comm_of(own);
    MPI_Comm inter;
    const bool leads = own.ranks[own.count - 1] == rank;
    MPI_Intercomm_create(local, own.count - 1, leads ? WORLD : MPI_COMM_NULL,
                         leads ? other.ranks[other.count - 1] : -7, 5, &inter);
    MPI_Comm_free(&local);
    return inter;
}

static members reversed(members list, int drop)
{
    members result = {0};
    for (int i = list.count - 1; i >= drop; i--) {
        result.ranks[result.count++] = list.ranks[i];
    }
    return result;
}

static void groups_become_communicators(void)
{
    for (uint64_t round = 0, seed = 3; round < 25; round++) {
        note("in round %d", (int)round);
        members own;
        members other;
        bool is_left;
        choose_sides(&seed, &own, &other, &is_left);
        own = reversed(own, (int)round % 2);
        MPI_Group group = group_of(own);
        MPI_Comm comm;
        MPI_Comm_create(WORLD, group, &comm);
        MPI_Group_free(&group);
        expect_and_free(comm, own, own);
        expect_and_free(comm_of(own), own, own);
    }
}

static void split_and_create(MPI_Comm inter, members own, members other, int drop)
{
    const int place = place_in(own, rank);
    MPI_Comm made;
    MPI_Comm_split(inter, place < drop ? MPI_UNDEFINED : 4, -place, &made);
    if (drop == 0) {
        EXPECT_EQUAL(compare(inter, made), size == 2 ? MPI_CONGRUENT : MPI_SIMILAR);
    }
    expect_and_free(made, reversed(own, drop), reversed(other, drop));
    MPI_Group group = group_of(reversed(own, drop));
    MPI_Comm_create(inter, group, &made);
    MPI_Group_free(&group);
    expect_and_free(made, reversed(own, drop), reversed(other, drop));
}

static void intercommunicators_are_copied_split_and_merged(void)
{
    for (uint64_t round = 0, seed = 4; round < 16; round++) {
        note("in round %d", (int)round);
        members own;
        members other;
        bool is_left;
        choose_sides(&seed, &own, &other, &is_left);
        MPI_Comm inter = intercomm_of(own, other);
        expect_comm(inter, own, other);
        EXPECT_EQUAL(compare(inter, inter), MPI_IDENT);
        EXPECT_EQUAL(compare(inter, WORLD), MPI_UNEQUAL);

        MPI_Comm copy;
        MPI_Comm made;
        MPI_Request request;
        MPI_Comm_idup(inter, &copy, &request);
        MPI_Comm_dup(inter, &made);
        MPI_Comm_free(&inter);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(compare(copy, made), MPI_CONGRUENT);
        expect_and_free(made, own, other);
        split_and_create(copy, own, other, (int)round % 2);

        const bool tie = round % 3 == 0;
        const bool first = tie ? own.ranks[0] < other.ranks[0] : !is_left;
        const members merged = first ? joined(own, other) : joined(other, own);
        MPI_Intercomm_merge(copy, tie ? 1 + is_left : is_left, &made);
        expect_and_free(made, merged, merged);
        MPI_Comm_disconnect(&copy);
    }
}

static void a_constructors_tag_meets_no_receive_of_the_program(void)
{
    MPI_Request stray;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &stray);
    const members first = in_order(1);
    const members rest = part_of(in_order(size), 1, size - 1);
    MPI_Comm inter = rank == 0 ? intercomm_of(first, rest) : intercomm_of(rest, first);
    MPI_Comm_free(&inter);
    MPI_Status status;
    MPI_Send(NULL, 0, MPI_INT, rank, 9, WORLD);
    MPI_Wait(&stray, &status);
    EXPECT_EQUAL(status.MPI_TAG, 9);
}

static void idup_returns_before_the_others_call_it(void)
{
    MPI_Comm copy;
    MPI_Request request;
    if (rank > 0) {
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Comm_idup(WORLD, &copy, &request);
    if (rank < size - 1) {
        MPI_Ssend(NULL, 0, MPI_INT, rank + 1, 0, WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_and_free(copy, in_order(size), in_order(size));
}

static void disconnecting_waits_for_transfers_that_were_freed(void)
{
    const int bytes = 1 << 22;
    char *out = allocate(bytes);
    char *in = allocate(bytes);
    fill_pattern(out, bytes, rank);
    MPI_Comm copy;
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &copy);
    MPI_Irecv(in, bytes, MPI_BYTE, (rank + 1) % size, 0, copy, &requests[0]);
    MPI_Isend(out, bytes, MPI_BYTE, (rank + size - 1) % size, 0, copy, &requests[1]);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Comm_disconnect(&copy);
    EXPECT(copy == MPI_COMM_NULL && has_pattern(in, bytes, (rank + 1) % size));
}

static MPI_Comm split_by(int type, const char *resource)
{
    MPI_Info info;
    MPI_Comm comm;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", resource);
    MPI_Comm_split_type(WORLD, rank == 1 ? MPI_UNDEFINED : type, -rank, info, &comm);
    MPI_Info_free(&info);
    return comm;
}

/* The one processor that this rank may run on, or -1. */
static int own_processor(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    return CPU_COUNT(&allowed) == 1 ? sched_getcpu() : -1;
}

static void hardware_splits_follow_the_binding(void)
{
    const int mine = own_processor();
    int processors[MOST_RANKS];
    MPI_Allgather(&mine, 1, MPI_INT, processors, 1, MPI_INT, WORLD);
    char names[MOST_RANKS][MPI_MAX_PROCESSOR_NAME] = {0};
    MPI_Get_processor_name(names[rank], &(int){0});
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names, sizeof *names, MPI_CHAR, WORLD);
    members host = {0};
    bool is_spread = false;
    members processor = {0};
    for (int i = size - 1; i >= 0; i--) {
        const bool is_near = i != 1 && strcmp(names[i], names[rank]) == 0;
        is_spread |= i != 1 && !is_near;
        if (is_near) {
            host.ranks[host.count++] = i;
        }
        if (is_near && mine >= 0 && processors[i] == mine) {
            processor.ranks[processor.count++] = i;
        }
    }
    expect_and_free(split_by(MPI_COMM_TYPE_SHARED, ""), host, host);
    expect_and_free(split_by(MPI_COMM_TYPE_HW_GUIDED, "mpi_shared_memory"), host, host);
    expect_and_free(split_by(MPI_COMM_TYPE_HW_GUIDED, "hwloc://PU"), processor, processor);
    expect_and_free(split_by(MPI_COMM_TYPE_RESOURCE_GUIDED, "pu"), processor, processor);
    EXPECT(split_by(MPI_COMM_TYPE_HW_GUIDED, "teapot") == MPI_COMM_NULL);

    MPI_Comm part = split_by(MPI_COMM_TYPE_HW_UNGUIDED, "");
    EXPECT(part != MPI_COMM_NULL || processor.count == 0 || processor.count == host.count ||
           rank == 1);
    if (part != MPI_COMM_NULL) {
        int count;
        MPI_Comm_size(part, &count);
        EXPECT(is_spread ? count == host.count : count < host.count && count >= processor.count);
        MPI_Comm_free(&part);
    }
    MPI_Info info;
    char value[8] = "";
    int found;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_get_string(info, "hwloc://PU", &(int){sizeof value}, value, &found);
    EXPECT(strcmp(value, mine >= 0 ? "true" : "false") == 0);
    MPI_Info_free(&info);
}

static void wrong_arguments_leave_no_rank_waiting(void)
{
    return_errors();
    MPI_Comm made;
    int count;
    EXPECT_ERROR(MPI_Intercomm_create(WORLD, size, WORLD, 0, 0, &made), MPI_ERR_RANK, "local_lead");
    EXPECT_ERROR(MPI_Intercomm_create(WORLD, 0, WORLD, size, 0, &made), MPI_ERR_RANK, "leader");
    EXPECT_ERROR(MPI_Intercomm_create(WORLD, 0, WORLD, 0, -5, &made), MPI_ERR_TAG,
                 rank == 0 ? "tag is -5" : "on rank 0 of the communicator: tag is -5");
    EXPECT_ERROR(MPI_Intercomm_create(WORLD, 0, WORLD, 0, 0, &made), MPI_ERR_COMM, "in common");
    EXPECT_ERROR(MPI_Intercomm_merge(WORLD, 0, &made), MPI_ERR_COMM, "no remote group");
    EXPECT_ERROR(MPI_Comm_remote_size(WORLD, &count), MPI_ERR_COMM, "MPI_COMM_WORLD");
    EXPECT_ERROR(MPI_Comm_split_type(WORLD, 3, 0, MPI_INFO_NULL, &made), MPI_ERR_ARG, "is 3");
    EXPECT_ERROR(MPI_Comm_disconnect(&(MPI_Comm){WORLD}), MPI_ERR_COMM, "predefined");
    MPI_Group group = group_of(in_order(size));
    EXPECT_ERROR(MPI_Comm_create(MPI_COMM_SELF, group, &made), MPI_ERR_GROUP, "not in");
    EXPECT_ERROR(MPI_Comm_create_group(MPI_COMM_SELF, group, 0, &made), MPI_ERR_GROUP, "not in");
    EXPECT_ERROR(MPI_Comm_create_group(WORLD, group, MPI_ANY_TAG, &made), MPI_ERR_TAG, "tag");
    if (rank == 0) {
        EXPECT_ERROR(MPI_Comm_create(WORLD, group, &made), MPI_ERR_GROUP, "same group");
    } else {
        MPI_Comm_create(WORLD, MPI_GROUP_EMPTY, &made);
    }
    EXPECT(made == MPI_COMM_NULL);
    MPI_Group_free(&group);
}

void run_cases(void)
{
    RUN(groups_become_communicators);
    RUN(intercommunicators_are_copied_split_and_merged);
    RUN(a_constructors_tag_meets_no_receive_of_the_program);
    RUN(idup_returns_before_the_others_call_it);
    RUN(disconnecting_waits_for_transfers_that_were_freed);
    RUN(hardware_splits_follow_the_binding);
    RUN(wrong_arguments_leave_no_rank_waiting);
}
