#include "coll/shared.h"

#include "coll/algorithms.h"
#include "coll/choices.h"
#include "coll/coll.h"
#include "coll/slots.h"

enum {
    KiB = 1024,
    SEGMENTS_A_ROUND = 4,
    LONGEST_IN_MESSAGES_FOR_A_PAIR = 4 * KiB,

    /* Up to here one rank reduces for its whole group. */
    LONGEST_UNDIVIDED_REDUCE = 4 * KiB,
    LONGEST_UNDIVIDED_ALLREDUCE = 8 * KiB, /* of the group's operands together */
    LONGEST_UNDIVIDED_FOR_A_PAIR = 128 * KiB,

    /* Beyond this an alltoall has left the caches, where a single copy is the quicker. */
    LONGEST_ALLTOALL = 4 * KiB * KiB,

    /* With more ranks, a round would have too little for each. */
    MOST_RANKS_IN_ROUNDS = 64,
    SHORTEST_SCATTERED_BLOCK = 256, /* among ranks that form several groups */
};

static size_t round_length(void)
{
    return weft_min(SEGMENTS_A_ROUND * weft_settings.segment, WEFT_LONGEST_ROUND);
}

static size_t whole_elements(size_t bytes, weft_buffer data)
{
    return weft_max(bytes / data.type->size, 1) * data.type->size;
}

size_t weft_round_for(weft_buffer data)
{
    return data.bytes <= round_length() ? data.bytes : whole_elements(round_length(), data);
}

/* `bytes` is what this rank has for each of the others, as they have for it. */
static bool exchanges_in_slots(const weft_plan *plan, size_t bytes)
{
    return (plan->size > 2 || bytes > LONGEST_IN_MESSAGES_FOR_A_PAIR) && weft_may_use_slots(plan) &&
           !plan->map;
}

/* Short chunks let readers begin early. Where they must wait for a core, that gains nothing. */
void weft_bcast_in_slots(weft_plan *plan, weft_buffer data, int root)
{
    const size_t chunk = weft_max(round_length() / (plan->crowded ? 2 : 8), 1);
    WEFT_CHOOSE(bcast_shared, plan, data, root, chunk);
}

bool weft_try_allgather(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    const size_t longest = all.list || all.bounds ? weft_longest_block(all, plan->size) : all.unit;
    if (!exchanges_in_slots(plan, longest)) {
        return false;
    }
    WEFT_CHOOSE(allgather_shared, plan, mine, all, longest, round_length() / 2);
    return true;
}

bool weft_try_alltoall(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming)
{
    const size_t block = outgoing.unit;
    const size_t bytes = outgoing.whole.bytes;
    if (!exchanges_in_slots(plan, block) || bytes > LONGEST_ALLTOALL ||
        (bytes > round_length() && plan->size > MOST_RANKS_IN_ROUNDS)) {
        return false;
    }
    WEFT_CHOOSE(alltoall_shared, plan, outgoing, incoming, block,
                weft_max(round_length() / plan->size, 1));
    return true;
}

/* Where ranks wait for cores, dividing the work of one round only adds to it. */
bool weft_try_reduce(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    if (!weft_uses_slots(plan) || !weft_reduces_in_slots(plan, data)) {
        return false;
    }
    if (data.bytes <= (plan->crowded ? WEFT_LONGEST_ROUND : LONGEST_UNDIVIDED_REDUCE)) {
        WEFT_CHOOSE(reduce_shared, plan, data, result, root, weft_round_for(data));
        return true;
    }
    const weft_hierarchy *hierarchy = weft_plan_hierarchy(plan);
    if (hierarchy) {
        WEFT_CHOOSE(reduce_halving, plan, &hierarchy->levels, data, result, root,
                    weft_round_for(data));
    }
    return true;
}

static bool is_undivided(const weft_plan *plan, size_t bytes)
{
    if (plan->size == 2) {
        return bytes <= LONGEST_UNDIVIDED_FOR_A_PAIR;
    }
    const size_t group = weft_min(plan->size, weft_most_in_one_group(plan->crowded));
    return (int)group <= weft_most_in_one_exchange(plan->crowded) &&
           bytes * group <= LONGEST_UNDIVIDED_ALLREDUCE;
}

bool weft_try_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (!exchanges_in_slots(plan, data.bytes) || !weft_reduces_in_slots(plan, data)) {
        return false;
    }
    if (is_undivided(plan, data.bytes)) {
        WEFT_CHOOSE(allreduce_shared, plan, data, result);
        return true;
    }
    const weft_hierarchy *hierarchy = weft_plan_hierarchy(plan);
    if (hierarchy) {
        WEFT_CHOOSE(allreduce_halving, plan, &hierarchy->levels, hierarchy->levels.count, data,
                    result, weft_round_for(data));
    }
    return true;
}

bool weft_try_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result)
{
    const size_t bytes = data.whole.bytes;
    const bool is_one_round = bytes <= round_length();
    if (!exchanges_in_slots(plan, bytes / 2) || !weft_reduces_in_slots(plan, data.whole) ||
        (!is_one_round && plan->size > MOST_RANKS_IN_ROUNDS) ||
        (plan->size > weft_most_in_one_group(plan->crowded) &&
         bytes < (size_t)SHORTEST_SCATTERED_BLOCK * plan->size)) {
        return false;
    }
    WEFT_CHOOSE(reduce_scatter_shared, plan, data, result,
                is_one_round ? bytes : whole_elements(round_length() / plan->size, data.whole));
    return true;
}
