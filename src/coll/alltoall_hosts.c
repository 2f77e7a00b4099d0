#include "coll/algorithms.h"
#include "coll/coll.h"

/* Each of a host's first `count` ranks is a *lane*, and takes the blocks for `places` ranks of
 * every host: lane j those at places j, j + count and so on. Every host counts as having as many
 * ranks as the largest, so that the lanes exchange equal blocks. A smaller one repeats its ranks.
 */
typedef struct {
    const weft_partition *hosts;
    int count;
    int places;
    size_t block;
} lanes;

/* This rank's blocks by lane, then by host, and then by place. */
static weft_buffer sort_by_lane(weft_plan *plan, const lanes *l, weft_buffer outgoing)
{
    const weft_partition *hosts = l->hosts;
    const size_t count = (size_t)l->count * hosts->count * l->places;
    if (l->count == 1 && count == (size_t)plan->size && weft_is_placed_in_blocks(plan->map)) {
        return outgoing;
    }
    const weft_blocks sorted = weft_scratch_blocks(plan, count, l->block);
    int index = 0;
    for (int lane = 0; lane < l->count; lane++) {
        for (int host = 0; host < hosts->count; host++) {
            for (int i = 0; i < l->places; i++) {
                const int rank = weft_member_at(hosts, host, lane + i * l->count);
                weft_plan_copy(plan, weft_block(sorted, index++),
                               weft_slice(outgoing, rank * l->block, l->block));
            }
        }
    }
    return sorted.whole;
}

/* From what a lane has by sender and then by host, to the opposite order. */
static void sort_by_host(weft_plan *plan, const lanes *l, int senders, weft_blocks to,
                         weft_blocks from)
{
    const weft_partition *hosts = l->hosts;
    for (int host = 0; host < hosts->count; host++) {
        for (int sender = 0; sender < hosts->largest; sender++) {
            weft_plan_copy(plan, weft_block(to, host * hosts->largest + sender),
                           weft_block(from, sender % senders * hosts->count + host));
        }
    }
}

/* Gives each of a lane's ranks its blocks, which have `arrived` by host, by sender and by place. */
static void deliver(weft_plan *plan, const lanes *l, weft_buffer arrived, weft_buffer room,
                    weft_buffer incoming)
{
    const weft_partition *hosts = l->hosts;
    const int ranks = hosts->starts[hosts->count];
    for (int i = (plan->size - 1 - plan->rank) / l->count; i >= 0; i--) {
        const weft_buffer theirs =
            i == 0 ? incoming : weft_slice(room, i * incoming.bytes, incoming.bytes);
        for (int rank = 0; rank < ranks; rank++) {
            const size_t sender = hosts->part_of[rank] * hosts->largest + hosts->place_of[rank];
            weft_plan_copy(plan, weft_slice(theirs, rank * l->block, l->block),
                           weft_slice(arrived, (sender * l->places + i) * l->block, l->block));
        }
        if (i > 0) {
            weft_plan_send(plan, theirs, plan->rank + i * l->count);
        }
    }
}

/* Alltoall by hosts: the ranks of a host hand their blocks to its lanes, each of which exchanges
 * with the same lane of the other hosts. Best for short blocks.
 * Cost: an alltoall among k ranks, one among h of blocks of k * places * block, and a scatter. */
WEFT_NOINLINE void weft_alltoall_hosts(weft_plan *plan, weft_buffer outgoing, weft_buffer incoming,
                                       int places, weft_alltoall_algorithm *between_hosts)
{
    const weft_partition *hosts = &plan->map->hosts;
    const lanes l = {hosts, (hosts->largest + places - 1) / places, places,
                     outgoing.bytes / plan->size};
    const weft_team host = weft_team_within(hosts, plan->rank);
    const weft_team lane = weft_team_across(hosts, plan->rank, host.rank);
    const size_t run = places * l.block; /* what one rank has for one lane of one host */
    const weft_blocks by_lane = {
        .whole = sort_by_lane(plan, &l, outgoing), .unit = hosts->count * run, .longer = l.count};

    weft_plan_narrow(plan, host);
    if (host.rank >= l.count) {
        weft_alltoallv(plan, by_lane, weft_equal_blocks(weft_bytes(NULL, 0), 0));
        weft_plan_wait(plan);
        weft_plan_recv(plan, incoming, host.rank % l.count);
        weft_plan_widen(plan);
        return;
    }
    const weft_blocks in = weft_scratch_blocks(plan, (size_t)hosts->count * hosts->largest, run);
    const weft_blocks out = weft_scratch_blocks(plan, (size_t)hosts->count * hosts->largest, run);
    weft_alltoallv(plan, by_lane, weft_equal_blocks(in.whole, by_lane.unit));
    weft_plan_wait(plan);
    sort_by_host(plan, &l, host.size, out, in);

    weft_plan_narrow(plan, lane);
    between_hosts(plan, weft_equal_blocks(out.whole, hosts->largest * run),
                  weft_equal_blocks(in.whole, hosts->largest * run));
    weft_plan_wait(plan);
    weft_plan_narrow(plan, host);
    deliver(plan, &l, in.whole, out.whole, incoming);
    weft_plan_widen(plan);
}
