#include "datatype/nodes.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

/* The kind of a node that has been extracted. Its `child` is then its new name. */
#define EXTRACTED SIZE_MAX

static size_t hash_node(const weft_node *node)
{
    const size_t bytes = weft_node_bytes(node);
    uint64_t hash = 0;
    for (size_t at = 0; at < bytes; at += sizeof(hash)) {
        uint64_t word;
        memcpy(&word, (const char *)node + at, sizeof(word));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

static bool equal(const weft_node *a, const weft_node *b)
{
    return memcmp(a, b, sizeof(*a)) == 0 && memcmp(a, b, weft_node_bytes(a)) == 0;
}

/* The slot that names the node's equal, or else the empty one where it belongs. */
static size_t *find_slot(const weft_nodes *nodes, const weft_node *node)
{
    const size_t mask = nodes->slot_count - 1;
    size_t index = hash_node(node) & mask;
    while (nodes->slots[index] && !equal(node, weft_nodes_at(nodes, nodes->slots[index]))) {
        index = (index + 1) & mask;
    }
    return &nodes->slots[index];
}

static int grow_slots(weft_nodes *nodes)
{
    const size_t count = weft_max(16, 2 * nodes->slot_count);
    size_t *slots;
    WEFT_TRY(WEFT_ALLOCATE(slots, count));
    free(nodes->slots);
    nodes->slots = slots;
    nodes->slot_count = count;
    for (size_t name = sizeof(weft_layout); name < nodes->used;) {
        const weft_node *node = weft_nodes_at(nodes, name);
        *find_slot(nodes, node) = name;
        name += weft_node_bytes(node);
    }
    return MPI_SUCCESS;
}

int weft_nodes_draft(weft_nodes *nodes, weft_node node, weft_node **draft)
{
    nodes->used = weft_max(nodes->used, sizeof(weft_layout));
    const size_t needed = nodes->used + weft_node_bytes(&node);
    if (needed > nodes->capacity) {
        const size_t capacity = needed + weft_max(nodes->capacity, 512);
        char *bytes = realloc(nodes->bytes, capacity);
        if (!bytes) {
            return weft_fail_memory(capacity);
        }
        nodes->bytes = bytes;
        nodes->capacity = capacity;
    }
    if (2 * nodes->node_count >= nodes->slot_count) {
        WEFT_TRY(grow_slots(nodes));
    }
    *draft = weft_nodes_at(nodes, nodes->used);
    **draft = node;
    return MPI_SUCCESS;
}

size_t weft_nodes_add(weft_nodes *nodes)
{
    const weft_node *draft = weft_nodes_at(nodes, nodes->used);
    size_t *slot = find_slot(nodes, draft);
    if (*slot == 0) {
        *slot = nodes->used;
        nodes->used += weft_node_bytes(draft);
        nodes->node_count++;
    }
    return *slot;
}

/* Appends a node to the layout, after its children, and returns its name there. */
static size_t extract_node(weft_nodes *nodes, size_t name, weft_layout *layout)
{
    weft_node *node = weft_nodes_at(nodes, name);
    if (node->kind == EXTRACTED) {
        return node->child;
    }
    if (weft_node_is_mixed(node)) {
        size_t *children = (size_t *)weft_list_children(node);
        for (size_t i = 0; i < node->count; i++) {
            children[i] = extract_node(nodes, children[i], layout);
        }
    } else if (node->child) {
        node->child = extract_node(nodes, node->child, layout);
    }
    const size_t new_name = layout->bytes;
    layout->bytes += weft_node_bytes(node);
    memcpy((char *)layout + new_name, node, weft_node_bytes(node));
    node->kind = EXTRACTED;
    node->child = new_name;
    return new_name;
}

int weft_nodes_extract(weft_nodes *nodes, weft_layout header, weft_layout **layout)
{
    const size_t most = weft_max(nodes->used, sizeof(header));
    weft_layout *roomy = malloc(most);
    if (!roomy) {
        return weft_fail_memory(most);
    }
    *roomy = header;
    roomy->bytes = sizeof(header);
    if (header.element) {
        roomy->element = extract_node(nodes, header.element, roomy);
    }
    weft_layout *fitted = realloc(roomy, roomy->bytes);
    *layout = fitted ? fitted : roomy;
    return MPI_SUCCESS;
}

void weft_nodes_free(weft_nodes *nodes)
{
    free(nodes->bytes);
    free(nodes->slots);
}
