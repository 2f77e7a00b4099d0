#include "coll/tree.h"

#include "coll/algorithms.h"

void weft_tree_start(weft_tree *tree, weft_plan *plan, weft_buffer largest)
{
    tree->plan = plan;
    tree->leaves = plan->size;
    tree->largest = largest;
    tree->spare_count = 0;
}

/* A subtree with no sibling stands for its parent. */
static weft_subtree raised(const weft_tree *tree, int64_t first, int64_t width)
{
    while (width < tree->leaves && (first ^ width) >= tree->leaves) {
        width *= 2;
    }
    return (weft_subtree){.first = first, .width = width};
}

static bool is_whole(const weft_tree *tree, const weft_subtree *subtree)
{
    return subtree->width >= tree->leaves;
}

static weft_buffer borrow(weft_tree *tree)
{
    weft_buffer scratch = tree->spare_count > 0 ? tree->spare[--tree->spare_count]
                                                : weft_plan_scratch(tree->plan, tree->largest);
    scratch.bytes = tree->result.bytes;
    return scratch;
}

static void give_back(weft_tree *tree, weft_buffer value)
{
    if (!weft_same_place(&value, &tree->own)) {
        tree->spare[tree->spare_count++] = value;
    }
}

/* If the sibling of `subtree` is waiting, takes its value and makes `subtree` their parent, with a
 * place for its value. */
static bool climb(weft_tree *tree, weft_subtree *subtree, weft_buffer *sibling, weft_side *side)
{
    for (int i = 0; i < tree->waiting_count; i++) {
        const weft_subtree other = tree->waiting[i];
        if (other.width == subtree->width && other.first == (subtree->first ^ subtree->width)) {
            tree->waiting[i] = tree->waiting[--tree->waiting_count];
            *sibling = other.value;
            *side = subtree->first < other.first ? WEFT_LEFT : WEFT_RIGHT;
            *subtree = raised(tree, other.first & ~other.width, 2 * other.width);
            subtree->value = is_whole(tree, subtree) ? tree->result : borrow(tree);
            return true;
        }
    }
    return false;
}

void weft_tree_receive(weft_tree *tree, int rank)
{
    weft_plan *plan = tree->plan;
    weft_subtree subtree = raised(tree, rank, 1);
    weft_buffer sibling;
    weft_side side;
    if (climb(tree, &subtree, &sibling, &side)) {
        weft_plan_recv_reduce(plan, subtree.value, sibling, rank, side);
        give_back(tree, sibling);
    } else {
        subtree.value = borrow(tree);
        weft_plan_recv(plan, subtree.value, rank);
        weft_plan_wait(plan);
    }

    for (weft_buffer child = subtree.value; climb(tree, &subtree, &sibling, &side);
         child = subtree.value) {
        weft_merge(plan, subtree.value, side == WEFT_LEFT ? child : sibling,
                   side == WEFT_LEFT ? sibling : child);
        give_back(tree, child);
        give_back(tree, sibling);
    }
    tree->waiting[tree->waiting_count++] = subtree;
}

void weft_tree_begin(weft_tree *tree, weft_buffer own, weft_buffer result)
{
    tree->own = own;
    tree->result = result;
    tree->waiting[0] = raised(tree, tree->plan->rank, 1);
    tree->waiting[0].value = own;
    tree->waiting_count = 1;
}

void weft_tree_ring_step(weft_tree *tree, int step, weft_buffer outgoing)
{
    weft_plan_send(tree->plan, outgoing, weft_ring_rank(tree->plan, step));
    weft_tree_receive(tree, weft_ring_rank(tree->plan, -step));
}
