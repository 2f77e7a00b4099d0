/* Communicators whose members learn who they are from each other. */
#include "comm/create.h"

#include "base/error.h"
#include "coll/coll.h"
#include "comm/construct.h"
#include "comm/exchange.h"
#include "runtime/runtime.h"

#include <stdlib.h>

/* What each rank tells the others in a split. */
typedef struct {
    int64_t color;
    int key;
    int rank;
    uint32_t context;
    uint32_t own_context; /* for its own group: in an intercommunicator, that of `local` */
} candidate;

static int by_key_then_rank(const void *left, const void *right)
{
    const candidate *a = left;
    const candidate *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* Moves those of one color to the front, in their new order, and counts them. */
static int select_color(candidate *all, int size, int64_t color)
{
    int count = 0;
    for (int rank = 0; rank < size; rank++) {
        if (all[rank].color == color) {
            all[count++] = all[rank];
        }
    }
    qsort(all, count, sizeof *all, by_key_then_rank);
    return count;
}

/* Makes the group of the `chosen` ranks of `from`, and gives `comm` their contexts. */
static int admit(weft_group *from, const candidate *chosen, int count, weft_comm *comm,
                 weft_group **group)
{
    WEFT_TRY(WEFT_ALLOCATE(comm->contexts, count));
    int *ranks;
    WEFT_TRY(WEFT_ALLOCATE(ranks, count));
    bool same = count == from->size;
    for (int rank = 0; rank < count; rank++) {
        ranks[rank] = chosen[rank].rank;
        same &= ranks[rank] == rank;
        comm->contexts[rank] = comm->local ? chosen[rank].context : chosen[rank].own_context;
    }
    *group = same ? weft_group_retain(from) : NULL;
    const int error = same ? MPI_SUCCESS : weft_group_of_ranks(from, ranks, count, group);
    free(ranks);
    return error;
}

/* `all` has so many of the own group, and then any remote group. */
static int admit_color(const weft_comm *old, candidate *all, int own, int64_t color,
                       weft_comm *comm)
{
    if (old->local) {
        candidate *remote = all + own;
        const int count = select_color(remote, old->peers->size, color);
        if (count == 0) {
            return MPI_SUCCESS;
        }
        WEFT_TRY(admit(old->peers, remote, count, comm, &comm->peers));
    }
    const int count = select_color(all, own, color);
    if (count == 0) {
        return MPI_SUCCESS;
    }
    return admit(old->group, all, count, comm->local ? comm->local : comm, &comm->group);
}

static int split(weft_comm *old, int64_t color, int key, bool within_hosts, weft_comm **made)
{
    weft_comm *comm;
    WEFT_TRY(weft_construct_begin(old, weft_construct_seed(old), old->local != NULL, &comm));
    const weft_comm *own = comm->local ? comm->local : comm;
    const candidate mine = {color, key, old->rank, comm->context, own->context};
    void *all;
    int count = old->size;
    int error = within_hosts ? weft_gather_from_host(old, &mine, sizeof mine, &all, &count)
                             : weft_gather_from_all(old, &mine, sizeof mine, &all);
    if (!error && color != MPI_UNDEFINED) {
        error = admit_color(old, all, count, color, comm);
    }
    free(all);
    return weft_construct_finish(comm, error, made);
}

int weft_comm_split(weft_comm *old, int64_t color, int key, weft_comm **made)
{
    return split(old, color, key, false, made);
}

int weft_comm_split_locally(weft_comm *old, int64_t color, bool is_local, int key, weft_comm **made)
{
    if (old->local) {
        return split(old, color, key, false, made);
    }
    int64_t reaches_further = !is_local;
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, old));
    if (plan.map) {
        weft_allreduce_numbers(&plan, MPI_MAX, &reaches_further, 1);
    }
    WEFT_TRY(weft_plan_finish(&plan));
    return split(old, color, key, !reaches_further, made);
}

/* The ranks of an intracommunicator may pass disjoint groups, which their first members tell apart.
 * A rank whose group is wrong still takes part, so that the others do not wait for it. */
int weft_comm_create(weft_comm *old, weft_group *group, weft_comm **made)
{
    const int refusal = weft_check_subgroup(group, old);
    const int rank = refusal ? MPI_UNDEFINED : weft_group_rank_of(group, weft_this_process());
    int color = MPI_UNDEFINED;
    if (rank != MPI_UNDEFINED) {
        color = old->local ? 0 : weft_group_rank_of(old->group, weft_group_member(group, 0));
    }
    WEFT_TRY(weft_comm_split(old, color, rank, made));
    if (*made && weft_group_compare((*made)->group, group) != MPI_IDENT) {
        weft_comm_release(*made);
        *made = NULL;
        return weft_fail(MPI_ERR_GROUP, "the members of the group have not all passed it. Pass the "
                                        "same group, in the same order, on each of them.");
    }
    return refusal;
}
