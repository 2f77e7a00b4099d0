/* Joining two groups in an intercommunicator, and merging them. */
#include "comm/create.h"

#include "coll/coll.h"
#include "comm/draft.h"
#include "core/error.h"
#include "runtime/runtime.h"

#include <stdlib.h>

/* What each rank tells the others. */
typedef struct {
    weft_process process;
    uint32_t context;
    uint32_t local_context; /* when joining */
    int high;               /* when merging */
} member;

typedef struct {
    weft_comm *bridge;
    int rank;
    int tag;
    int refusal;
} remote_leader_way;

/* Makes a group of `count` members, from `first` on and wrapping round, who are `comm`'s peers. */
static int admit(const member *members, int count, int first, weft_comm *comm, weft_group **group)
{
    WEFT_TRY(weft_draft_contexts(comm, count));
    weft_process *processes = malloc(count * sizeof *processes);
    if (!processes) {
        return weft_fail_memory(count * sizeof *processes);
    }
    for (int rank = 0; rank < count; rank++) {
        const member *next = &members[((size_t)first + rank) % count];
        processes[rank] = next->process;
        comm->contexts[rank] = next->context;
    }
    const int error = weft_group_of_processes(processes, count, group);
    free(processes);
    return error;
}

/* The leader swaps with the other leader, and tells its group what it got, or that it has failed.
 */
static int relay(weft_comm *old, int leader, remote_leader_way way, const void *out,
                 size_t out_bytes, void *in, size_t in_bytes)
{
    int error = way.refusal;
    if (old->rank == leader && !error) {
        error = weft_swap(way.bridge, way.tag, out, out_bytes, way.rank, in, in_bytes, way.rank);
    }
    int error_class = weft_error_class(error);
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, old));
    weft_bcast(&plan, weft_bytes(&error_class, sizeof error_class), leader);
    weft_plan_wait(&plan);
    if (error_class == MPI_SUCCESS) {
        weft_bcast(&plan, weft_bytes(in, in_bytes), leader);
    }
    WEFT_TRY(weft_plan_finish(&plan));
    if (error || error_class == MPI_SUCCESS) {
        return error;
    }
    return weft_fail(error_class,
                     "the call has failed on the local leader, rank %d. See that rank's error.",
                     leader);
}

static int meet_remote_group(weft_comm *old, int leader, remote_leader_way way, const member *own,
                             weft_comm *comm)
{
    int count = 0;
    WEFT_TRY(relay(old, leader, way, &old->size, sizeof old->size, &count, sizeof count));
    member *remote = calloc(weft_max(count, 1), sizeof *remote);
    if (!remote) {
        return weft_fail_memory(count * sizeof *remote);
    }
    int error = relay(old, leader, way, own, old->size * sizeof *own, remote, count * sizeof *own);
    if (!error) {
        error = admit(remote, count, 0, comm, &comm->peers);
    }
    free(remote);
    return error;
}

static int join(weft_comm *old, int leader, remote_leader_way way, const member *own,
                weft_comm *comm)
{
    WEFT_TRY(meet_remote_group(old, leader, way, own, comm));
    const int shared = weft_group_overlap(old->group, comm->peers);
    if (shared > 0) {
        return weft_fail(MPI_ERR_COMM,
                         "the two groups have %d processes in common. Join groups that have none.",
                         shared);
    }
    WEFT_TRY(weft_draft_contexts(comm->local, old->size));
    for (int rank = 0; rank < old->size; rank++) {
        comm->local->contexts[rank] = own[rank].local_context;
    }
    comm->group = weft_group_retain(old->group);
    comm->peers->session = old->group->session;
    return MPI_SUCCESS;
}

int weft_intercomm_create(weft_comm *old, int leader, weft_comm *bridge, int remote_leader, int tag,
                          int refusal, weft_comm **made)
{
    weft_comm *comm;
    WEFT_TRY(weft_draft_begin(old, true, &comm));
    const member mine = {weft_this_process(), comm->context, comm->local->context, false};
    void *own;
    int error = weft_gather_from_all(old, &mine, sizeof mine, &own);
    if (!error) {
        const remote_leader_way way = {bridge, remote_leader, tag, refusal};
        error = join(old, leader, way, own, comm);
    }
    free(own);
    return weft_draft_deliver(comm, error, made);
}

/* If both groups ask for the same end, the one whose rank 0 is the lower process comes first. */
static bool comes_first(const member *own, const member *remote)
{
    return own->high != remote->high ? remote->high
                                     : weft_process_order(own->process, remote->process) < 0;
}

int weft_intercomm_merge(weft_comm *old, bool high, weft_comm **made)
{
    weft_comm *comm;
    WEFT_TRY(weft_draft_begin(old, false, &comm));
    const member mine = {weft_this_process(), comm->context, .high = high};
    void *all;
    int error = weft_gather_from_all(old, &mine, sizeof mine, &all);
    if (!error) {
        const member *members = all;
        const int first = comes_first(members, members + old->size) ? 0 : old->size;
        error = admit(members, old->size + old->peers->size, first, comm, &comm->group);
    }
    if (!error) {
        comm->group->session = old->group->session;
    }
    free(all);
    return weft_draft_deliver(comm, error, made);
}
