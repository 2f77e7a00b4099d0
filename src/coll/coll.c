/* Chooses the algorithms of barriers, and of the collectives that move data (rules.h). */
#include "coll/coll.h"

#include "coll/rules.h"
#include "coll/shared.h"

enum {
    /* Limits on one message between hosts. */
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

/* The rules on one host. */
static const rule bcast_rule = {.least = 256 * 1024, .each = 16 * 1024, .never_up_to = 2};
static const rule gather_rule = {.each = 2048, .always_up_to = 8}; /* and scatter */
static const rule allgatherv_rule = {.each = 8192, .always_up_to = 3};
static const rule allgather_rule = {.each = 64 * 1024};
static const rule alltoall_rule = {.each = 256, .always_up_to = 16};

/* Between hosts, where each host counts as one rank. The ring never wins there, but keeps to
 * neighbours, so it is used once it is close. */
static const rule allgather_hosts_rule = {.each = 1024 * 1024};

/* Between hosts, where each rank counts. */
static const rule gather_hosts_rule = {.each = 64 * 1024};               /* and scatter */
static const rule gatherv_hosts_rule = {.least = 1, .always_up_to = 16}; /* and scatterv */
static const rule alltoall_hosts_rule = {.each = 4096};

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
