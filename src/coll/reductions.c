/* Chooses the algorithms of reductions and scans (rules.h). */
#include "coll/coll.h"
#include "coll/rules.h"
#include "coll/shared.h"

enum {
    WHOLE_VECTOR = 4096, /* up to here, a user's operation is never given a part */
    FEW_UNITS = 4,       /* a host; with more, doubling makes too much traffic */

    /* From here an allreduce that is not long is halved, if that takes two steps or more. */
    SHORTEST_HALVED = 8 * 1024,
    SHORTEST_HALVED_BETWEEN_HOSTS = 32 * 1024,

    /* With more bytes for each host, or in all, a pipeline is quicker than halving. */
    HALVED_A_HOST = 12 * 1024,
    LONGEST_HALVED_BETWEEN_HOSTS = 1024 * 1024,

    /* Limits on one message between hosts. */
    LONGEST_REDUCED_BY_HOSTS = 16 * 1024,
    LONGEST_UNDOUBLED = 1024,
};

/* The rules on one host. */
static const rule reduce_rule = {.least = 256 * 1024, .each = 16 * 1024, .never_up_to = 4};
static const rule allreduce_rule = {.least = 16 * 1024, .each = 2048};
static const rule reduce_scatter_rule = {.each = 256};
static const rule scan_rule = {.least = 256 * 1024, .each = 16 * 1024, .never_up_to = 8};

/* Between hosts, where each rank counts. */
static const rule reduce_scatter_hosts_rule = {.least = 32 * 1024};

static bool may_cut(const weft_plan *plan, weft_buffer data)
{
    return plan->reduction.kernel || data.bytes > WHOLE_VECTOR;
}

static size_t segment_for(const weft_plan *plan, weft_buffer data)
{
    const size_t segment = segment_setting(plan) * (plan->map ? NETWORK_SEGMENTS : 1);
    if (!may_cut(plan, data) || data.bytes <= segment) {
        return data.bytes;
    }
    return traced(weft_whole_elements(segment, data));
}

static size_t pipelined_elements(const weft_plan *plan, weft_buffer data)
{
    const size_t segment = pipelined_segment(plan, data.bytes);
    return may_cut(plan, data) && segment < data.bytes ? traced(weft_whole_elements(segment, data))
                                                       : data.bytes;
}

/* The ranks that may be combined before anything leaves their host. An exact operation gives the
 * same bits in any order. */
static const weft_partition *units_for(const weft_plan *plan, weft_buffer data)
{
    const unsigned inexact = WEFT_FAMILY_FLOATING | WEFT_FAMILY_COMPLEX | WEFT_FAMILY_PAIR;
    const bool exact = plan->reduction.kernel && !(data.type->family & inexact);
    return exact ? &plan->map->hosts : &plan->map->units;
}

/* The length of the values of a host's units together, on average. */
static size_t length_for_a_host(const weft_plan *plan, const weft_partition *units,
                                weft_buffer data)
{
    return ((units->count - 1) / plan->map->hosts.count + 1) * data.bytes;
}

/* Whether each host can send one short message, with the values of all its units. */
static bool reduces_by_hosts(const weft_plan *plan, const weft_partition *units, weft_buffer data)
{
    return (plan->reduction.kernel || data.type->dense) &&
           (!units->subtrees || weft_is_placed_in_blocks(plan->map)) &&
           length_for_a_host(plan, units, data) <= LONGEST_REDUCED_BY_HOSTS &&
           weft_settings.collectives != WEFT_COLLECTIVES_LONG;
}

static void reduce_by_hosts(weft_plan *plan, const weft_partition *units, weft_buffer data,
                            weft_buffer result, int root)
{
    WEFT_CHOOSE(reduce_hosts, plan, units, data, result, root,
                radix_for(length_for_a_host(plan, units, data)));
}

WEFT_NOINLINE static void reduce_on_hosts(weft_plan *plan, weft_buffer data, weft_buffer result,
                                          int root)
{
    const weft_partition *units = units_for(plan, data);
    if (plan->size == 2) {
        WEFT_CHOOSE(reduce_binomial, plan, data, result, root, segment_for(plan, data));
    } else if (reduces_by_hosts(plan, units, data)) {
        reduce_by_hosts(plan, units, data, result, root);
    } else {
        const size_t segment = pipelined_elements(plan, data);
        WEFT_CHOOSE(reduce_pipelined, plan, units, data, result, root, segment,
                    rotates(plan, data.bytes, segment));
    }
}

void weft_reduce(weft_plan *plan, weft_buffer data, weft_buffer result, int root)
{
    if (is_local(plan, data, result)) {
        return;
    }
    if (plan->map) {
        reduce_on_hosts(plan, data, result, root);
    } else if (weft_uses_slots(plan) && weft_reduces_in_slots(plan, data)) {
        weft_reduce_in_slots(plan, data, result, root);
    } else if (is_long(plan->size, data.bytes, reduce_rule) && may_cut(plan, data)) {
        WEFT_CHOOSE(reduce_ring, plan, data, result, root, segment_for(plan, data));
    } else {
        WEFT_CHOOSE(reduce_binomial, plan, data, result, root, segment_for(plan, data));
    }
}

/* `width` is that of the subtrees that may work in shared memory. */
static bool is_worth_halving(const weft_plan *plan, weft_buffer data, int width)
{
    return weft_settings.collectives == WEFT_COLLECTIVES_AUTO && plan->size > 3 * width &&
           data.bytes >= (plan->map ? SHORTEST_HALVED_BETWEEN_HOSTS : SHORTEST_HALVED);
}

WEFT_NOINLINE static void allreduce_by_halving(weft_plan *plan, weft_buffer data,
                                               weft_buffer result)
{
    weft_levels levels = {.widths = {1}};
    if (plan->map && weft_may_use_slots(plan) && weft_reduces_in_slots(plan, data)) {
        weft_levels_extend(&levels, plan->map->width, weft_most_in_one_group(false));
    }
    const int shared = levels.count;
    weft_levels_extend(&levels, plan->size, 2);
    WEFT_CHOOSE(allreduce_halving, plan, &levels, shared, data, result,
                shared > 0 ? weft_round_for(data) : data.bytes);
}

/* Halving is by ranks, so each subtree that lies on a host sends for itself. */
static bool halves_between_hosts(const weft_plan *plan, weft_buffer data)
{
    const size_t hosts = plan->map->hosts.count;
    return is_worth_halving(plan, data, plan->map->width) &&
           (size_t)plan->size <= 2 * hosts * plan->map->width &&
           data.bytes <= LONGEST_HALVED_BETWEEN_HOSTS &&
           data.bytes < weft_max(pipelined_rule.least, hosts * HALVED_A_HOST);
}

/* Doubling has half the steps of a tree, and many more messages. */
static bool doubles_between_hosts(const weft_plan *plan, const weft_partition *units,
                                  weft_buffer data)
{
    const int hosts = plan->map->hosts.count;
    return hosts == 2 ? units->count <= FEW_UNITS * hosts
                      : units->count == hosts && data.bytes > LONGEST_UNDOUBLED;
}

WEFT_NOINLINE static void allreduce_on_hosts(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    const weft_partition *units = units_for(plan, data);
    const bool is_cut = is_long(plan->size, data.bytes, pipelined_rule) && may_cut(plan, data);
    if (is_cut && plan->size == 2) {
        WEFT_CHOOSE(allreduce_ring, plan, data, result, segment_for(plan, data));
    } else if (halves_between_hosts(plan, data)) {
        allreduce_by_halving(plan, data, result);
    } else if (!is_cut && doubles_between_hosts(plan, units, data)) {
        WEFT_CHOOSE(allreduce_units, plan, units, data, result);
    } else if (!is_cut && reduces_by_hosts(plan, units, data)) {
        reduce_by_hosts(plan, units, data, result, 0);
        weft_plan_wait(plan);
        weft_bcast(plan, result, 0);
    } else {
        WEFT_CHOOSE(allreduce_pipelined, plan, units, data, result, pipelined_elements(plan, data));
    }
}

void weft_allreduce(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (is_local(plan, data, result)) {
        return;
    }
    if (plan->map) {
        allreduce_on_hosts(plan, data, result);
    } else if (weft_exchanges_in_slots(plan, data.bytes) && weft_reduces_in_slots(plan, data)) {
        weft_allreduce_in_slots(plan, data, result);
    } else if (takes_turns(plan) && data.bytes > WHOLE_VECTOR) {
        WEFT_CHOOSE(allreduce_direct, plan, data, result, segment_for(plan, data));
    } else if (takes_turns(plan)) {
        WEFT_CHOOSE(allreduce_star, plan, data, result);
    } else if (is_long(plan->size, data.bytes, allreduce_rule) && may_cut(plan, data)) {
        WEFT_CHOOSE(allreduce_ring, plan, data, result, segment_for(plan, data));
    } else if (is_worth_halving(plan, data, 1)) {
        allreduce_by_halving(plan, data, result);
    } else {
        WEFT_CHOOSE(allreduce_doubling, plan, NULL, data, result);
    }
}

void weft_allreduce_numbers(weft_plan *plan, MPI_Op op, int64_t *values, size_t count)
{
    weft_datatype *type = weft_datatype_predefined(MPI_INT64_T);
    const weft_buffer all = weft_buffer_of(values, count * sizeof *values, type);
    weft_plan_fail(plan, weft_reduction_of(weft_op_predefined(op), type, &plan->reduction));
    weft_allreduce(plan, all, all);
}

/* Moves a block to the start of a buffer, which it may be in and overlap. */
WEFT_NOINLINE static void move_to_front(weft_plan *plan, weft_buffer front, weft_buffer block)
{
    if (block.offset - front.offset >= block.bytes || block.offset == front.offset) {
        weft_plan_copy(plan, front, block);
        return;
    }
    const size_t segment = weft_min(block.bytes, weft_settings.segment);
    const weft_buffer between = weft_plan_packed(plan, segment, block);
    for (size_t offset = 0; offset < block.bytes; offset += segment) {
        const weft_buffer part = weft_slice(block, offset, segment);
        weft_plan_copy(plan, between, part);
        weft_plan_copy(plan, weft_slice(front, offset, segment),
                       weft_slice(between, 0, part.bytes));
    }
}

/* Returns false, having done nothing, if the data is too short to be scattered as it is reduced. */
static bool scatter_reducing(weft_plan *plan, weft_blocks data, weft_buffer mine)
{
    if (weft_exchanges_in_slots(plan, data.whole.bytes / 2) &&
        weft_reduces_in_slots(plan, data.whole) && weft_try_reduce_scatter(plan, data, mine)) {
        return true;
    }
    if (plan->size == 2 && plan->reduction.kernel && data.whole.bytes <= WHOLE_VECTOR &&
        weft_settings.collectives == WEFT_COLLECTIVES_AUTO) {
        WEFT_CHOOSE(reduce_scatter_pair, plan, data, mine);
        return true;
    }
    const rule r = plan->map ? reduce_scatter_hosts_rule : reduce_scatter_rule;
    if (!is_long(plan->size, data.whole.bytes, r) || !may_cut(plan, data.whole)) {
        return false;
    }
    if (plan->map && plan->size > FEW_HOSTS) {
        WEFT_CHOOSE(reduce_scatter_pipelined, plan, units_for(plan, data.whole), data, mine,
                    pipelined_elements(plan, data.whole));
    } else {
        WEFT_CHOOSE(reduce_scatter_ring, plan, data, mine, segment_for(plan, data.whole));
    }
    return true;
}

WEFT_NOINLINE static void scatter_by_allreduce(weft_plan *plan, weft_blocks data,
                                               weft_buffer result)
{
    const weft_buffer all = weft_plan_scratch(plan, data.whole);
    weft_allreduce(plan, data.whole, all);
    weft_plan_wait(plan);
    weft_plan_copy(plan, result,
                   weft_slice(all, weft_block_offset(&data, plan->rank), result.bytes));
}

/* In place, the first block is still to be sent, so the result must wait elsewhere. A long one
 * waits in the rank's own block, as in MPICH. A short one leaves the rest of the buffer as it was.
 */
WEFT_NOINLINE static weft_buffer place_to_wait(weft_plan *plan, weft_blocks data,
                                               weft_buffer result)
{
    const weft_buffer own = weft_block(data, plan->rank);
    const bool is_short = result.bytes > 0 && result.bytes <= weft_settings.segment;
    return is_short && own.offset != result.offset ? weft_plan_scratch(plan, result) : own;
}

void weft_reduce_scatter(weft_plan *plan, weft_blocks data, weft_buffer result)
{
    if (is_local(plan, data.whole, result)) {
        return;
    }
    const bool in_place = weft_same_place(&data.whole, &result);
    const weft_buffer mine = in_place ? place_to_wait(plan, data, result) : result;
    if (scatter_reducing(plan, data, mine)) {
        if (in_place) {
            move_to_front(plan, result, mine);
        }
        return;
    }
    scatter_by_allreduce(plan, data, result);
}

void weft_scan(weft_plan *plan, weft_buffer data, weft_buffer result, bool inclusive)
{
    if (data.bytes == 0) {
        return;
    }
    const bool may_connect_all = !plan->map || plan->map->hosts.count <= FEW_HOSTS;
    if (may_connect_all && is_long(plan->size, data.bytes, scan_rule) && may_cut(plan, data)) {
        WEFT_CHOOSE(scan_direct, plan, data, result, inclusive, segment_for(plan, data));
    } else {
        WEFT_CHOOSE(scan_doubling, plan, data, result, inclusive, segment_for(plan, data));
    }
}
