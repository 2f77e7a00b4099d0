#include "coll/shared.h"

#include "coll/algorithms.h"
#include "coll/choices.h"
#include "coll/coll.h"
#include "coll/slots.h"

#include <stdlib.h>
#define KNOB(name, value)                                      \
    ({                                                         \
        static long k = -1;                                    \
        if (k < 0) {                                           \
            k = getenv(#name) ? atol(getenv(#name)) : (value); \
        }                                                      \
        (size_t) k;                                            \
    })

enum {
    KiB = 1024,
    SEGMENTS_A_ROUND = 4,
};

static size_t round_length(void)
{
    return weft_min(SEGMENTS_A_ROUND * weft_settings.segment, KNOB(K_ROUND, WEFT_LONGEST_ROUND));
}

static size_t whole_elements(size_t bytes, weft_buffer data)
{
    return weft_max(bytes / data.type->size, 1) * data.type->size;
}

size_t weft_round_for(weft_buffer data)
{
    return data.bytes <= round_length() ? data.bytes : whole_elements(round_length(), data);
}

/* Short chunks let readers begin early. Where they must wait for a core, that gains nothing. */
static size_t chunk_length(const weft_plan *plan)
{
    return weft_max(round_length() / (plan->crowded ? KNOB(K_CCHUNK, 2) : KNOB(K_CHUNK, 8)), 1);
}

/* Between two ranks with a core each, long data has one reader, and messages move it sooner. */
static bool is_long_for_a_pair(const weft_plan *plan, size_t bytes)
{
    return plan->size == 2 && bytes > KNOB(K_PAIR, 1024);
}

static bool is_one_group(const weft_plan *plan)
{
    return plan->size <= weft_most_in_one_group(plan->crowded);
}

bool weft_try_bcast(weft_plan *plan, weft_buffer data, int root)
{
    if (is_long_for_a_pair(plan, data.bytes)) {
        return false;
    }
    WEFT_CHOOSE(bcast_shared, plan, data, root, chunk_length(plan));
    return true;
}

bool weft_try_allgather(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    const size_t longest = all.list || all.bounds ? weft_longest_block(all, plan->size) : all.unit;
    if (is_long_for_a_pair(plan, longest)) {
        return false;
    }
    WEFT_CHOOSE(allgather_shared, plan, mine, all, longest, round_length() / KNOB(K_AGCHUNK, 2));
    return true;
}

bool weft_try_alltoall(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming)
{
    const size_t block = outgoing.unit;
    const size_t chunk = weft_max(round_length() / plan->size, 1);
    if (is_long_for_a_pair(plan, block) || block > KNOB(K_A2A, 1 << 30) ||
        (block > chunk && plan->size > 64)) {
        return false;
    }
    WEFT_CHOOSE(alltoall_shared, plan, outgoing, incoming, block, chunk);
    return true;
}

bool weft_try_reduce(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    if (!weft_reduces_in_slots(plan, data) || is_long_for_a_pair(plan, data.bytes)) {
        return false;
    }
    if (data.bytes <= (plan->crowded ? KNOB(K_CRED, 64 * KiB) : KNOB(K_RED, 4 * KiB))) {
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

bool weft_try_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (!weft_reduces_in_slots(plan, data) ||
        (plan->size == 2 && data.bytes > KNOB(K_ARPAIR, 1 << 30))) {
        return false;
    }
    const size_t group = weft_min(plan->size, weft_most_in_one_group(plan->crowded));
    if (data.bytes * group <= KNOB(K_AR, 8 * KiB)) {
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
    const bool is_one_round = data.whole.bytes <= round_length();
    if (!weft_reduces_in_slots(plan, data.whole) || (!is_one_round && plan->size > 64) ||
        (!is_one_group(plan) && data.whole.bytes < (size_t)256 * plan->size) ||
        (plan->size == 2 && data.whole.bytes > KNOB(K_RSPAIR, 1 << 30))) {
        return false;
    }
    WEFT_CHOOSE(reduce_scatter_shared, plan, data, result,
                is_one_round ? data.whole.bytes
                             : whole_elements(round_length() / plan->size, data.whole));
    return true;
}
