/* The compiled form of a datatype: a header and then nodes, in one block that holds no pointer.
 *
 * A node is named by its offset in bytes from the header, and comes after its children. It
 * describes at least one data byte, and its displacements count from the first byte of its stream.
 * No two nodes of a layout are equal. */
#pragma once

#include "datatype/datatype.h"

struct weft_layout {
    size_t bytes;     /* of the header and the nodes */
    ptrdiff_t origin; /* where the stream's first byte is, from the user's base */
    size_t element;   /* the node that the stream repeats for ever, or 0 if it is one endless run */
    ptrdiff_t stride; /* from one repeat to the next */
};

typedef enum {
    WEFT_NODE_RUN,    /* `size` adjacent bytes */
    WEFT_NODE_STRIDE, /* `count` of `child`, `stride` bytes apart */
    WEFT_NODE_LIST,   /* `count` entries, described by the tables that follow the node */
} weft_node_kind;

typedef struct {
    size_t kind;
    size_t size;  /* data bytes */
    size_t runs;  /* how many runs those bytes are copied as */
    size_t count; /* at least 2, or 0 in a run */
    ptrdiff_t stride;
    size_t child; /* 0 in a run, and in a *mixed* list, whose entries differ */
} weft_node;

static inline const weft_node *weft_layout_node(const weft_layout *layout, size_t name)
{
    return (const weft_node *)((const char *)layout + name);
}

static inline bool weft_node_is_mixed(const weft_node *node)
{
    return node->kind == WEFT_NODE_LIST && node->child == 0;
}

/* Where each entry of a list is. */
static inline const ptrdiff_t *weft_list_displacements(const weft_node *list)
{
    return (const ptrdiff_t *)(list + 1);
}

/* Where each entry of a mixed list begins in the list's stream, and then the list's size. */
static inline const size_t *weft_list_starts(const weft_node *list)
{
    return (const size_t *)(list + 1) + list->count;
}

/* The node of each entry of a mixed list. */
static inline const size_t *weft_list_children(const weft_node *list)
{
    return weft_list_starts(list) + list->count + 1;
}

/* The next three are for a list or a stride, whose entries are its repeats. */

static inline const weft_node *weft_node_entry(const weft_layout *layout, const weft_node *node,
                                               size_t index)
{
    return weft_layout_node(layout, node->child ? node->child : weft_list_children(node)[index]);
}

/* Where an entry begins in the node's stream. */
static inline size_t weft_node_entry_start(const weft_layout *layout, const weft_node *node,
                                           size_t index)
{
    return node->child ? index * weft_layout_node(layout, node->child)->size
                       : weft_list_starts(node)[index];
}

/* The entry that holds byte `offset` of the node's stream, or its count just past its end. */
static inline size_t weft_node_entry_at(const weft_layout *layout, const weft_node *node,
                                        size_t offset)
{
    if (node->child) {
        return offset / weft_layout_node(layout, node->child)->size;
    }
    const size_t *starts = weft_list_starts(node);
    size_t low = 0;
    for (size_t candidates = node->count + 1; candidates > 1;) {
        const size_t half = candidates / 2;
        low += starts[low + half] <= offset ? half : 0;
        candidates -= half;
    }
    return low;
}

/* The room that a node takes with its tables. */
static inline size_t weft_node_bytes(const weft_node *node)
{
    if (node->kind != WEFT_NODE_LIST) {
        return sizeof(*node);
    }
    return sizeof(*node) + sizeof(size_t) * (node->child ? node->count : 3 * node->count + 1);
}
