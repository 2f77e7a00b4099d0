#include "coll/algorithms.h"
#include "coll/shares.h"
#include "coll/slots.h"

/* Bytes [start, end) of the whole vector. It is empty unless start < end. */
typedef struct {
    size_t start;
    size_t end;
} range;

static range overlap(range a, range b)
{
    return (range){weft_max(a.start, b.start), weft_min(a.end, b.end)};
}

/* The bytes of `part` in a buffer that has those of `whole`. */
static weft_buffer within(weft_buffer buffer, range whole, range part)
{
    return part.start < part.end
               ? weft_slice(buffer, part.start - whole.start, part.end - part.start)
               : weft_slice(buffer, 0, 0);
}

static range block_of(const weft_blocks *data, int rank)
{
    return (range){weft_block_offset(data, rank), weft_block_offset(data, rank + 1)};
}

static range share_of(const weft_shares *shares, range round, int share)
{
    const size_t start = round.start + share * shares->share;
    return overlap(round, (range){start, start + shares->share});
}

/* Writes this rank's share for the ranks whose blocks it is in. None below `*first` has such a
 * block, in this round or a later one. */
static void write_share(weft_plan *plan, const weft_blocks *data, weft_buffer sum, range round,
                        range share, int *first)
{
    while (block_of(data, *first).end <= share.start) {
        ++*first;
    }
    int count = 1;
    while (block_of(data, *first + count - 1).end < share.end) {
        count++;
    }
    for (int place = 0; place < count; place++) {
        const int rank = *first + (place + count - *first % count) % count;
        const weft_buffer part = within(sum, round, overlap(share, block_of(data, rank)));
        weft_plan_part(plan, part, part.bytes > 0 ? rank : plan->rank);
    }
    weft_plan_write_each(plan);
}

static void read_block(const weft_shares *shares, weft_buffer sum, range round, weft_buffer result,
                       range block)
{
    weft_plan *plan = shares->plan;
    const range wanted = overlap(round, block);
    for (size_t at = wanted.start; at < wanted.end;) {
        const int share = (int)((at - round.start) / shares->share);
        const range part = overlap(wanted, share_of(shares, round, share));
        const int owner = weft_shares_owner(shares, share);
        if (owner == plan->rank) {
            weft_plan_copy(plan, within(result, block, part), within(sum, round, part));
        } else {
            weft_plan_part(plan, within(result, block, part), owner);
        }
        at = part.end;
    }
    weft_plan_read(plan, plan->rank);
}

/* Reduce-scatter by recursive halving, in shared memory: all ranks reduce a round of the vector
 * together, and each then reads what that has of its block. Best for many ranks.
 * Cost: (levels + 1) * latency a round + about 2 * n / bandwidth. */
WEFT_NOINLINE void weft_reduce_scatter_halving(weft_plan *plan, const weft_levels *levels,
                                               weft_blocks data, weft_buffer result, size_t round)
{
    const weft_buffer room = weft_plan_scratch(plan, weft_slice(data.whole, 0, round));
    weft_shares shares;
    weft_shares_start(&shares, plan, levels, levels->count, data.whole, round, WEFT_SHORT_SHARE);
    const int own = shares.owned[levels->count];
    int first = 0;
    for (size_t offset = 0; offset < data.whole.bytes; offset += round) {
        const weft_buffer mine = weft_slice(data.whole, offset, round);
        const weft_buffer sum = weft_slice(room, 0, mine.bytes);
        const range now = {offset, offset + mine.bytes};
        weft_shares_reduce(&shares, mine, sum);
        const range share = own >= 0 ? share_of(&shares, now, own) : (range){0};
        if (share.start < share.end) {
            write_share(plan, &data, sum, now, share, &first);
        }
        read_block(&shares, sum, now, result, block_of(&data, plan->rank));
        weft_plan_next_phase(plan);
    }
}
