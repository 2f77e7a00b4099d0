/* Data that has one block for each rank, or for each neighbour. */
#pragma once

#include "buffer/buffer.h"

/* The blocks are cut from `whole`, and the first `longer` have one unit more than the rest, unless
 * `starts`, `bounds` or `list` is set. */
typedef struct {
    weft_buffer whole;
    size_t unit;
    size_t units_each;
    size_t longer;
    const int *starts;       /* block i is units [starts[i], starts[i + 1]) */
    const size_t *bounds;    /* block i is bytes [bounds[i], bounds[i + 1]) */
    const weft_buffer *list; /* block i is list[i], and there is no whole to take a range of */
} weft_blocks;

static inline weft_blocks weft_equal_blocks(weft_buffer whole, size_t block_bytes)
{
    return (weft_blocks){.whole = whole, .unit = block_bytes, .units_each = 1};
}

static inline weft_blocks weft_cut_blocks(weft_buffer whole, size_t unit, int count)
{
    const size_t units = whole.bytes / unit;
    return (weft_blocks){
        .whole = whole, .unit = unit, .units_each = units / count, .longer = units % count};
}

static inline weft_blocks weft_listed_blocks(const weft_buffer *list)
{
    return (weft_blocks){.list = list};
}

static inline size_t weft_block_offset(const weft_blocks *all, size_t index)
{
    if (all->starts) {
        return all->starts[index] * all->unit;
    }
    if (all->bounds) {
        return all->bounds[index];
    }
    return (index * all->units_each + weft_min(index, all->longer)) * all->unit;
}

/* Blocks [first, end) as one buffer. */
static inline weft_buffer weft_block_range(weft_blocks all, size_t first, size_t end)
{
    const size_t from = weft_block_offset(&all, first);
    return weft_slice(all.whole, from, weft_block_offset(&all, end) - from);
}

/* Always inlined, or its arguments would be copied. */
__attribute__((always_inline)) static inline weft_buffer weft_block(weft_blocks all, int index)
{
    return all.list ? all.list[index] : weft_block_range(all, index, index + 1);
}

static inline bool weft_same_blocks(const weft_blocks *a, const weft_blocks *b)
{
    return a->list ? a->list == b->list : weft_same_place(&a->whole, &b->whole);
}

static inline size_t weft_total_of_blocks(weft_blocks all, int count)
{
    size_t total = 0;
    for (int i = 0; i < count; i++) {
        total += weft_block(all, i).bytes;
    }
    return total;
}

static inline size_t weft_longest_block(weft_blocks all, int count)
{
    size_t longest = 0;
    for (int i = 0; i < count; i++) {
        longest = weft_max(longest, weft_block(all, i).bytes);
    }
    return longest;
}

/* As weft_slice, but empty if the block ends before `offset`. */
static inline weft_buffer weft_segment(weft_buffer block, size_t offset, size_t bytes)
{
    return weft_slice(block, weft_min(offset, block.bytes), bytes);
}

/* The length of as many of the data's elements as fit in `bytes`, and of at least one. */
static inline size_t weft_whole_elements(size_t bytes, weft_buffer data)
{
    return weft_max(bytes / data.type->size, 1) * data.type->size;
}
