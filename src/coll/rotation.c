#include "coll/rotation.h"

#include "coll/algorithms.h"

enum {
    /* The holders repeat after 2^4 turns, which bounds a host's partners and leaves the busiest
     * with log h / 16 more than its share. */
    TURN_BITS = 4,
};

static int leaves_of(const weft_rotation *tree)
{
    return tree->parts->subtrees ? tree->map->size : tree->parts->count;
}

static int part_at(const weft_rotation *tree, int64_t leaf)
{
    return tree->parts->subtrees ? tree->parts->part_of[leaf] : (int)leaf;
}

static int leaf_of(const weft_rotation *tree, int rank)
{
    return tree->parts->subtrees ? rank : tree->parts->part_of[rank];
}

static int64_t end_of(const weft_rotation *tree, int64_t first, int level)
{
    return (int64_t)weft_min(first + ((int64_t)1 << level), leaves_of(tree));
}

static bool is_one_part(const weft_rotation *tree, int64_t first, int level)
{
    return part_at(tree, first) == part_at(tree, end_of(tree, first, level) - 1);
}

static bool shares_host_with_next(const weft_rotation *tree, int64_t leaf)
{
    const int *host_of = tree->map->hosts.part_of;
    return tree->parts->subtrees && leaf + 1 < leaves_of(tree) &&
           host_of[leaf] == host_of[leaf + 1];
}

weft_level_range weft_rotation_levels(const weft_rotation *tree)
{
    const int lowest = tree->parts->subtrees ? __builtin_ctz(tree->map->width) : 0;
    return (weft_level_range){lowest, weft_ceiling_log(leaves_of(tree)) - lowest};
}

/* Whether the parent of two subtrees of a level is held on the right. */
static bool right_holds(const weft_rotation *tree, int64_t left, int64_t right, int level)
{
    const int64_t end = end_of(tree, right, level);
    const int root = tree->rooted ? leaf_of(tree, tree->pinned) : -1;
    if (root >= left && root < end) {
        return root >= right;
    }
    /* Where a host ends inside a subtree, that is a chain of ever larger units. Each takes in the
     * value so far, and the chain begins on the host of the unit that comes next. */
    if (is_one_part(tree, left, level) != is_one_part(tree, right, level)) {
        return is_one_part(tree, right, level);
    }
    const bool is_left_child = !(left >> (level + 1) & 1);
    if (is_one_part(tree, left, level) &&
        shares_host_with_next(tree, is_left_child ? end - 1 : left - 1)) {
        return is_left_child;
    }
    /* The bit that changes most often is for the lowest level that joins whole hosts. */
    const int hosts = tree->map->hosts.count;
    const int host_level = weft_ceiling_log((leaves_of(tree) + hosts - 1) / hosts);
    const unsigned bit = (unsigned)(level - host_level) % TURN_BITS;
    return end - right == right - left && (tree->turn >> bit & 1);
}

/* The part that holds the subtree of a level that begins at `first`. */
static int holder_of(const weft_rotation *tree, int64_t first, int level)
{
    while (level > 0 && !is_one_part(tree, first, level)) {
        const int64_t right = first + ((int64_t)1 << --level);
        if (right < leaves_of(tree) && right_holds(tree, first, right, level)) {
            first = right;
        }
    }
    return part_at(tree, first);
}

int weft_relay_of(const weft_rotation *tree, int part)
{
    if (tree->pinned >= 0 && tree->parts->part_of[tree->pinned] == part) {
        return tree->pinned;
    }
    const int turn = (int)(tree->turn % WEFT_RELAYS);
    return weft_member_at(tree->parts, part,
                          turn * weft_part_size(tree->parts, part) / WEFT_RELAYS);
}

int weft_top_of(const weft_rotation *tree)
{
    return weft_relay_of(tree, holder_of(tree, 0, weft_ceiling_log(leaves_of(tree))));
}

static int position_at(const weft_rotation *tree, int64_t leaf)
{
    return tree->parts->subtrees ? (int)leaf : tree->parts->starts[leaf];
}

weft_edge weft_edge_at(const weft_rotation *tree, int level, int rank)
{
    const int part = tree->parts->part_of[rank];
    const int64_t width = (int64_t)1 << level;
    const int64_t own = leaf_of(tree, rank) & -width;
    const int64_t left = own & ~width;
    const int64_t right = own | width;
    if (weft_relay_of(tree, part) != rank || right >= leaves_of(tree) ||
        is_one_part(tree, left, level + 1) || holder_of(tree, own, level) != part) {
        return (weft_edge){.peer = -1};
    }
    const int64_t child = right_holds(tree, left, right, level) ? left : right;
    return (weft_edge){
        .peer = weft_relay_of(tree, holder_of(tree, own ^ width, level)),
        .to_parent = child == own,
        .side = child == left ? WEFT_LEFT : WEFT_RIGHT,
        .first = position_at(tree, child),
        .end = position_at(tree, end_of(tree, child, level)),
    };
}
