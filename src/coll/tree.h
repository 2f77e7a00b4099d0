/* Combines one operand from every rank in tree order, whatever order they come in.
 *
 * An operand is merged as soon as its sibling is there, so operands that come in ring order leave
 * at most two subtrees of each height waiting. */
#pragma once

#include "coll/plan.h"

enum {
    WEFT_TREE_MOST_WAITING = 2 * 31 + 2
};

/* The combined value of leaves [first, first + width), as far as there are such leaves. */
typedef struct {
    int64_t first;
    int64_t width;
    weft_buffer value;
} weft_subtree;

typedef struct {
    weft_plan *plan;
    int leaves;
    weft_buffer largest; /* the type and length of its scratch buffers */
    weft_buffer own;
    weft_buffer result;
    int waiting_count;
    int spare_count;
    weft_subtree waiting[WEFT_TREE_MOST_WAITING];
    weft_buffer spare[WEFT_TREE_MOST_WAITING];
} weft_tree;

/* Prepares for operands that are no longer than `largest`. There must be two ranks or more. */
void weft_tree_start(weft_tree *tree, weft_plan *plan, weft_buffer largest);

/* Begins a reduction with this rank's operand, which may be `result`. */
void weft_tree_begin(weft_tree *tree, weft_buffer own, weft_buffer result);

/* Takes in one rank's operand, and waits. The last one leaves the result. */
void weft_tree_receive(weft_tree *tree, int rank);

/* Step 1 to p - 1 of a ring reduce-scatter: sends `outgoing` to its owner, `step` ranks ahead,
 * takes in the operand of the rank `step` behind, and waits. The last step leaves the result. */
void weft_tree_ring_step(weft_tree *tree, int step, weft_buffer outgoing);
