/* Communicators whose members each know the group, and so lack only each other's contexts.
 *
 * They nearly always choose the same (object/communicator.h). So they first find the range of their
 * choices, which takes a few bytes, and gather the choices only if those differ. */
#include "comm/create.h"

#include "base/error.h"
#include "base/random.h"
#include "coll/coll.h"
#include "comm/construct.h"
#include "runtime/runtime.h"

/* The maximum of several ranges, word by word, is the range that covers them all. */
typedef struct {
    int64_t highest;
    int64_t lowest_negated;
} range;

static range range_of(int64_t value)
{
    return (range){value, -value};
}

static bool is_one_value(range values)
{
    return values.highest == -values.lowest_negated;
}

static int rank_in(const weft_comm *old, const weft_group *group, int64_t place)
{
    return weft_group_rank_of(old->group, weft_group_member(group, (int)(place % group->size)));
}

static int gather_contexts(weft_comm *old, weft_comm *comm)
{
    void *all;
    int error = weft_gather_from_all(old, &comm->context, sizeof comm->context, &all);
    if (!error && comm->group) {
        error = WEFT_ALLOCATE(comm->contexts, comm->group->size);
        for (int rank = 0; !error && rank < comm->group->size; rank++) {
            comm->contexts[rank] = ((const uint32_t *)all)[rank_in(old, comm->group, rank)];
        }
    }
    free(all);
    return error;
}

static int learn_contexts(weft_comm *old, int size, weft_comm *comm)
{
    union {
        struct {
            range contexts;
            range sizes;
        };
        int64_t words[4];
    } vote = {.contexts = range_of(comm->context), .sizes = range_of(size)};
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, old));
    weft_allreduce_numbers(&plan, MPI_MAX, vote.words, weft_length_of(vote.words));
    WEFT_TRY(weft_plan_finish(&plan));
    if (!is_one_value(vote.sizes)) {
        return weft_fail(MPI_ERR_NOT_SAME,
                         "the ranks of %s ask for communicators of %d to %d ranks. Make the same "
                         "call, with the same topology, on every rank.",
                         weft_comm_name(old), (int)-vote.sizes.lowest_negated,
                         (int)vote.sizes.highest);
    }
    return is_one_value(vote.contexts) ? MPI_SUCCESS : gather_contexts(old, comm);
}

int weft_comm_of_group(weft_comm *old, weft_group *group, weft_comm **made)
{
    weft_comm *comm;
    WEFT_TRY(weft_construct_begin(old, weft_construct_seed(old), false, &comm));
    if (weft_group_rank_of(group, weft_this_process()) != MPI_UNDEFINED) {
        comm->group = weft_group_retain(group);
    }
    return weft_construct_finish(comm, learn_contexts(old, group->size, comm), made);
}

int weft_comm_of_first(weft_comm *old, int ranks, weft_comm **made)
{
    weft_group *group;
    WEFT_TRY(weft_group_of_first(old->group, ranks, &group));
    const int error = weft_comm_of_group(old, group, made);
    weft_group_release(group);
    return error;
}

/* The members of a group, who talk on `old` without its other ranks. The collectives of src/coll
 * cannot serve, since the members have no communicator of their own yet, and threads tell their
 * calls apart by the key alone. */
typedef struct {
    weft_comm *old;
    const weft_group *group;
    int place; /* of this member */
    weft_swap_key key;
} subgroup;

/* Sends to the member that is `distance` places before this one, and receives from that as far
 * after it. */
static int shift(const subgroup *among, int64_t distance, const void *out, void *in, size_t bytes)
{
    const int to = rank_in(among->old, among->group, among->place - distance + among->group->size);
    const int from = rank_in(among->old, among->group, among->place + distance);
    return weft_swap(among->old, among->key, out, bytes, to, in, bytes, from);
}

/* By dissemination, since a value that is counted twice does no harm. */
static int widen_among(const subgroup *among, range *values)
{
    for (int64_t distance = 1; distance < among->group->size; distance *= 2) {
        range theirs;
        WEFT_TRY(shift(among, distance, values, &theirs, sizeof theirs));
        values->highest = theirs.highest > values->highest ? theirs.highest : values->highest;
        if (theirs.lowest_negated > values->lowest_negated) {
            values->lowest_negated = theirs.lowest_negated;
        }
    }
    return MPI_SUCCESS;
}

/* Bruck's allgather: `known` begins with this member's context, and doubles with those of the
 * members after it. */
static int gather_contexts_among(const subgroup *among, weft_comm *comm)
{
    const int64_t size = among->group->size;
    WEFT_TRY(WEFT_ALLOCATE(comm->contexts, size));
    uint32_t *known;
    WEFT_TRY(WEFT_ALLOCATE(known, size));
    known[0] = comm->context;
    int error = MPI_SUCCESS;
    for (int64_t count = 1; count < size && !error; count *= 2) {
        error = shift(among, count, known, known + count,
                      weft_min(count, size - count) * sizeof *known);
    }
    for (int64_t index = 0; index < size; index++) {
        comm->contexts[(among->place + index) % size] = known[index];
    }
    free(known);
    return error;
}

static int learn_contexts_among(const subgroup *among, weft_comm *comm)
{
    range contexts = range_of(comm->context);
    WEFT_TRY(widen_among(among, &contexts));
    return is_one_value(contexts) ? MPI_SUCCESS : gather_contexts_among(among, comm);
}

/* The members have no count of calls in common, so the first one draws their seed and nonce. */
int weft_comm_create_group(weft_comm *old, weft_group *group, weft_swap_key key, weft_comm **made)
{
    WEFT_TRY(weft_check_subgroup(group, old));
    const subgroup among = {old, group, weft_group_rank_of(group, weft_this_process()), key};
    if (among.place == MPI_UNDEFINED) {
        *made = NULL;
        return MPI_SUCCESS;
    }
    range drawn = range_of(among.place == 0 ? (int64_t)(weft_random() >> 1) : 0);
    WEFT_TRY(widen_among(&among, &drawn));
    weft_comm *comm;
    WEFT_TRY(weft_construct_begin(old, drawn.highest, false, &comm));
    comm->nonce = old->nonce ? drawn.highest : 0;
    comm->group = weft_group_retain(group);
    return weft_construct_finish(comm, learn_contexts_among(&among, comm), made);
}
