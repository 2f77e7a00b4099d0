/* The nodes of a layout while it is compiled: a growing set in which equal nodes are one, so that
 * comparing two names compares two whole layouts. */
#pragma once

#include "datatype/layout.h"

/* Starts as all zeros. */
typedef struct {
    char *bytes;
    size_t used;
    size_t capacity;
    size_t *slots; /* a hash table of names, at most half full; 0 is an empty slot */
    size_t slot_count;
    size_t node_count;
} weft_nodes;

/* Valid until the next draft. */
static inline weft_node *weft_nodes_at(const weft_nodes *nodes, size_t name)
{
    return (weft_node *)(nodes->bytes + name);
}

/* Writes a new node, and makes room after it for the caller to fill in its tables. */
int weft_nodes_draft(weft_nodes *nodes, weft_node node, weft_node **draft);

/* Adds the latest draft unless the set has its equal. Returns its name either way. */
size_t weft_nodes_add(weft_nodes *nodes);

/* Makes a layout of `header` and the nodes that it reaches, in an order that depends on them
 * alone. After this the set can only be freed. */
int weft_nodes_extract(weft_nodes *nodes, weft_layout header, weft_layout **layout);

void weft_nodes_free(weft_nodes *nodes);
