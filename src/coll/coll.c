/* Chooses algorithms, only from values that every rank knows to be equal: the number of ranks, and
 * packed bytes. Ranks may describe the same data with different types and counts. */
#include "coll/coll.h"

#include "coll/algorithms.h"
#include "core/settings.h"

enum {
    WHOLE_VECTOR = 4096
}; /* up to here, a user's operation is never given a part */

/* Data is long if it has at least `least` bytes and `each` bytes a rank, or if there are no more
 * than `always_up_to` ranks. It is short if there are no more than `never_up_to`. */
typedef struct {
    size_t least;
    size_t each;
    int always_up_to;
    int never_up_to;
} rule;

static const rule bcast_rule = {.least = 256 * 1024, .each = 16 * 1024, .never_up_to = 2};
static const rule allgather_rule = {.each = 64 * 1024};
static const rule alltoall_rule = {.each = 256, .always_up_to = 16};
static const rule reduce_rule = {.least = 256 * 1024, .each = 16 * 1024, .never_up_to = 4};
static const rule allreduce_rule = {.least = 16 * 1024, .each = 2048};
static const rule reduce_scatter_rule = {.each = 256};

static inline bool is_long(const weft_plan *plan, size_t bytes, rule r)
{
    if (weft_unlikely(weft_settings.collectives != WEFT_COLLECTIVES_AUTO)) {
        return weft_settings.collectives == WEFT_COLLECTIVES_LONG;
    }
    return plan->size <= r.always_up_to ||
           (plan->size > r.never_up_to && bytes >= r.least && bytes >= r.each * plan->size);
}

/* When ranks take turns on the cores, each step costs a turn for every rank. */
static bool prefers_star(const weft_plan *plan, size_t bytes)
{
    return plan->crowded && plan->size > 2 && bytes <= WHOLE_VECTOR &&
           weft_settings.collectives == WEFT_COLLECTIVES_AUTO;
}

static bool may_cut(const weft_plan *plan, weft_buffer data)
{
    return plan->reduction.kernel || data.bytes > WHOLE_VECTOR;
}

static size_t segment_for(const weft_plan *plan, weft_buffer data)
{
    const size_t element = data.type->size;
    if (!may_cut(plan, data) || data.bytes <= weft_settings.segment) {
        return data.bytes;
    }
    return weft_max(weft_settings.segment / element, 1) * element;
}

/* Finishes a collective that needs no message. */
static inline bool is_local(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (plan->size == 1) {
        weft_plan_copy(plan, result, data);
    }
    return plan->size == 1 || data.bytes == 0;
}

void weft_barrier(weft_plan *plan)
{
    if (prefers_star(plan, 0)) {
        weft_barrier_star(plan);
    } else {
        weft_barrier_dissemination(plan);
    }
}

void weft_bcast(weft_plan *plan, weft_buffer data, int root)
{
    if (is_local(plan, data, data)) {
        return;
    }
    if (is_long(plan, data.bytes, bcast_rule)) {
        weft_bcast_ring(plan, data, root);
    } else {
        weft_bcast_binomial(plan, data, root);
    }
}

void weft_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all)
{
    if (is_local(plan, mine, all)) {
        return;
    }
    const weft_blocks blocks = weft_equal_blocks(all, mine.bytes);
    if (is_long(plan, all.bytes, allgather_rule)) {
        weft_allgather_ring(plan, mine, blocks);
    } else {
        weft_allgather_doubling(plan, mine, blocks);
    }
}

void weft_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming)
{
    if (is_local(plan, outgoing, incoming)) {
        return;
    }
    const size_t block = outgoing.bytes / plan->size;
    const weft_blocks out = weft_equal_blocks(outgoing, block);
    const weft_blocks in = weft_equal_blocks(incoming, block);
    if (is_long(plan, outgoing.bytes, alltoall_rule)) {
        weft_alltoall_pairwise(plan, out, in);
    } else {
        weft_alltoall_bruck(plan, out, in);
    }
}

void weft_reduce(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    if (is_local(plan, data, result)) {
        return;
    }
    if (is_long(plan, data.bytes, reduce_rule) && may_cut(plan, data)) {
        weft_reduce_ring(plan, data, result, root, segment_for(plan, data));
    } else {
        weft_reduce_binomial(plan, data, result, root, segment_for(plan, data));
    }
}

void weft_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (is_local(plan, data, result)) {
        return;
    }
    if (is_long(plan, data.bytes, allreduce_rule) && may_cut(plan, data)) {
        weft_allreduce_ring(plan, data, result, segment_for(plan, data));
    } else if (prefers_star(plan, data.bytes)) {
        weft_allreduce_star(plan, data, result);
    } else {
        weft_allreduce_doubling(plan, data, result);
    }
}

void weft_reduce_scatter_block(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (is_local(plan, data, result)) {
        return;
    }
    const weft_blocks blocks = weft_equal_blocks(data, result.bytes);
    weft_buffer mine = result;
    if (is_long(plan, data.bytes, reduce_scatter_rule) && may_cut(plan, data)) {
        /* In place, the first block is still to be sent, so the result waits in our own. */
        mine = weft_same_place(&data, &result) ? weft_block(blocks, plan->rank) : result;
        weft_reduce_scatter_ring(plan, blocks, mine, segment_for(plan, data));
    } else {
        const weft_buffer all = weft_plan_scratch(plan, data);
        weft_allreduce_doubling(plan, data, all);
        mine = weft_block(weft_equal_blocks(all, result.bytes), plan->rank);
    }
    weft_plan_copy(plan, result, mine);
}
