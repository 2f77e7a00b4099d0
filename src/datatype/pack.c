/* Packing and unpacking: one walk over a layout, in either direction.
 *
 * At each node a range is a part of one child, some whole children, and a part of another. The
 * functions named copy_part_* find those three, and the others copy whole nodes. */
#include "base/trace.h"
#include "datatype/layout.h"
#include "datatype/moves.h"
#include "datatype/runs.h"

/* Repeats of a node with at most this many runs are copied across: see copy_across. */
#define FEW_RUNS 32
/* A loop over fewer runs than this does not earn back the cost of starting it. */
#define SHORTEST_LOOP 8
/* The repeats that are copied across together span about this much, to stay in the first cache. */
#define BATCH_BYTES 8192
/* That cache has at least this many ways, so it holds this many repeats at any stride. */
#define SMALLEST_BATCH 8

typedef struct {
    const weft_layout *layout;
    bool packing;
} walk;

/* The same data byte in the user's memory and in the packed stream. */
typedef struct {
    uintptr_t memory;
    uintptr_t stream;
} place;

/* `count` things, each so many bytes after the last in memory and in the stream. */
typedef struct {
    size_t count;
    size_t memory_step; /* modulo 2^64, like all distances here */
    size_t stream_step;
} series;

static const series once = {.count = 1};

static void copy_whole(const walk *way, const weft_node *node, place at);
static void copy_part(const walk *way, const weft_node *node, place at, size_t offset,
                      size_t length);

static inline place moved(place at, size_t in_memory, size_t in_stream)
{
    return (place){at.memory + in_memory, at.stream + in_stream};
}

static inline place step(place at, series along, size_t index)
{
    return moved(at, index * along.memory_step, index * along.stream_step);
}

static inline size_t magnitude(size_t distance)
{
    return weft_min(distance, -distance);
}

/* Spares a short message the time of a division. */
static inline size_t quotient(size_t dividend, size_t divisor)
{
    return dividend <= divisor ? dividend == divisor : dividend / divisor;
}

static inline const weft_node *child_of(const walk *way, const weft_node *node)
{
    return weft_layout_node(way->layout, node->child);
}

/* Whether the children of a stride or a list are runs, all of one size. */
static inline bool has_equal_runs(const weft_node *node)
{
    return node->child && node->runs == node->count;
}

static inline series children_of(const walk *way, const weft_node *stride)
{
    return (series){stride->count, (size_t)stride->stride, child_of(way, stride)->size};
}

WEFT_SPECIALISED void copy_run(bool packing, place at, size_t size)
{
    weft_move_run(packing ? at.stream : at.memory, packing ? at.memory : at.stream, size);
}

static inline void copy_grid(const walk *way, place at, size_t size, series columns, series rows)
{
    const weft_grid memory = {at.memory, columns.memory_step, rows.memory_step};
    const weft_grid stream = {at.stream, columns.stream_step, rows.stream_step};
    weft_move_grid(way->packing ? &stream : &memory, way->packing ? &memory : &stream, size,
                   columns.count, rows.count);
}

/* Copies the first run of every repeat of a node, then the second of every repeat, and so on.
 * For an array of structs, that makes each field one loop with a fixed size. For the columns of a
 * matrix, it uses all of a cache line while the line is there. */
static void copy_across(const walk *way, const weft_node *node, place at, const series *repeats)
{
    if (node->kind == WEFT_NODE_RUN) {
        copy_grid(way, at, node->size, *repeats, once);
    } else if (node->kind == WEFT_NODE_LIST) {
        size_t start = 0;
        for (size_t i = 0; i < node->count; i++) {
            const weft_node *entry = weft_node_entry(way->layout, node, i);
            copy_across(way, entry, moved(at, weft_list_displacements(node)[i], start), repeats);
            start += entry->size;
        }
    } else if (has_equal_runs(node)) {
        copy_grid(way, at, child_of(way, node)->size, *repeats, children_of(way, node));
    } else {
        for (size_t i = 0; i < node->count; i++) {
            copy_across(way, child_of(way, node), step(at, children_of(way, node), i), repeats);
        }
    }
}

static void copy_in_batches(const walk *way, const weft_node *node, place at, series repeats)
{
    const size_t span = weft_max(node->size, magnitude(repeats.memory_step));
    const size_t most = weft_max(SMALLEST_BATCH, BATCH_BYTES / span);
    for (size_t done = 0; done < repeats.count; done += most) {
        series batch = repeats;
        batch.count = weft_min(most, repeats.count - done);
        copy_across(way, node, step(at, repeats, done), &batch);
    }
}

static inline bool is_better_across(const weft_node *node, series repeats)
{
    const bool share_cache_lines = magnitude(repeats.memory_step) <= WEFT_CACHE_LINE / 2;
    if (node->kind == WEFT_NODE_STRIDE && repeats.count > 1 && share_cache_lines) {
        return true;
    }
    const bool has_own_loop = has_equal_runs(node) && node->count >= SHORTEST_LOOP;
    return node->runs <= FEW_RUNS && repeats.count >= SHORTEST_LOOP && !has_own_loop;
}

/* Copies `count` whole repeats of a node, `stride` bytes apart in memory. */
static void copy_repeats(const walk *way, const weft_node *node, place at, size_t count,
                         size_t stride)
{
    const series repeats = {count, stride, node->size};
    if (node->kind == WEFT_NODE_RUN) {
        copy_grid(way, at, node->size, repeats, once);
    } else if (is_better_across(node, repeats)) {
        copy_in_batches(way, node, at, repeats);
    } else if (node->kind == WEFT_NODE_STRIDE && has_equal_runs(node)) {
        copy_grid(way, at, child_of(way, node)->size, children_of(way, node), repeats);
    } else {
        for (size_t i = 0; i < count; i++) {
            copy_whole(way, node, step(at, repeats, i));
        }
    }
}

WEFT_SPECIALISED void copy_unequal_runs(bool packing, const weft_node *list, place at, size_t first,
                                        size_t end)
{
    const ptrdiff_t *displacements = weft_list_displacements(list);
    const size_t *starts = weft_list_starts(list);
    for (size_t i = first; i < end; i++) {
        const size_t size = starts[i + 1] - starts[i];
        copy_run(packing, moved(at, displacements[i], 0), size);
        at.stream += size;
    }
}

/* Copies entries [first, end) of the list at `at.memory`. Entry `first` is at `at.stream`. */
static void copy_entries(const walk *way, const weft_node *list, place at, size_t first, size_t end)
{
    const ptrdiff_t *displacements = weft_list_displacements(list);
    if (list->runs != list->count) {
        for (size_t i = first; i < end; i++) {
            const weft_node *entry = weft_node_entry(way->layout, list, i);
            copy_whole(way, entry, moved(at, displacements[i], 0));
            at.stream += entry->size;
        }
    } else if (list->child) {
        (way->packing ? weft_move_gather : weft_move_scatter)(
            at.stream, at.memory, displacements + first, child_of(way, list)->size, end - first);
    } else if (way->packing) {
        copy_unequal_runs(true, list, at, first, end);
    } else {
        copy_unequal_runs(false, list, at, first, end);
    }
}

static void copy_whole(const walk *way, const weft_node *node, place at)
{
    if (node->kind == WEFT_NODE_RUN) {
        copy_run(way->packing, at, node->size);
    } else if (node->kind == WEFT_NODE_STRIDE) {
        copy_repeats(way, child_of(way, node), at, node->count, (size_t)node->stride);
    } else {
        copy_entries(way, node, at, 0, node->count);
    }
}

/* As copy_part, for the stream of `node` repeated every `stride` bytes. */
static void copy_part_of_repeats(const walk *way, const weft_node *node, size_t stride, place at,
                                 size_t offset, size_t length)
{
    const size_t skipped = quotient(offset, node->size);
    at.memory += skipped * stride;
    offset -= skipped * node->size;
    if (offset > 0) {
        const size_t head = weft_min(length, node->size - offset);
        copy_part(way, node, at, offset, head);
        at = moved(at, stride, head);
        length -= head;
    }
    const size_t whole = quotient(length, node->size);
    if (whole > 0) {
        copy_repeats(way, node, at, whole, stride);
        at = moved(at, whole * stride, whole * node->size);
        length -= whole * node->size;
    }
    if (length > 0) {
        copy_part(way, node, at, 0, length);
    }
}

static void copy_part_of_list(const walk *way, const weft_node *list, place at, size_t offset,
                              size_t length)
{
    const ptrdiff_t *displacements = weft_list_displacements(list);
    size_t first = weft_node_entry_at(way->layout, list, offset);
    const size_t end = weft_node_entry_at(way->layout, list, offset + length);
    offset -= weft_node_entry_start(way->layout, list, first);
    if (offset > 0) {
        const weft_node *entry = weft_node_entry(way->layout, list, first);
        const size_t head = weft_min(length, entry->size - offset);
        copy_part(way, entry, moved(at, displacements[first], 0), offset, head);
        at.stream += head;
        length -= head;
        first++;
    }
    if (first < end) {
        const size_t whole = weft_node_entry_start(way->layout, list, end) -
                             weft_node_entry_start(way->layout, list, first);
        copy_entries(way, list, at, first, end);
        at.stream += whole;
        length -= whole;
    }
    if (length > 0) {
        copy_part(way, weft_node_entry(way->layout, list, end), moved(at, displacements[end], 0), 0,
                  length);
    }
}

/* Copies bytes [offset, offset + length) of the stream of the node at `at.memory`. The first of
 * them is at `at.stream`, and there is at least one. */
static void copy_part(const walk *way, const weft_node *node, place at, size_t offset,
                      size_t length)
{
    if (node->kind == WEFT_NODE_RUN) {
        copy_run(way->packing, moved(at, offset, 0), length);
    } else if (node->kind == WEFT_NODE_STRIDE) {
        copy_part_of_repeats(way, child_of(way, node), (size_t)node->stride, at, offset, length);
    } else {
        copy_part_of_list(way, node, at, offset, length);
    }
}

/* As copy_whole, but a handful of runs is copied here, with no further call. */
WEFT_SPECIALISED void copy_one_element(const walk *way, const weft_node *node, place at)
{
    const bool packing = way->packing;
    if (node->runs != node->count || node->count >= SHORTEST_LOOP) {
        copy_whole(way, node, at);
    } else if (node->kind == WEFT_NODE_STRIDE) {
        const series runs = children_of(way, node);
        for (size_t i = 0; i < runs.count; i++) {
            copy_run(packing, step(at, runs, i), runs.stream_step);
        }
    } else if (weft_node_is_mixed(node)) {
        copy_unequal_runs(packing, node, at, 0, node->count);
    } else {
        copy_entries(way, node, at, 0, node->count);
    }
}

WEFT_SPECIALISED void copy_range(walk way, place at, size_t offset, size_t length)
{
    const weft_layout *layout = way.layout;
    if (length == 0) {
        return;
    }
    at.memory += (size_t)layout->origin;
    if (layout->element == 0) {
        copy_run(way.packing, moved(at, offset, 0), length);
        return;
    }
    const weft_node *element = weft_layout_node(layout, layout->element);
    if (offset == 0 && length == element->size) {
        copy_one_element(&way, element, at);
    } else {
        copy_part_of_repeats(&way, element, (size_t)layout->stride, at, offset, length);
    }
}

WEFT_COLD static void trace(const char *verb, const weft_layout *layout, const void *base,
                            size_t offset, size_t length)
{
    if (length > 0) {
        weft_trace(WEFT_TRACE_PACK, "%s bytes [%zu, %zu) of the data at %p, from %+td to %+td",
                   verb, offset, offset + length, base, weft_runs_at(layout, offset).start,
                   weft_runs_at(layout, offset + length - 1).start);
    }
}

void weft_pack(const weft_layout *layout, const void *base, size_t offset, size_t length, void *out)
{
    if (weft_tracing(WEFT_TRACE_PACK)) {
        trace("packs", layout, base, offset, length);
    }
    copy_range((walk){layout, true}, (place){(uintptr_t)base, (uintptr_t)out}, offset, length);
}

void weft_unpack(const weft_layout *layout, void *base, size_t offset, size_t length,
                 const void *in)
{
    if (weft_tracing(WEFT_TRACE_PACK)) {
        trace("unpacks", layout, base, offset, length);
    }
    copy_range((walk){layout, false}, (place){(uintptr_t)base, (uintptr_t)in}, offset, length);
}
