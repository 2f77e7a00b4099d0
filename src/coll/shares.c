#include "coll/shares.h"

#include "coll/algorithms.h"
#include "coll/slots.h"

enum {
    SHORTEST_SHARE_IF_CROWDED = 4096
};

static int power_of_two_in(int number)
{
    return number > 0 ? 1 << (31 - __builtin_clz(number)) : 0;
}

/* For the subtree that begins at `first`, and has the width of `level`. */
static int pick(const weft_shares *shares, weft_by_subtree values, int level, int first)
{
    return first + shares->levels->widths[level] > shares->plan->size ? values.last : values.whole;
}

static int owners_in(const weft_shares *shares, int level, int first)
{
    return pick(shares, shares->counts[level], level, first);
}

static int own_subtree(const weft_shares *shares, int level)
{
    return (int)(shares->plan->rank & -shares->levels->widths[level]);
}

static int owner_of(const weft_shares *shares, int level, int first, int share)
{
    for (; level > 0 && share > 0; level--) {
        const int split = pick(shares, shares->splits[level - 1], level, first);
        if (split > 1) {
            first += share % split * (int)shares->levels->widths[level - 1];
            share /= split;
        }
    }
    return first;
}

int weft_shares_owner(const weft_shares *shares, int share)
{
    return owner_of(shares, shares->levels->count, 0, share);
}

/* Below the top, every count is a power of two, so that a share lies within one of each child's. */
static void count_owners(weft_shares *shares, int most)
{
    const int64_t *widths = shares->levels->widths;
    shares->counts[0] = (weft_by_subtree){1, 1};
    for (int level = 0; level < shares->levels->count; level++) {
        const weft_by_subtree below = shares->counts[level];
        assert(below.whole > 0);
        const int room = most / below.whole;
        const bool is_top = level + 1 == shares->levels->count;
        const int whole = (int)weft_min(widths[level + 1] / widths[level], room);
        const int last =
            (int)weft_min(shares->plan->size % widths[level + 1] / widths[level], room);
        const weft_by_subtree split = {is_top ? whole : power_of_two_in(whole),
                                       is_top ? last : power_of_two_in(last)};
        shares->splits[level] = split;
        shares->counts[level + 1] = (weft_by_subtree){
            below.whole * split.whole, split.last > 0 ? below.whole * split.last : below.last};
    }
    shares->owners = owners_in(shares, shares->levels->count, 0);
    assert(shares->owners > 0);
}

static void find_own_shares(weft_shares *shares)
{
    shares->owned[0] = 0;
    for (int level = 0; level < shares->levels->count; level++) {
        const int first = own_subtree(shares, level + 1);
        const int split = pick(shares, shares->splits[level], level + 1, first);
        const int child = (int)((shares->plan->rank - first) / shares->levels->widths[level]);
        const int below = shares->owned[level];
        shares->owned[level + 1] = split == 0                    ? below
                                   : below >= 0 && child < split ? below * split + child
                                                                 : -1;
    }
}

void weft_shares_start(weft_shares *shares, weft_plan *plan, const weft_levels *levels, int shared,
                       weft_buffer data, size_t round, size_t shortest)
{
    const size_t longest = weft_min(data.bytes, round);
    const size_t element = data.type->size;
    const size_t unit = WEFT_CACHE_LINE % element == 0 ? WEFT_CACHE_LINE : element;
    shortest = plan->crowded && !plan->map ? SHORTEST_SHARE_IF_CROWDED : shortest;
    shares->plan = plan;
    shares->levels = levels;
    shares->shared = shared;
    count_owners(shares,
                 (int)weft_max(weft_min(longest / weft_max(shortest, unit), plan->size), 1));
    find_own_shares(shares);
    shares->share = weft_round_up((longest + shares->owners - 1) / shares->owners, unit);
    weft_plan_begin_stage(plan, data.bytes);
}

/* Share `index` of `count`. The last of a round may be short, or empty. */
static weft_buffer share_of(const weft_shares *shares, weft_buffer all, int index, int count)
{
    const size_t length = shares->owners / count * shares->share;
    return weft_segment(all, index * length, length);
}

/* This rank's share in its subtree of a level's width. */
static weft_buffer own_share(const weft_shares *shares, int level, weft_buffer all)
{
    return share_of(shares, all, shares->owned[level],
                    owners_in(shares, level, own_subtree(shares, level)));
}

static void send_to_other(weft_plan *plan, weft_buffer data, int peer)
{
    if (peer != plan->rank) {
        weft_plan_send(plan, data, peer);
    }
}

static void recv_from_other(weft_plan *plan, weft_buffer into, int peer)
{
    if (peer != plan->rank) {
        weft_plan_recv(plan, into, peer);
    }
}

/* Gives `verb` each piece that a level cuts this rank's share into, with the piece's owner. */
static void each_piece(const weft_shares *shares, int level, weft_transfer *verb, weft_buffer all)
{
    const int first = own_subtree(shares, level + 1);
    const int count = owners_in(shares, level + 1, first);
    const int pieces = count / owners_in(shares, level, own_subtree(shares, level));
    for (int piece = 0; piece < pieces; piece++) {
        const int share = shares->owned[level] * pieces + piece;
        verb(shares->plan, share_of(shares, all, share, count),
             owner_of(shares, level + 1, first, share));
    }
}

/* The rank in a child whose share contains the one that a level gives this rank. */
static int partner_in(const weft_shares *shares, int level, int child)
{
    const int pieces = owners_in(shares, level + 1, own_subtree(shares, level + 1)) /
                       owners_in(shares, level, child);
    return owner_of(shares, level, child, shares->owned[level + 1] / pieces);
}

/* Gives `verb` this rank's partner in each child. */
static void each_child(const weft_shares *shares, int level, weft_transfer *verb, weft_buffer mine,
                       weft_buffer others)
{
    weft_plan *plan = shares->plan;
    const int first = own_subtree(shares, level + 1);
    const int end = (int)weft_min(first + shares->levels->widths[level + 1], plan->size);
    for (int child = first; child < end; child += (int)shares->levels->widths[level]) {
        const int peer = partner_in(shares, level, child);
        verb(plan, peer == plan->rank ? mine : others, peer);
    }
}

/* Whether this rank's subtree above a level has a second child, and this rank a share in its own.
 */
static bool takes_part(const weft_shares *shares, int level)
{
    return shares->owned[level] >= 0 &&
           own_subtree(shares, level + 1) + shares->levels->widths[level] < shares->plan->size;
}

static void combine_with_sibling(const weft_shares *shares, int level, weft_buffer mine,
                                 weft_buffer sum)
{
    const int sibling = own_subtree(shares, level) ^ (int)shares->levels->widths[level];
    weft_plan_recv_reduce(shares->plan, sum, mine, partner_in(shares, level, sibling),
                          sibling < shares->plan->rank ? WEFT_LEFT : WEFT_RIGHT);
}

static void reduce_level(const weft_shares *shares, int level, weft_buffer data, weft_buffer sum)
{
    weft_plan *plan = shares->plan;
    const bool in_slots = level < shares->shared;
    each_piece(shares, level, in_slots ? weft_plan_part : send_to_other, data);
    if (in_slots) {
        weft_plan_write_each(plan);
    }
    if (shares->owned[level + 1] < 0) {
        weft_plan_wait(plan);
        return;
    }
    const weft_buffer mine = own_share(shares, level + 1, data);
    const weft_buffer out = own_share(shares, level + 1, sum);
    if (in_slots) {
        each_child(shares, level, weft_plan_part, mine, out);
        weft_plan_read_reduce(plan, out, shares->owned[level + 1]);
    } else {
        combine_with_sibling(shares, level, mine, out);
    }
}

void weft_shares_reduce(weft_shares *shares, weft_buffer data, weft_buffer sum)
{
    for (int level = 0; level < shares->levels->count; level++) {
        if (takes_part(shares, level)) {
            reduce_level(shares, level, data, sum);
            data = sum;
        }
        weft_plan_next_phase(shares->plan);
    }
}

static void allgather_level(const weft_shares *shares, int level, weft_buffer sum)
{
    weft_plan *plan = shares->plan;
    const bool in_slots = level < shares->shared;
    if (shares->owned[level + 1] >= 0) {
        const weft_buffer mine = own_share(shares, level + 1, sum);
        each_child(shares, level, in_slots ? weft_plan_part : send_to_other, mine, mine);
        if (in_slots) {
            weft_plan_write_once(plan);
        }
    }
    each_piece(shares, level, in_slots ? weft_plan_part : recv_from_other, sum);
    if (in_slots) {
        weft_plan_read(plan, 0);
    } else {
        weft_plan_wait(plan);
    }
}

void weft_shares_allgather(weft_shares *shares, weft_buffer sum)
{
    for (int level = shares->levels->count - 1; level >= 0; level--) {
        if (takes_part(shares, level)) {
            allgather_level(shares, level, sum);
        }
        weft_plan_next_phase(shares->plan);
    }
}

void weft_shares_gather(weft_shares *shares, weft_buffer sum, int root)
{
    weft_plan *plan = shares->plan;
    const int top = shares->levels->count;
    if (plan->rank == root) {
        for (int share = 0; share < shares->owners; share++) {
            weft_plan_part(plan, share_of(shares, sum, share, shares->owners),
                           weft_shares_owner(shares, share));
        }
        weft_plan_read(plan, 0);
    } else if (shares->owned[top] >= 0) {
        weft_plan_part(plan, own_share(shares, top, sum), root);
        weft_plan_write_once(plan);
        weft_plan_wait(plan);
    }
    weft_plan_next_phase(plan);
}
