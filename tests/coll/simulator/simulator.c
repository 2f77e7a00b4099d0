#include "coll/simulator/machine.h"

#include "base/lock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

machine world;

const char *const collective_names[] = {
    "barrier",        "bcast",           "gather",   "gatherv",   "scatter", "scatterv",
    "allgather",      "allgatherv",      "alltoall", "alltoallv", "reduce",  "allreduce",
    "reduce-scatter", "reduce-scatterv", "scan",     "exscan",    NULL,
};
const char *const placement_names[] = {
    "one-host", "own-hosts", "block", "cyclic", "uneven", "random", NULL,
};
const char *const operation_names[] = {"ordered", "exact", "user", NULL};
const char *const slot_play_names[] = {"off", "on", "as-messages", NULL};
const char *const topology_names[] = {"amd-256", "amd-96", "intel-64", "intel-112", NULL};
const char *const binding_names[] = {"in-order", "by-socket", "shuffled", NULL};

const char *describe_fault(fault f)
{
    static const char *const descriptions[] = {
        [NO_FAULT] = "has no fault",
        [WRONG_RESULT] = "has the wrong result, or one combined in the wrong order",
        [INPUT_CHANGED] = "changed its input",
        [DEADLOCK] = "waits for ever",
        [BUFFER_IN_USE] = "touched a buffer that was in use",
        [LENGTHS_DIFFER] = "paired buffers of different lengths",
        [NO_SUCH_PEER] = "named a peer that is not in its team",
        [OUT_OF_BOUNDS] = "went outside its buffers",
        [VECTOR_CUT] = "gave a user's operation part of a short vector",
        [LEFT_EARLY] = "left a barrier without having heard from every rank",
        [PARTS_MISLISTED] = "listed parts that its verb cannot take",
        [PEER_ON_OTHER_HOST] = "listed a part for a rank on another host",
        [WROTE_TWICE] = "wrote two slots in one phase",
        [SLOT_TOO_LONG] = "wrote more in one round than a slot holds",
        [TOTALS_DIFFER] = "began a stage with another total than its writer's",
        [WRONG_PART] = "read a part that was not written for it",
        [SLOT_UNREAD] = "wrote a part that was never read",
    };
    return descriptions[f];
}

void *resize(void *memory, size_t count, size_t each)
{
    memory = reallocarray(memory, weft_max(count, 1), weft_max(each, 1));
    if (!memory) {
        fprintf(stderr, "There is no memory for %zu items of %zu bytes.\n", count, each);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *allocate(size_t count, size_t each)
{
    return memset(resize(NULL, count, each), 0, count * each);
}

void report(fault f, int rank)
{
    if (world.outcome.fault == NO_FAULT) {
        world.outcome.fault = f;
        world.outcome.faulty_rank = rank;
    }
}

static int host_of_rank(const void *unused, int rank)
{
    (void)unused;
    return world.host_of[rank];
}

outcome simulate(const trial *t)
{
    weft_lock(); /* A user's operation lets go of it. */
    weft_datatypes_start();
    world = (machine){.trial = t, .host_of = allocate(t->ranks, sizeof(int))};
    place_ranks();
    bind_ranks();
    void *storage = allocate(1, weft_host_map_bytes(t->ranks));
    weft_host_map_fill(storage, t->ranks, host_of_rank, NULL);
    const weft_host_map map = weft_host_map_in(storage);

    start_programs(t->ignore_hosts || map.hosts.count == 1 ? NULL : &map);
    prepare_data();
    play_programs();
    if (!t->without_data) {
        check_results();
    }
    stop_programs();
    free(storage);
    free(world.blocks);
    free(world.bounds);
    free(world.seats);
    free(world.host_of);
    weft_unlock();
    return world.outcome;
}
