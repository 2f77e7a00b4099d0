#include "coll/algorithms.h"
#include "coll/shared.h"

weft_buffer weft_reduce_on_host(weft_plan *plan, weft_buffer mine, weft_buffer sum, int root)
{
    if (weft_uses_slots(plan) && weft_reduces_in_slots(plan, mine)) {
        weft_reduce_in_slots(plan, mine, sum, root);
        weft_plan_wait(plan);
        return sum;
    }
    return weft_reduce_segment(plan, mine, sum, root);
}

/* What a host collects: the values of aligned subtrees, side by side in the order of their leaves.
 * The leaves are the ranks, or the hosts if the operation is exact. */
typedef struct {
    weft_plan *plan;
    const weft_partition *hosts;
    const weft_partition *units;
    int leaves;
    int radix;
    weft_blocks values;
} forest;

static int first_leaf(const forest *f, int host)
{
    return f->units->subtrees ? f->hosts->starts[host] : host;
}

/* The end of the largest aligned subtree that begins at leaf `first` and lies within `hosts`. */
static int end_of_subtree(const forest *f, int first, weft_branch hosts)
{
    int64_t width = 1;
    while (!(first & width) && first + width < f->leaves &&
           weft_min(first + 2 * width, f->leaves) <= (size_t)first_leaf(f, hosts.end)) {
        width *= 2;
    }
    return (int)weft_min(first + width, f->leaves);
}

static int count_subtrees(const forest *f, weft_branch hosts)
{
    int count = 0;
    for (int leaf = first_leaf(f, hosts.first); leaf < first_leaf(f, hosts.end); count++) {
        leaf = end_of_subtree(f, leaf, hosts);
    }
    return count;
}

static weft_branch child_at(const forest *f, int host)
{
    return weft_child_with(f->plan, host, f->radix);
}

/* How many values come from the children that are in hosts [first, end). */
static int count_values(const forest *f, int first, int end)
{
    int count = 0;
    for (int host = first; host < end; host = child_at(f, host).end) {
        count += count_subtrees(f, child_at(f, host));
    }
    return count;
}

/* The rank that has a unit's value: the host's relay if that is in it, and otherwise its first. */
static int holder_of(const weft_partition *units, int unit, int relay)
{
    return units->part_of[relay] == unit ? relay : units->members[units->starts[unit]];
}

/* Starts to receive every value but that of this rank's own unit, which is `ours`. */
static void collect(const forest *f, weft_branch branch, weft_team relays, weft_buffer ours)
{
    weft_plan *plan = f->plan;
    for (int host = branch.first, index = 0; host < branch.end; host = child_at(f, host).end) {
        const int end = index + count_subtrees(f, child_at(f, host));
        if (host != relays.rank) {
            weft_plan_recv(plan, weft_block_range(f->values, index, end), host);
        }
        index = end;
    }
    const int relay = weft_team_member(&relays, relays.rank);
    const int first_unit = f->units->part_of[f->hosts->members[f->hosts->starts[relays.rank]]];
    const int before = count_values(f, branch.first, relays.rank);
    const int count = count_values(f, relays.rank, relays.rank + 1);
    weft_plan_widen(plan);
    for (int i = 0; i < count; i++) {
        const int holder = holder_of(f->units, first_unit + i, relay);
        if (holder == relay) {
            weft_plan_copy(plan, weft_block(f->values, before + i), ours);
        } else {
            weft_plan_recv(plan, weft_block(f->values, before + i), holder);
        }
    }
    weft_plan_narrow(plan, relays);
}

/* Combines all values that are siblings, and returns the rest, side by side. */
static weft_buffer combine(const forest *f, weft_branch branch)
{
    struct {
        int first; /* leaf */
        int index;
    } kept[2 * WEFT_MOST_LEVELS + 1];
    int count = 0;
    int index = 0;
    for (int host = branch.first; host < branch.end; host = child_at(f, host).end) {
        const weft_branch child = child_at(f, host);
        for (int leaf = first_leaf(f, host); leaf < first_leaf(f, child.end); index++) {
            const weft_buffer value = weft_block(f->values, index);
            int first = leaf;
            leaf = end_of_subtree(f, leaf, child);
            while (count > 0 && weft_are_siblings(kept[count - 1].first, first, leaf, f->leaves)) {
                first = kept[--count].first;
                weft_plan_reduce(f->plan, value, weft_block(f->values, kept[count].index), value);
            }
            kept[count].first = first;
            kept[count++].index = index;
        }
    }
    for (int i = count - 1; i >= 0; i--) {
        weft_plan_copy(f->plan, weft_block(f->values, index - count + i),
                       weft_block(f->values, kept[i].index));
    }
    return weft_block_range(f->values, index - count, index);
}

/* Reduce by hosts: values climb a tree of hosts. A branch of that is seldom one aligned subtree, so
 * its one message has a value for each of the largest that it is made of. Best for short data.
 * Cost: a reduce among k, and log h / log radix * (latency + radix * log p * n / bandwidth). */
WEFT_NOINLINE void weft_reduce_hosts(weft_plan *plan, const weft_partition *units, weft_buffer data,
                                     weft_buffer result, int root, int radix)
{
    const weft_partition *hosts = &plan->map->hosts;
    const weft_team unit = weft_team_within(units, plan->rank);
    const weft_team relays = weft_team_across(hosts, plan->rank, hosts->place_of[root]);
    const int relay = weft_team_member(&relays, hosts->part_of[plan->rank]);
    const int holder = holder_of(units, unit.part, relay);
    forest f = {plan, hosts, units, .leaves = units->subtrees ? plan->size : hosts->count,
                .radix = radix};

    const weft_buffer sum = result.type || unit.size == 1 ? result : weft_plan_scratch(plan, data);
    weft_plan_narrow(plan, unit);
    const weft_buffer ours = weft_reduce_on_host(plan, data, sum, units->place_of[holder]);
    if (relays.rank < 0) {
        weft_plan_widen(plan);
        if (plan->rank == holder) {
            weft_plan_send(plan, ours, relay);
            weft_plan_wait(plan);
        }
        return;
    }

    weft_plan_narrow(plan, relays);
    const weft_branch branch = weft_branch_of(plan, hosts->part_of[root], radix);
    weft_buffer room = data;
    room.bytes *= count_values(&f, branch.first, branch.end);
    f.values = weft_equal_blocks(weft_plan_scratch(plan, room), data.bytes);
    collect(&f, branch, relays, ours);
    weft_plan_wait(plan);
    const weft_buffer combined = combine(&f, branch);
    if (relay == root) {
        weft_plan_copy(plan, result, combined);
    } else {
        weft_plan_send(plan, combined, branch.parent);
    }
    weft_plan_widen(plan);
}
