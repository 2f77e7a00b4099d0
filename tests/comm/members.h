/* What the tests of communicators share: a naive model of a group, as a list of the world's ranks.
 */
#pragma once

#include "support/ranks.h"

#define WORLD MPI_COMM_WORLD

enum {
    MOST_RANKS = 16
};

typedef struct {
    int count;
    int ranks[MOST_RANKS];
} members;

static inline int place_in(members list, int world_rank)
{
    for (int i = 0; i < list.count; i++) {
        if (list.ranks[i] == world_rank) {
            return i;
        }
    }
    return MPI_UNDEFINED;
}

static inline members part_of(members list, int first, int count)
{
    members part = {0};
    for (; part.count < count; part.count++) {
        part.ranks[part.count] = list.ranks[first + part.count];
    }
    return part;
}

static inline members joined(members a, members b)
{
    for (int i = 0; i < b.count; i++) {
        a.ranks[a.count++] = b.ranks[i];
    }
    return a;
}

/* The numbers below `count`. */
static inline members in_order(int count)
{
    EXPECT(count <= MOST_RANKS);
    members list = {0};
    for (; list.count < count; list.count++) {
        list.ranks[list.count] = list.count;
    }
    return list;
}

/* The numbers below `count`, shuffled three times in four. */
static inline members in_any_order(int count, uint64_t *seed)
{
    members list = in_order(count);
    for (int i = random_between(seed, 0, 3) ? count - 1 : 0; i > 0; i--) {
        const int other = (int)random_between(seed, 0, i);
        const int moved = list.ranks[i];
        list.ranks[i] = list.ranks[other];
        list.ranks[other] = moved;
    }
    return list;
}

static inline MPI_Group group_of(members list)
{
    MPI_Group world;
    MPI_Group group;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, list.count, list.ranks, &group);
    MPI_Group_free(&world);
    return group;
}

/* Checks a group, and frees it. */
static inline void expect_group(MPI_Group group, members expected)
{
    int found[MOST_RANKS];
    EXPECT_EQUAL(group == MPI_GROUP_EMPTY, expected.count == 0);
    MPI_Group_size(group, found);
    EXPECT_EQUAL(found[0], expected.count);
    MPI_Group_rank(group, found);
    EXPECT_EQUAL(found[0], place_in(expected, rank));
    MPI_Group world;
    MPI_Comm_group(WORLD, &world);
    const members all = in_order(size);
    MPI_Group_translate_ranks(world, size, all.ranks, group, found);
    for (int i = 0; i < size; i++) {
        EXPECT_EQUAL(found[i], place_in(expected, i));
    }
    MPI_Group_free(&world);
    MPI_Group_free(&group);
}

/* Checks a communicator's groups, and that messages and collectives reach each of its peers. A rank
 * that is not in `own`, or has no peers, must have MPI_COMM_NULL. */
static inline void expect_comm(MPI_Comm comm, members own, members peers)
{
    EXPECT_EQUAL(comm == MPI_COMM_NULL, place_in(own, rank) == MPI_UNDEFINED || peers.count == 0);
    if (comm == MPI_COMM_NULL) {
        return;
    }
    MPI_Group group;
    MPI_Comm_group(comm, &group);
    expect_group(group, own);
    int inter;
    MPI_Comm_test_inter(comm, &inter);
    EXPECT_EQUAL(inter, place_in(peers, rank) == MPI_UNDEFINED);
    if (inter) {
        MPI_Comm_remote_group(comm, &group);
        expect_group(group, peers);
    }
    int found[MOST_RANKS];
    MPI_Request sends[MOST_RANKS];
    MPI_Allgather(&rank, 1, MPI_INT, found, 1, MPI_INT, comm);
    for (int i = 0; i < peers.count; i++) {
        EXPECT_EQUAL(found[i], peers.ranks[i]);
        MPI_Isend(&rank, 1, MPI_INT, i, 0, comm, &sends[i]);
    }
    for (int i = 0; i < peers.count; i++) {
        MPI_Recv(found, 1, MPI_INT, i, 0, comm, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(found[0], peers.ranks[i]);
    }
    MPI_Waitall(peers.count, sends, MPI_STATUSES_IGNORE);
}

static inline void expect_and_free(MPI_Comm comm, members own, members peers)
{
    expect_comm(comm, own, peers);
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_free(&comm);
    }
}

static inline void return_errors(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}
