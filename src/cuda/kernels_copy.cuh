/* Packing and unpacking on a device. Each thread finds the place of its own word, from nothing but
 * the word's position in the stream. Distances are modulo 2^64, so strides may be negative. */
#pragma once

#include "cuda/kernels_grid.cuh"

/* The layout's accessors are wanted as device functions. */
#define inline __device__ inline
#include "datatype/layout.h"
#undef inline

/* How far byte `position` of the stream is in memory from byte 0. */
DEVICE size_t distance_of(const weft_nest_copy &nest, size_t position)
{
    size_t distance = 0;
    for (unsigned i = 0; i < WEFT_NEST_LEVELS; i++) {
        if (i == nest.depth) {
            break;
        }
        const weft_level &level = nest.levels[i];
        const size_t index = (position + __umul64hi(position, level.multiplier)) >> level.shift;
        position -= index * level.size;
        distance += index * level.stride;
    }
    return distance + position;
}

DEVICE size_t find_entry(const weft_node *mixed_list, size_t position)
{
    const size_t *starts = weft_list_starts(mixed_list);
    size_t low = 0;
    for (size_t candidates = mixed_list->count; candidates > 1;) {
        const size_t half = candidates / 2;
        low += starts[low + half] <= position ? half : 0;
        candidates -= half;
    }
    return low;
}

/* The same for any layout that is not dense. */
DEVICE size_t distance_of(const weft_layout &layout, size_t position)
{
    const weft_node *node = weft_layout_node(&layout, layout.element);
    size_t distance = position / node->size * layout.stride;
    position %= node->size;
    while (node->kind != WEFT_NODE_RUN) {
        const weft_node *parent = node;
        size_t index;
        if (weft_node_is_mixed(parent)) {
            index = find_entry(parent, position);
            node = weft_layout_node(&layout, weft_list_children(parent)[index]);
            position -= weft_list_starts(parent)[index];
        } else {
            node = weft_layout_node(&layout, parent->child);
            index = position / node->size;
            position -= index * node->size;
        }
        distance += parent->kind == WEFT_NODE_LIST ? weft_list_displacements(parent)[index]
                                                   : index * parent->stride;
    }
    return distance + position;
}

template <typename Shape> DEVICE void copy_range(const weft_range &range, const Shape &shape)
{
    with_word(range.width, [&](auto word) {
        using Word = decltype(word);
        for (size_t i = thread_number(); i < range.words; i += thread_count()) {
            const ptrdiff_t distance = distance_of(shape, range.offset + i * sizeof(Word));
            Word *const in_memory = (Word *)(range.memory + distance);
            Word *const in_stream = (Word *)range.packed + i;
            if (range.packing) {
                *in_stream = *in_memory;
            } else {
                *in_memory = *in_stream;
            }
        }
    });
}
