/* K-nomial trees over aligned subtrees. The radix is a power of two, and 2 gives a binomial tree.
 */
#pragma once

#include "coll/blocks.h"
#include "coll/plan.h"

enum {
    WEFT_BINOMIAL = 2,

    /* Between hosts, sending seven short messages takes about as long as one takes to arrive. So
     * this tree, up and down, is as quick as recursive doubling, and has far fewer messages. */
    WEFT_HOSTS_RADIX = 8,
    WEFT_FLAT_TREE = 1 << 30,
};

/* Who stands for the aligned subtree of `width` ranks that `member` is in: the root, or else its
 * first. */
static inline int weft_holder(int member, int64_t width, int root)
{
    const int first = (int)(member & -width);
    return (root & -width) == first ? root : first;
}

/* The largest aligned subtree that this rank stands for, which is ranks [first, end). */
typedef struct {
    int first;
    int end;
    int parent; /* the root's is itself */
} weft_branch;

static inline weft_branch weft_subtree_with(const weft_plan *plan, int member, int64_t width,
                                            int parent)
{
    const int first = (int)(member & -width);
    return (weft_branch){first, (int)weft_min(first + width, plan->size), parent};
}

static inline weft_branch weft_branch_of(const weft_plan *plan, int root, int radix)
{
    int64_t width = 1;
    while (width < plan->size && weft_holder(plan->rank, radix * width, root) == plan->rank) {
        width *= radix;
    }
    return weft_subtree_with(plan, plan->rank, width, weft_holder(plan->rank, radix * width, root));
}

/* The branch of the child that has `member` of this rank's branch. That child is its first rank.
 * This rank itself counts as a child with no others. */
static inline weft_branch weft_child_with(const weft_plan *plan, int member, int radix)
{
    int64_t width = 1;
    while ((member ^ plan->rank) >= radix * width) {
        width *= radix;
    }
    return weft_subtree_with(plan, member, width, plan->rank);
}

/* Takes a child off one end of the `rest` of this rank's branch, which must have one. The wider end
 * goes first, since its data has the further to go. */
static inline weft_branch weft_take_widest_child(const weft_plan *plan, weft_branch *rest,
                                                 int radix)
{
    const bool is_first = (rest->first ^ plan->rank) > ((rest->end - 1) ^ plan->rank);
    const weft_branch child = weft_child_with(plan, is_first ? rest->first : rest->end - 1, radix);
    *(is_first ? &rest->first : &rest->end) = is_first ? child.end : child.first;
    return child;
}

/* Where a rank holds the blocks of its branch: in `all` if it has that, or else in `mine` if that
 * is the only one, or else in scratch. */
static inline weft_buffer weft_branch_blocks(weft_plan *plan, weft_branch branch, weft_buffer mine,
                                             const weft_blocks *all)
{
    if (all->whole.type) {
        return weft_block_range(*all, branch.first, branch.end);
    }
    const size_t bytes = weft_block_offset(all, branch.end) - weft_block_offset(all, branch.first);
    return branch.end - branch.first == 1 ? mine : weft_plan_scratch(plan, weft_bytes(NULL, bytes));
}

/* A child's blocks, among those that are `held` for a branch. */
static inline weft_buffer weft_child_blocks(weft_buffer held, weft_branch branch, weft_branch child,
                                            const weft_blocks *all)
{
    const size_t start = weft_block_offset(all, child.first);
    return weft_slice(held, start - weft_block_offset(all, branch.first),
                      weft_block_offset(all, child.end) - start);
}
