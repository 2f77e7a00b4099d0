#include "datatype/runs.h"

#include "datatype/layout.h"

static weft_runs search(const weft_layout *layout, size_t offset, weft_run_cursor *cursor)
{
    const size_t wanted = offset;
    cursor->list = NULL;
    if (!layout->element) {
        return (weft_runs){layout->origin + (ptrdiff_t)offset, PTRDIFF_MAX, 1, 0};
    }
    const weft_node *node = weft_layout_node(layout, layout->element);
    weft_runs runs = {layout->origin, 0, PTRDIFF_MAX, layout->stride};
    runs.start += (ptrdiff_t)(offset / node->size) * runs.stride;
    offset %= node->size;
    while (node->kind != WEFT_NODE_RUN) {
        const size_t index = weft_node_entry_at(layout, node, offset);
        offset -= weft_node_entry_start(layout, node, index);
        if (node->kind == WEFT_NODE_STRIDE) {
            runs.start += (ptrdiff_t)index * node->stride;
            runs.count = node->count - index;
            runs.stride = node->stride;
            cursor->list = NULL;
        } else {
            *cursor = (weft_run_cursor){node, runs.start, index + 1, 0};
            runs.start += weft_list_displacements(node)[index];
            runs.count = 1;
        }
        node = weft_node_entry(layout, node, index);
    }
    runs.start += (ptrdiff_t)offset;
    runs.length = node->size - offset;
    runs.count = offset > 0 ? 1 : runs.count;
    cursor->offset = wanted + runs.length;
    return runs;
}

weft_runs weft_runs_at(const weft_layout *layout, size_t offset)
{
    return search(layout, offset, &(weft_run_cursor){0});
}

weft_runs weft_runs_from(const weft_layout *layout, size_t offset, weft_run_cursor *cursor)
{
    const weft_node *list = cursor->list;
    const bool goes_on = list && offset == cursor->offset && cursor->index < list->count;
    const weft_node *entry = goes_on ? weft_node_entry(layout, list, cursor->index) : NULL;
    if (!entry || entry->kind != WEFT_NODE_RUN) {
        return search(layout, offset, cursor);
    }
    cursor->offset += entry->size;
    const ptrdiff_t start = cursor->start + weft_list_displacements(list)[cursor->index++];
    return (weft_runs){start, entry->size, 1, 0};
}

bool weft_next_run(weft_run_walk *run)
{
    run->offset += run->length;
    if (run->offset == run->end) {
        return false;
    }
    if (run->ahead.count > 1) {
        run->ahead.count--;
        run->ahead.start += run->ahead.stride;
    } else {
        run->ahead = weft_runs_at(run->layout, run->offset);
    }
    run->start = run->base + run->ahead.start;
    run->length = weft_min(run->ahead.length, run->end - run->offset);
    return true;
}

size_t weft_mean_run(const weft_layout *layout)
{
    if (!layout->element) {
        return PTRDIFF_MAX;
    }
    const weft_node *element = weft_layout_node(layout, layout->element);
    return element->size / element->runs;
}

/* From a node's first byte to the end of its last run. */
static ptrdiff_t span_of(const weft_layout *layout, const weft_node *node)
{
    ptrdiff_t span = 0;
    for (; node->kind != WEFT_NODE_RUN; node = weft_node_entry(layout, node, node->count - 1)) {
        span += node->kind == WEFT_NODE_STRIDE ? (ptrdiff_t)(node->count - 1) * node->stride
                                               : weft_list_displacements(node)[node->count - 1];
    }
    return span + (ptrdiff_t)node->size;
}

static bool leaves_room(const weft_layout *layout, const weft_node *node, ptrdiff_t distance,
                        bool may_overlap)
{
    return distance >= (may_overlap ? 0 : span_of(layout, node));
}

static bool entries_ascend(const weft_layout *layout, const weft_node *node, bool may_overlap)
{
    if (node->kind == WEFT_NODE_STRIDE) {
        return leaves_room(layout, weft_node_entry(layout, node, 0), node->stride, may_overlap);
    }
    const ptrdiff_t *displacements = weft_list_displacements(node);
    for (size_t i = 1; i < node->count; i++) {
        if (!leaves_room(layout, weft_node_entry(layout, node, i - 1),
                         displacements[i] - displacements[i - 1], may_overlap)) {
            return false;
        }
    }
    return true;
}

bool weft_runs_ascend(const weft_datatype *type, bool may_overlap)
{
    const weft_layout *layout = type->layout;
    if (!layout->element) {
        return true;
    }
    for (size_t name = sizeof *layout; name < layout->bytes;) {
        const weft_node *node = weft_layout_node(layout, name);
        if (!entries_ascend(layout, node, may_overlap)) {
            return false;
        }
        name += weft_node_bytes(node);
    }
    /* The type's own outermost stride may have become the layout's. */
    const weft_node *element = weft_layout_node(layout, layout->element);
    return element->size == type->size || leaves_room(layout, element, layout->stride, may_overlap);
}
