#include "coll/algorithms.h"
#include "coll/coll.h"
#include "coll/tree.h"

/* Step 1 to u - 1 of a ring reduce-scatter among the units' leaders, in which only those that lead
 * a host own a block. */
static void scatter_step(weft_tree *tree, const weft_partition *hosts, weft_blocks in, int step)
{
    weft_plan *plan = tree->plan;
    const int ahead = weft_ring_rank(plan, step);
    const int target = weft_team_member(&plan->team, ahead);
    if (hosts->place_of[target] == 0) {
        weft_plan_send(plan, weft_block(in, hosts->part_of[target]), ahead);
    }
    if (hosts->place_of[weft_team_member(&plan->team, plan->rank)] == 0) {
        weft_tree_receive(tree, weft_ring_rank(plan, -step));
    } else if (hosts->place_of[target] == 0) {
        weft_plan_wait(plan);
    }
}

/* The segmented ring among the `senders`, which leaves the result with the `owners`. */
static void ring(weft_plan *plan, weft_team senders, weft_team owners, weft_buffer data,
                 weft_buffer result, size_t segment)
{
    const size_t round = segment * owners.size;
    const bool owns = owners.rank >= 0;
    weft_tree tree;
    weft_plan_narrow(plan, senders);
    weft_tree_start(&tree, plan, weft_slice(data, 0, segment));

    weft_blocks reduced = {0};
    for (size_t offset = 0; offset < data.bytes; offset += round) {
        const weft_blocks in =
            weft_cut_blocks(weft_slice(data, offset, round), data.type->size, owners.size);
        weft_blocks out = in;
        out.whole = weft_slice(result, offset, round);

        if (owns) {
            weft_tree_begin(&tree, weft_block(in, owners.rank), weft_block(out, owners.rank));
        }
        for (int step = 1; step < senders.size; step++) {
            if (owns && offset > 0 && step < owners.size) {
                weft_plan_narrow(plan, owners);
                weft_allgather_ring_step(plan, weft_block(reduced, owners.rank), reduced, step);
                weft_plan_narrow(plan, senders);
            }
            scatter_step(&tree, owners.parts, in, step);
        }
        reduced = out;
    }
    if (owns) {
        weft_plan_narrow(plan, owners);
        weft_allgather_ring(plan, weft_block(reduced, owners.rank), reduced);
    }
}

/* Ring allreduce by hosts: each unit reduces to its leader. In each round of h segments, those send
 * every segment to the host that owns it, which combines in tree order, while the last round's
 * results go round the hosts. Each host then broadcasts the whole. Best for long data.
 * Cost: (u + h) * n * (h - 1) / h bytes between hosts, and a reduce and a broadcast among k. */
WEFT_NOINLINE void weft_allreduce_hosts(weft_plan *plan, const weft_partition *units,
                                        weft_buffer data, weft_buffer result, size_t segment)
{
    const weft_team unit = weft_team_within(units, plan->rank);
    const weft_team senders = weft_team_across(units, plan->rank, 0);
    const weft_team host = weft_team_within(&plan->map->hosts, plan->rank);
    const weft_team owners = weft_team_across(&plan->map->hosts, plan->rank, 0);

    const weft_buffer ours = weft_reduce_in_unit(plan, unit, data, result);
    if (senders.rank >= 0) {
        ring(plan, senders, owners, ours, result, segment);
    }
    weft_plan_narrow(plan, host);
    weft_bcast(plan, result, 0);
    weft_plan_widen(plan);
}
