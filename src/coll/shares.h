/* Reductions that are divided by share: recursive halving, with any radix.
 *
 * A subtree's value is cut into equal *shares*, each of which one of its ranks *owns*. At each
 * level the owners in a subtree's children cut their shares further, and each new owner combines
 * its share of all the children. Owners are drawn only from children that lack no rank. */
#pragma once

#include "coll/plan.h"

/* A share is worth cutting down to the first if it goes on in slots to few ranks, and otherwise to
 * the second. */
enum {
    WEFT_SHORT_SHARE = 256,
    WEFT_USUAL_SHARE = 1024,
};

/* For a whole subtree, and for the last if that lacks ranks. */
typedef struct {
    int whole;
    int last;
} weft_by_subtree;

typedef struct {
    weft_plan *plan;
    const weft_levels *levels;
    int shared;   /* The levels below this work in slots. Each of the others must have radix 2. */
    int owners;   /* of the result */
    size_t share; /* the length of each of theirs */
    weft_by_subtree splits[WEFT_MOST_LEVELS];     /* how many children have owners at a level */
    weft_by_subtree counts[WEFT_MOST_LEVELS + 1]; /* the owners in a subtree of a level's width */
    int owned[WEFT_MOST_LEVELS + 1];              /* this rank's share of its own, or -1 */
} weft_shares;

/* Begins a stage, for rounds of up to `round` bytes of `data`. No share is cut shorter than
 * `shortest`. */
void weft_shares_start(weft_shares *shares, weft_plan *plan, const weft_levels *levels, int shared,
                       weft_buffer data, size_t round, size_t shortest);

/* Who owns a share of the result. */
int weft_shares_owner(const weft_shares *shares, int share);

/* Reduces one round, and waits. It works in `sum`, which may be `data`, and leaves each owner its
 * share there. */
void weft_shares_reduce(weft_shares *shares, weft_buffer data, weft_buffer sum);

/* Then either all ranks get all shares, or if all levels are shared, the root may. Each waits. */
void weft_shares_allgather(weft_shares *shares, weft_buffer sum);
void weft_shares_gather(weft_shares *shares, weft_buffer sum, int root);
