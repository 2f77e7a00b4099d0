#include "coll/shared.h"

#include "coll/algorithms.h"
#include "coll/choices.h"
#include "coll/slots.h"

enum {
    KiB = 1024,
    SEGMENTS_A_ROUND = 4,
    SHORTEST_CHUNK = 8 * KiB,
    LONGEST_IN_SHORT_CHUNKS = 32 * KiB * KiB,

    /* Up to here a reduction is not divided by share. */
    LONGEST_UNDIVIDED_REDUCE = 512,
    LONGEST_UNDIVIDED_ALLREDUCE = 8 * KiB, /* of a group's operands together */
    LONGEST_UNDIVIDED_FOR_A_PAIR = 128 * KiB,

    LONGEST_DOUBLED_ALLGATHER = 64 * KiB,

    /* Beyond this an alltoall has left the caches, where a single copy is the quicker. */
    LONGEST_ALLTOALL = 4 * KiB * KiB,
    MOST_RANKS_IN_ROUNDS = 32, /* With more, a round has too little for each. */
};

/* A rank that deals with each of many others pays a cache miss for each. Among ranks with a core
 * each, blocks this short are better passed on by messages. The limits are the simulator's. */
typedef struct {
    int ranks;
    size_t block;
} many_short_blocks;

static const many_short_blocks for_gather = {.ranks = 17, .block = KiB};
static const many_short_blocks for_scatter = {.ranks = 97, .block = 63};
static const many_short_blocks for_alltoall = {.ranks = 64, .block = 16};

static bool has(const weft_plan *plan, size_t block, many_short_blocks limits)
{
    return !plan->crowded && plan->size >= limits.ranks && block <= limits.block;
}

bool weft_gathers_in_slots(const weft_plan *plan, size_t block)
{
    return weft_uses_slots(plan) && !has(plan, block, for_gather);
}

bool weft_scatters_in_slots(const weft_plan *plan, size_t block)
{
    return weft_uses_slots(plan) && !has(plan, block, for_scatter);
}

static bool is_one_group(const weft_plan *plan)
{
    return plan->size <= weft_most_in_one_group(plan->crowded);
}

static size_t round_length(void)
{
    return weft_min(SEGMENTS_A_ROUND * weft_settings.segment, WEFT_LONGEST_ROUND);
}

size_t weft_round_for(weft_buffer data)
{
    return data.bytes <= round_length() ? data.bytes : weft_whole_elements(round_length(), data);
}

static size_t chunk_for(const weft_plan *plan, size_t bytes)
{
    /* The ranks have not asked whether it is on a device, where each chunk would be a slow copy. */
    if (plan->gpus && !plan->kinds && bytes <= WEFT_LONGEST_ROUND) {
        return bytes;
    }
    /* Short chunks let readers begin early. That gains nothing where they must wait for a core, or
     * where the data is so long that a recorded plan would only grow by it. */
    if (plan->crowded || bytes > LONGEST_IN_SHORT_CHUNKS) {
        return round_length() / 2;
    }
    const size_t quarter = weft_round_up(weft_max(bytes / 4, SHORTEST_CHUNK), WEFT_CACHE_LINE);
    return weft_min(quarter, (round_length() + 7) / 8);
}

WEFT_FLATTEN void weft_bcast_in_slots(weft_plan *plan, weft_buffer data, int root)
{
    WEFT_CHOOSE(bcast_shared, plan, data, root, chunk_for(plan, data.bytes));
}

WEFT_FLATTEN void weft_allgather_in_slots(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    if (!plan->crowded && !is_one_group(plan) && !all.list &&
        all.whole.bytes <= LONGEST_DOUBLED_ALLGATHER) {
        WEFT_CHOOSE(allgather_shared_doubling, plan, mine, all);
    } else {
        WEFT_CHOOSE(allgather_shared, plan, mine, all, weft_longest_block(all, plan->size),
                    round_length() / 2);
    }
}

WEFT_FLATTEN bool weft_try_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming)
{
    const size_t block = outgoing.bytes / plan->size;
    if (weft_same_place(&outgoing, &incoming) || outgoing.bytes > LONGEST_ALLTOALL ||
        has(plan, block, for_alltoall) ||
        (outgoing.bytes > round_length() && plan->size > MOST_RANKS_IN_ROUNDS)) {
        return false;
    }
    WEFT_CHOOSE(alltoall_shared, plan, weft_equal_blocks(outgoing, block),
                weft_equal_blocks(incoming, block), block,
                weft_max(round_length() / plan->size, 1));
    return true;
}

/* Where ranks wait for cores, dividing the work of one round only adds to it. */
WEFT_FLATTEN void weft_reduce_in_slots(weft_plan *plan, weft_buffer data, weft_buffer result,
                                       int root)
{
    const weft_hierarchy *hierarchy = weft_plan_hierarchy(plan);
    if (hierarchy && data.bytes <= (plan->crowded ? round_length() : LONGEST_UNDIVIDED_REDUCE)) {
        WEFT_CHOOSE(reduce_shared, plan, &hierarchy->levels, data, result, root);
    } else if (hierarchy) {
        WEFT_CHOOSE(reduce_halving, plan, &hierarchy->levels, data, result, root,
                    weft_round_for(data));
    }
}

static bool is_undivided(const weft_plan *plan, size_t bytes)
{
    if (plan->size == 2) {
        return bytes <= LONGEST_UNDIVIDED_FOR_A_PAIR;
    }
    const int group = (int)weft_min(plan->size, weft_most_in_one_group(plan->crowded));
    return group <= weft_most_in_one_exchange(plan->crowded) &&
           bytes * group <= LONGEST_UNDIVIDED_ALLREDUCE;
}

WEFT_FLATTEN void weft_allreduce_in_slots(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (is_undivided(plan, data.bytes)) {
        WEFT_CHOOSE(allreduce_shared, plan, data, result);
        return;
    }
    const weft_hierarchy *hierarchy = weft_plan_hierarchy(plan);
    if (hierarchy) {
        WEFT_CHOOSE(allreduce_halving, plan, &hierarchy->levels, hierarchy->levels.count, data,
                    result, weft_round_for(data));
    }
}

WEFT_FLATTEN bool weft_try_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result)
{
    const size_t bytes = data.whole.bytes;
    if (is_one_group(plan)) {
        WEFT_CHOOSE(reduce_scatter_shared, plan, data, result,
                    bytes <= round_length()
                        ? bytes
                        : weft_whole_elements(round_length() / plan->size, data.whole));
        return true;
    }
    if (is_undivided(plan, bytes)) {
        return false; /* An allreduce takes fewer steps. */
    }
    const weft_hierarchy *hierarchy = weft_plan_hierarchy(plan);
    if (hierarchy) {
        WEFT_CHOOSE(reduce_scatter_halving, plan, &hierarchy->levels, data, result,
                    weft_round_for(data.whole));
    }
    return true;
}
