#include "comm/create.h"

#include "coll/coll.h"
#include "core/error.h"

#include <stdlib.h>

/* What each rank tells the others in a split. */
typedef struct {
    int color;
    int key;
    int rank;
    uint32_t context;
} application;

/* Gathers `bytes` from each rank into a new array. */
static int gather(weft_comm *comm, const void *mine, size_t bytes, void **all)
{
    *all = calloc(comm->size, bytes);
    if (!*all) {
        return weft_fail_memory(comm->size * bytes);
    }
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    weft_allgather(&plan, weft_bytes(mine, bytes), weft_bytes(*all, comm->size * bytes));
    return weft_plan_finish(&plan);
}

/* Members that have made and freed the same objects choose the same context, and need no list. */
static void drop_equal_contexts(weft_comm *comm)
{
    for (int rank = 0; rank < comm->size; rank++) {
        if (comm->contexts[rank] != comm->context) {
            return;
        }
    }
    free(comm->contexts);
    comm->contexts = NULL;
}

/* Hands over a communicator that has been filled in, or frees one that failed or has no members. */
static int deliver(const weft_comm *old, weft_comm *comm, int error, weft_comm **made)
{
    if (error || comm->size == 0) {
        weft_comm_release(comm);
        *made = NULL;
        return error;
    }
    comm->peers = comm->group;
    drop_equal_contexts(comm);
    comm->errhandler = weft_errhandler_retain(old->errhandler);
    *made = comm;
    return MPI_SUCCESS;
}

int weft_comm_dup(weft_comm *old, weft_comm **made)
{
    weft_comm *comm;
    WEFT_TRY(weft_comm_new(&comm));
    comm->rank = old->rank;
    comm->size = old->size;
    comm->group = old->group;
    comm->group->references++;

    void *contexts;
    const int error = gather(old, &comm->context, sizeof comm->context, &contexts);
    comm->contexts = contexts;
    return deliver(old, comm, error, made);
}

static int by_key_then_rank(const void *left, const void *right)
{
    const application *a = left;
    const application *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

static int admit(const weft_comm *old, application *all, int color, weft_comm *comm)
{
    for (int rank = 0; rank < old->size; rank++) {
        if (all[rank].color == color) {
            all[comm->size++] = all[rank];
        }
    }
    qsort(all, comm->size, sizeof *all, by_key_then_rank);

    int *ranks = malloc(comm->size * sizeof *ranks);
    comm->contexts = malloc(comm->size * sizeof *comm->contexts);
    if (!ranks || !comm->contexts) {
        free(ranks);
        return weft_fail_memory(comm->size * sizeof *ranks);
    }
    for (int rank = 0; rank < comm->size; rank++) {
        ranks[rank] = all[rank].rank;
        comm->contexts[rank] = all[rank].context;
        comm->rank = all[rank].rank == old->rank ? rank : comm->rank;
    }
    const int error = weft_group_of_ranks(old->group, ranks, comm->size, &comm->group);
    free(ranks);
    return error;
}

int weft_comm_split(weft_comm *old, int color, int key, weft_comm **made)
{
    weft_comm *comm;
    WEFT_TRY(weft_comm_new(&comm));
    const application mine = {color, key, old->rank, comm->context};
    void *all;
    int error = gather(old, &mine, sizeof mine, &all);
    if (!error && color != MPI_UNDEFINED) {
        error = admit(old, all, color, comm);
    }
    free(all);
    return deliver(old, comm, error, made);
}
