/* Chooses algorithms, only from values that every rank knows to be equal: the number of ranks,
 * their hosts, and packed bytes. Ranks may describe the same data with different types and counts.
 * The rules here are for messages, and shared.c has those for shared memory. */
#include "coll/coll.h"

#include "base/trace.h"
#include "coll/algorithms.h"
#include "coll/choices.h"
#include "coll/shared.h"

enum {
    WHOLE_VECTOR = 4096,  /* up to here, a user's operation is never given a part */
    NETWORK_SEGMENTS = 4, /* a segment between hosts is this many of those on a host */
    FEW_UNITS = 4,        /* a host; with more, doubling makes too much traffic */

    /* From here an allreduce that is not long is halved, if that takes two steps or more. */
    SHORTEST_HALVED = 8 * 1024,
    SHORTEST_HALVED_BETWEEN_HOSTS = 32 * 1024,

    /* With more bytes for each host, or in all, a pipeline is quicker than halving. */
    HALVED_A_HOST = 12 * 1024,
    LONGEST_HALVED_BETWEEN_HOSTS = 1024 * 1024,

    /* Among so few hosts, trees need not rotate, and every pair may as well be connected. */
    FEW_HOSTS = 4,

    /* Limits on one message between hosts. */
    LONGEST_FOR_A_WIDE_TREE = 4096,
    LONGEST_FOR_RADIX_4 = 16 * 1024,
    LONGEST_REDUCED_BY_HOSTS = 16 * 1024,
    LONGEST_UNDOUBLED = 1024,
    LONGEST_GATHERED_IN_A_TREE = 32 * 1024,
    LONGEST_FOR_BRUCK = 8 * 1024,

    /* Up to so many bytes for all hosts together, an allgather goes up a tree and down again. */
    LONGEST_ALLGATHER_IN_A_TREE = 64 * 1024,

    /* Limits on what a lane of an alltoall holds. It takes more places until it reaches the first
     * two. */
    USUAL_BLOCKS_IN_A_LANE = 4096,
    USUAL_LANE = 512 * 1024,
    LONGEST_LANE = 32 * 1024 * 1024,
};

/* Data is long if it has at least `least` bytes and `each` bytes a rank, or if there are no more
 * than `always_up_to` ranks. It is short if there are no more than `never_up_to`. */
typedef struct {
    size_t least;
    size_t each;
    int always_up_to;
    int never_up_to;
} rule;

/* The rules on one host. */
static const rule bcast_rule = {.least = 256 * 1024, .each = 16 * 1024, .never_up_to = 2};
static const rule gather_rule = {.each = 2048, .always_up_to = 8}; /* and scatter */
static const rule allgatherv_rule = {.each = 8192, .always_up_to = 3};
static const rule allgather_rule = {.each = 64 * 1024};
static const rule alltoall_rule = {.each = 256, .always_up_to = 16};
static const rule reduce_rule = {.least = 256 * 1024, .each = 16 * 1024, .never_up_to = 4};
static const rule allreduce_rule = {.least = 16 * 1024, .each = 2048};
static const rule reduce_scatter_rule = {.each = 256};
static const rule scan_rule = {.least = 256 * 1024, .each = 16 * 1024, .never_up_to = 8};

/* Between hosts, where each host counts as one rank. The limits are where the simulator's times
 * cross. The ring allgather never wins there, but keeps to neighbours, so it is used once it is
 * close. */
static const rule pipelined_rule = {.least = 128 * 1024};
static const rule allgather_hosts_rule = {.each = 1024 * 1024};

/* Between hosts, where each rank counts. */
static const rule gather_hosts_rule = {.each = 64 * 1024};               /* and scatter */
static const rule gatherv_hosts_rule = {.least = 1, .always_up_to = 16}; /* and scatterv */
static const rule alltoall_hosts_rule = {.each = 4096};
static const rule reduce_scatter_hosts_rule = {.least = 32 * 1024};

static inline bool is_long(int ranks, size_t bytes, rule r)
{
    if (weft_unlikely(weft_settings.collectives != WEFT_COLLECTIVES_AUTO)) {
        return weft_settings.collectives == WEFT_COLLECTIVES_LONG;
    }
    return ranks <= r.always_up_to ||
           (ranks > r.never_up_to && bytes >= r.least && bytes >= r.each * ranks);
}

/* When ranks take turns on the cores, each step costs a turn for every rank. */
static bool takes_turns(const weft_plan *plan)
{
    return plan->crowded && plan->size > 2 && weft_settings.collectives == WEFT_COLLECTIVES_AUTO;
}

static bool may_cut(const weft_plan *plan, weft_buffer data)
{
    return plan->reduction.kernel || data.bytes > WHOLE_VECTOR;
}

static size_t traced(size_t segment)
{
    if (weft_tracing(WEFT_TRACE_COLLECTIVES) && segment < SIZE_MAX) {
        weft_trace(WEFT_TRACE_COLLECTIVES, "cuts its data into segments of %zu bytes", segment);
    }
    return segment;
}

static size_t segment_setting(const weft_plan *plan)
{
    return plan->devices ? weft_settings.device_segment : weft_settings.segment;
}

static size_t segment_for(const weft_plan *plan, weft_buffer data)
{
    const size_t segment = segment_setting(plan) * (plan->map ? NETWORK_SEGMENTS : 1);
    if (!may_cut(plan, data) || data.bytes <= segment) {
        return data.bytes;
    }
    return traced(weft_whole_elements(segment, data));
}

/* Shorter segments fill a deep pipeline sooner, and longer ones take fewer messages. */
static size_t pipelined_segment(const weft_plan *plan, size_t bytes)
{
    const size_t shortest = segment_setting(plan);
    if (!is_long(plan->size, bytes, pipelined_rule) && bytes <= NETWORK_SEGMENTS * shortest) {
        return bytes;
    }
    const size_t wanted = 2 * weft_max(weft_ceiling_log(plan->map->hosts.count), 1);
    const size_t even = weft_round_up(bytes / wanted + 1, WEFT_CACHE_LINE);
    return weft_min(weft_max(even, shortest), NETWORK_SEGMENTS * shortest);
}

static size_t pipelined_elements(const weft_plan *plan, weft_buffer data)
{
    const size_t segment = pipelined_segment(plan, data.bytes);
    return may_cut(plan, data) && segment < data.bytes ? traced(weft_whole_elements(segment, data))
                                                       : data.bytes;
}

/* For a tree of hosts whose messages are this long. */
static int radix_for(size_t bytes)
{
    return bytes <= LONGEST_FOR_A_WIDE_TREE ? WEFT_HOSTS_RADIX
           : bytes <= LONGEST_FOR_RADIX_4   ? 4
                                            : WEFT_BINOMIAL;
}

/* For a tree with a root. Rotation costs a message more for each segment. */
static bool rotates(const weft_plan *plan, size_t bytes, size_t segment)
{
    return plan->map->hosts.count > FEW_HOSTS && bytes / segment >= 4;
}

/* The ranks that may be combined before anything leaves their host. An exact operation gives the
 * same bits in any order. */
static const weft_partition *units_for(const weft_plan *plan, weft_buffer data)
{
    const unsigned inexact = WEFT_FAMILY_FLOATING | WEFT_FAMILY_COMPLEX | WEFT_FAMILY_PAIR;
    const bool exact = plan->reduction.kernel && !(data.type->family & inexact);
    return exact ? &plan->map->hosts : &plan->map->units;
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
    if (plan->map) {
        WEFT_CHOOSE(barrier_hosts, plan);
    } else if (weft_uses_slots(plan)) {
        WEFT_CHOOSE(barrier_shared, plan);
    } else if (takes_turns(plan)) {
        WEFT_CHOOSE(barrier_star, plan);
    } else {
        WEFT_CHOOSE(barrier_dissemination, plan);
    }
}

WEFT_NOINLINE static void bcast_on_hosts(weft_plan *plan, weft_buffer data, int root)
{
    if (is_long(plan->size, data.bytes, pipelined_rule)) {
        const size_t segment = traced(pipelined_segment(plan, data.bytes));
        WEFT_CHOOSE(bcast_pipelined, plan, data, root, segment, rotates(plan, data.bytes, segment));
    } else {
        WEFT_CHOOSE(bcast_hosts, plan, data, root, radix_for(data.bytes));
    }
}

void weft_bcast(weft_plan *plan, weft_buffer data, int root)
{
    if (is_local(plan, data, data)) {
        return;
    }
    if (plan->map) {
        bcast_on_hosts(plan, data, root);
    } else if (weft_uses_slots(plan)) {
        weft_bcast_in_slots(plan, data, root);
    } else if (is_long(plan->size, data.bytes, bcast_rule)) {
        WEFT_CHOOSE(bcast_ring, plan, data, root);
    } else {
        WEFT_CHOOSE(bcast_binomial, plan, data, root, WEFT_BINOMIAL);
    }
}

bool weft_gathers_directly(int ranks, size_t block)
{
    return is_long(ranks, ranks * block, gather_rule);
}

static void gather_directly(weft_plan *plan, weft_buffer mine, weft_blocks all, int root)
{
    if (weft_uses_slots(plan)) {
        WEFT_CHOOSE(gather_shared, plan, mine, all, root, weft_longest_one_way(plan));
    } else {
        WEFT_CHOOSE(gather_direct, plan, mine, all, root);
    }
}

static void scatter_directly(weft_plan *plan, weft_blocks all, weft_buffer mine, int root)
{
    if (weft_uses_slots(plan)) {
        WEFT_CHOOSE(scatter_shared, plan, all, mine, root, weft_longest_one_way(plan));
    } else {
        WEFT_CHOOSE(scatter_direct, plan, all, mine, root);
    }
}

static bool sends_cells(const weft_plan *plan)
{
    return plan->map && !is_long(plan->size, 0, gatherv_hosts_rule);
}

void weft_gatherv(weft_plan *plan, weft_buffer mine, weft_blocks all, int root)
{
    if (sends_cells(plan)) {
        WEFT_CHOOSE(gatherv_hosts, plan, mine, all, root);
    } else {
        gather_directly(plan, mine, all, root);
    }
}

void weft_scatterv(weft_plan *plan, weft_blocks all, weft_buffer mine, int root)
{
    if (sends_cells(plan)) {
        WEFT_CHOOSE(scatterv_hosts, plan, all, mine, root);
    } else {
        scatter_directly(plan, all, mine, root);
    }
}

/* The radix of the tree of hosts for a gather or a scatter, or 0 if it goes by ranks. */
static inline int radix_by_hosts(const weft_plan *plan, size_t block)
{
    if (!plan->map || plan->size == 2 ||
        is_long(plan->size, plan->size * block, gather_hosts_rule)) {
        return 0;
    }
    return plan->map->hosts.largest * block <= LONGEST_GATHERED_IN_A_TREE ? WEFT_HOSTS_RADIX
                                                                          : WEFT_FLAT_TREE;
}

void weft_gather(weft_plan *plan, weft_buffer mine, weft_buffer all, int root)
{
    const int radix = radix_by_hosts(plan, mine.bytes);
    if (radix) {
        WEFT_CHOOSE(gather_hosts, plan, mine, all, root, radix);
    } else if (weft_gathers_in_slots(plan, mine.bytes) ||
               weft_gathers_directly(plan->size, mine.bytes)) {
        gather_directly(plan, mine, weft_equal_blocks(all, mine.bytes), root);
    } else {
        WEFT_CHOOSE(gather_binomial, plan, mine, weft_equal_blocks(all, mine.bytes), root,
                    WEFT_BINOMIAL);
    }
}

void weft_scatter(weft_plan *plan, weft_buffer all, weft_buffer mine, int root)
{
    const int radix = radix_by_hosts(plan, mine.bytes);
    if (radix) {
        WEFT_CHOOSE(scatter_hosts, plan, all, mine, root, radix);
    } else if (weft_scatters_in_slots(plan, mine.bytes) ||
               weft_gathers_directly(plan->size, mine.bytes)) {
        scatter_directly(plan, weft_equal_blocks(all, mine.bytes), mine, root);
    } else {
        WEFT_CHOOSE(scatter_binomial, plan, weft_equal_blocks(all, mine.bytes), mine, root,
                    WEFT_BINOMIAL);
    }
}

WEFT_NOINLINE static void allgather_on_hosts(weft_plan *plan, weft_buffer mine, weft_buffer all)
{
    const int hosts = plan->map->hosts.count;
    weft_allgather_algorithm *between_hosts = weft_allgather_doubling;
    if (is_long(hosts, all.bytes, allgather_hosts_rule)) {
        between_hosts = weft_allgather_ring;
    } else if (hosts > 2 && all.bytes * hosts <= LONGEST_ALLGATHER_IN_A_TREE) {
        between_hosts = weft_allgather_tree;
    }
    WEFT_CHOOSE(allgather_hosts, plan, mine, weft_equal_blocks(all, mine.bytes), between_hosts);
}

void weft_allgather(weft_plan *plan, weft_buffer mine, weft_buffer all)
{
    if (is_local(plan, mine, all)) {
        return;
    }
    const weft_blocks blocks = weft_equal_blocks(all, mine.bytes);
    if (weft_exchanges_in_slots(plan, mine.bytes)) {
        weft_allgather_in_slots(plan, mine, blocks);
    } else if (plan->map) {
        allgather_on_hosts(plan, mine, all);
    } else if (is_long(plan->size, all.bytes, allgather_rule)) {
        WEFT_CHOOSE(allgather_ring, plan, mine, blocks);
    } else {
        WEFT_CHOOSE(allgather_doubling, plan, mine, blocks);
    }
}

void weft_allgatherv(weft_plan *plan, weft_buffer mine, weft_blocks all)
{
    const size_t bytes = weft_total_of_blocks(all, plan->size);
    if (weft_exchanges_in_slots(plan, bytes / 2)) {
        weft_allgather_in_slots(plan, mine, all);
    } else if (is_long(plan->size, bytes, allgatherv_rule)) {
        /* Between two ranks no block is passed on, so nothing is gained by cutting it. */
        const size_t segment = plan->size > 2 ? segment_setting(plan) * NETWORK_SEGMENTS : SIZE_MAX;
        WEFT_CHOOSE(allgatherv_ring, plan, mine, all, traced(segment));
    } else {
        WEFT_CHOOSE(allgatherv_doubling, plan, mine, all);
    }
}

/* How many ranks of a host each lane serves. Fewer lanes send fewer messages, and more share the
 * copying. The smallest host must have a rank for each. */
static int places_in_a_lane(const weft_plan *plan, size_t bytes)
{
    const weft_partition *hosts = &plan->map->hosts;
    const size_t most = weft_min(USUAL_BLOCKS_IN_A_LANE / plan->size, USUAL_LANE / bytes);
    size_t lanes = (hosts->largest + weft_max(most, 1) - 1) / weft_max(most, 1);
    for (int host = 0; host < hosts->count; host++) {
        lanes = weft_min(lanes, weft_part_size(hosts, host));
    }
    return (int)((hosts->largest + lanes - 1) / lanes);
}

/* Returns false, having done nothing, if the blocks are long, or the hosts differ so much that half
 * of the data would be filler. Device data that is not staged would be slow to sort. */
WEFT_NOINLINE static bool try_alltoall_on_hosts(weft_plan *plan, weft_buffer outgoing,
                                                weft_buffer incoming)
{
    const weft_partition *hosts = &plan->map->hosts;
    const size_t filled_up = (size_t)hosts->count * hosts->largest;
    if (plan->size == 2 || is_long(plan->size, outgoing.bytes, alltoall_hosts_rule) ||
        filled_up > 2 * (size_t)plan->size || (plan->gpus && outgoing.bytes > WEFT_LONGEST_ROUND)) {
        return false;
    }
    const int places = places_in_a_lane(plan, outgoing.bytes);
    const size_t message = outgoing.bytes / plan->size * places * hosts->largest;
    if (message * hosts->count > LONGEST_LANE) {
        return false;
    }
    const bool by_bruck = hosts->count > FEW_HOSTS && message <= LONGEST_FOR_BRUCK;
    WEFT_CHOOSE(alltoall_hosts, plan, outgoing, incoming, places,
                by_bruck ? weft_alltoall_bruck : weft_alltoall_pairwise);
    return true;
}

void weft_alltoall(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming)
{
    if (is_local(plan, outgoing, incoming) || (weft_exchanges_in_slots(plan, outgoing.bytes / 2) &&
                                               weft_try_alltoall(plan, outgoing, incoming))) {
        return;
    }
    if (plan->map && try_alltoall_on_hosts(plan, outgoing, incoming)) {
        return;
    }
    const size_t block = outgoing.bytes / plan->size;
    const weft_blocks out = weft_equal_blocks(outgoing, block);
    const weft_blocks in = weft_equal_blocks(incoming, block);
    if (is_long(plan->size, outgoing.bytes, alltoall_rule)) {
        WEFT_CHOOSE(alltoall_pairwise, plan, out, in);
    } else {
        WEFT_CHOOSE(alltoall_bruck, plan, out, in);
    }
}

void weft_alltoallv(weft_plan *plan, weft_blocks outgoing, weft_blocks incoming)
{
    if (weft_uses_slots(plan) && !weft_same_blocks(&outgoing, &incoming)) {
        WEFT_CHOOSE(alltoall_shared, plan, outgoing, incoming, 0, SIZE_MAX);
    } else {
        WEFT_CHOOSE(alltoall_pairwise, plan, outgoing, incoming);
    }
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
        bcast_on_hosts(plan, result, 0);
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
