/* The aligned binary tree over a partition, with a choice of who holds each node that changes from
 * one segment of the data to the next.
 *
 * A node is held by the holder of one of its two children, so each is one message. Over a few
 * segments every host holds about as many nodes as another, as in recursive halving, and yet each
 * deals only with a few others at each level. The leaves are the ranks if the parts are units, and
 * otherwise the parts. */
#pragma once

#include "coll/plan.h"

enum {
    WEFT_RELAYS = 4, /* So many ranks of a part take turns at standing for it. */
};

typedef struct {
    const weft_host_map *map;
    const weft_partition *parts;
    size_t turn;
    int pinned;  /* a rank that stands for its part whatever the turn, or -1 */
    bool rooted; /* That rank also holds every node above its part. */
} weft_rotation;

/* The levels at which messages may pass. Level l joins subtrees of 2^l leaves. */
typedef struct {
    int lowest;
    int count;
} weft_level_range;

weft_level_range weft_rotation_levels(const weft_rotation *tree);

/* The rank that stands for a part, and the one that holds the whole tree. */
int weft_relay_of(const weft_rotation *tree, int part);
int weft_top_of(const weft_rotation *tree);

/* The message that a level has for a rank. It serves the subtree of the one that is the child. */
typedef struct {
    int peer; /* or -1 if there is none */
    bool to_parent;
    weft_side side; /* of the child's subtree */
    int first;      /* that subtree is [first, end) of the partition's `members` */
    int end;
} weft_edge;

weft_edge weft_edge_at(const weft_rotation *tree, int level, int rank);
