#include "datatype/pieces.h"

/* A list up to this long is a record: the lists inside it are opened. A longer one is an index. */
#define MOST_FIELDS 32

/* An index of unequal runs is cut into equal ones if that makes at most this many times as many.
 * A move of a known size costs so much less than a branch on the size. */
#define MOST_CUTS 4

static int add_node(weft_nodes *nodes, weft_node node, size_t *name)
{
    weft_node *draft;
    WEFT_TRY(weft_nodes_draft(nodes, node, &draft));
    *name = weft_nodes_add(nodes);
    return MPI_SUCCESS;
}

/* A run has no node until it is some node's child, since until then it may still grow. */
static int name_piece(weft_nodes *nodes, weft_piece piece, size_t *name)
{
    if (piece.node) {
        *name = piece.node;
        return MPI_SUCCESS;
    }
    return add_node(nodes, (weft_node){.kind = WEFT_NODE_RUN, .size = piece.size, .runs = 1}, name);
}

static weft_piece piece_of(const weft_nodes *nodes, size_t name, ptrdiff_t displacement)
{
    const weft_node *node = weft_nodes_at(nodes, name);
    return (weft_piece){displacement, node->size, node->kind == WEFT_NODE_RUN ? 0 : name};
}

/* Whether a stride node's next step, were there one, would land `distance` bytes from its first. */
static bool continues(const weft_node *node, ptrdiff_t distance)
{
    ptrdiff_t next;
    return node->kind == WEFT_NODE_STRIDE &&
           !__builtin_mul_overflow((ptrdiff_t)node->count, node->stride, &next) && next == distance;
}

int weft_piece_repeat(weft_nodes *nodes, size_t count, ptrdiff_t stride, weft_piece *piece)
{
    const size_t size = count * piece->size;
    if (count == 1 || (piece->node == 0 && stride == (ptrdiff_t)piece->size)) {
        piece->size = size;
        return MPI_SUCCESS;
    }
    weft_node node = {.kind = WEFT_NODE_STRIDE, .size = size, .count = count, .stride = stride};
    WEFT_TRY(name_piece(nodes, *piece, &node.child));
    const weft_node *child = weft_nodes_at(nodes, node.child);
    node.runs = count * child->runs;
    if (continues(child, stride)) {
        node.count *= child->count;
        node.stride = child->stride;
        node.child = child->child;
    }
    piece->size = size;
    return add_node(nodes, node, &piece->node);
}

int weft_piece_repeat_endlessly(weft_nodes *nodes, weft_piece piece, ptrdiff_t extent,
                                weft_layout *header)
{
    *header = (weft_layout){.origin = piece.displacement};
    if (piece.size == 0 || (piece.node == 0 && extent == (ptrdiff_t)piece.size)) {
        return MPI_SUCCESS;
    }
    header->stride = extent;
    WEFT_TRY(name_piece(nodes, piece, &header->element));
    const weft_node *element = weft_nodes_at(nodes, header->element);
    if (continues(element, extent)) {
        header->stride = element->stride;
        header->element = element->child;
    }
    return MPI_SUCCESS;
}

/* Drops empty pieces and merges runs that touch. Returns how many pieces are left. */
static size_t merge_runs(weft_piece *pieces, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        weft_piece *last = &pieces[kept > 0 ? kept - 1 : 0];
        if (kept > 0 && last->node == 0 && pieces[i].node == 0 &&
            last->displacement + (ptrdiff_t)last->size == pieces[i].displacement) {
            last->size += pieces[i].size;
        } else if (pieces[i].size > 0) {
            pieces[kept++] = pieces[i];
        }
    }
    return kept;
}

static bool all_alike(const weft_piece *pieces, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (pieces[i].node != pieces[0].node || pieces[i].size != pieces[0].size) {
            return false;
        }
    }
    return true;
}

static bool evenly_spaced(const weft_piece *pieces, size_t count)
{
    for (size_t i = 2; i < count; i++) {
        if (pieces[i].displacement - pieces[i - 1].displacement !=
            pieces[1].displacement - pieces[0].displacement) {
            return false;
        }
    }
    return true;
}

/* Writes the pieces to `fields` with each list replaced by its entries. Returns how many fields
 * there are, or 0 if there would be too many. */
static size_t open_lists(const weft_nodes *nodes, const weft_piece *pieces, size_t count,
                         weft_piece fields[MOST_FIELDS])
{
    size_t filled = 0;
    for (size_t i = 0; i < count; i++) {
        const weft_node *list = pieces[i].node ? weft_nodes_at(nodes, pieces[i].node) : NULL;
        const bool is_list = list && list->kind == WEFT_NODE_LIST;
        if (filled + (is_list ? list->count : 1) > MOST_FIELDS) {
            return 0;
        }
        if (!is_list) {
            fields[filled++] = pieces[i];
            continue;
        }
        for (size_t entry = 0; entry < list->count; entry++) {
            const size_t child = list->child ? list->child : weft_list_children(list)[entry];
            const ptrdiff_t within = weft_list_displacements(list)[entry];
            fields[filled++] = piece_of(nodes, child, pieces[i].displacement + within);
        }
    }
    return filled;
}

static size_t common_divisor(size_t a, size_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* The size of the equal runs that an index is best cut into, or 0 to leave it as it is. */
static size_t choose_cut(const weft_piece *pieces, size_t count, size_t size)
{
    size_t divisor = 0;
    for (size_t i = 0; i < count; i++) {
        if (pieces[i].node) {
            return 0;
        }
        divisor = common_divisor(divisor, pieces[i].size);
    }
    return count > MOST_FIELDS && divisor > 0 && size / divisor <= MOST_CUTS * count ? divisor : 0;
}

/* Makes a list whose entries are all `entry`. A piece that is longer becomes several entries. */
static int add_uniform_list(weft_nodes *nodes, const weft_piece *pieces, size_t count,
                            weft_piece entry, weft_piece *joined)
{
    weft_node node = {
        .kind = WEFT_NODE_LIST, .size = joined->size, .count = joined->size / entry.size};
    WEFT_TRY(name_piece(nodes, entry, &node.child));
    node.runs = node.count * weft_nodes_at(nodes, node.child)->runs;
    weft_node *list;
    WEFT_TRY(weft_nodes_draft(nodes, node, &list));
    ptrdiff_t *displacements = (ptrdiff_t *)weft_list_displacements(list);
    for (size_t i = 0; i < count; i++) {
        for (size_t done = 0; done < pieces[i].size; done += entry.size) {
            *displacements++ = pieces[i].displacement - joined->displacement + (ptrdiff_t)done;
        }
    }
    joined->node = weft_nodes_add(nodes);
    return MPI_SUCCESS;
}

static int add_mixed_list(weft_nodes *nodes, weft_piece *pieces, size_t count, weft_piece *joined)
{
    weft_node node = {.kind = WEFT_NODE_LIST, .size = joined->size, .count = count};
    for (size_t i = 0; i < count; i++) {
        WEFT_TRY(name_piece(nodes, pieces[i], &pieces[i].node));
        node.runs += weft_nodes_at(nodes, pieces[i].node)->runs;
    }
    weft_node *list;
    WEFT_TRY(weft_nodes_draft(nodes, node, &list));
    ptrdiff_t *displacements = (ptrdiff_t *)weft_list_displacements(list);
    size_t *starts = (size_t *)weft_list_starts(list);
    size_t *children = (size_t *)weft_list_children(list);
    starts[0] = 0;
    for (size_t i = 0; i < count; i++) {
        displacements[i] = pieces[i].displacement - joined->displacement;
        starts[i + 1] = starts[i] + pieces[i].size;
        children[i] = pieces[i].node;
    }
    joined->node = weft_nodes_add(nodes);
    return MPI_SUCCESS;
}

/* Joins one or more pieces that have been merged. */
static int join_merged(weft_nodes *nodes, weft_piece *pieces, size_t count, weft_piece *joined)
{
    *joined = pieces[0];
    if (count == 1) {
        return MPI_SUCCESS;
    }
    const bool alike = all_alike(pieces, count);
    if (alike && evenly_spaced(pieces, count)) {
        const ptrdiff_t stride = pieces[1].displacement - pieces[0].displacement;
        return weft_piece_repeat(nodes, count, stride, joined);
    }
    for (size_t i = 1; i < count; i++) {
        joined->size += pieces[i].size;
    }
    if (alike) {
        return add_uniform_list(nodes, pieces, count, pieces[0], joined);
    }
    const size_t cut = choose_cut(pieces, count, joined->size);
    if (cut > 0) {
        return add_uniform_list(nodes, pieces, count, (weft_piece){.size = cut}, joined);
    }
    return add_mixed_list(nodes, pieces, count, joined);
}

/* Out of line, so that `fields` is not on the stack once for each level of a nested type. */
__attribute__((noinline)) int weft_pieces_join(weft_nodes *nodes, weft_piece *pieces, size_t count,
                                               weft_piece *joined)
{
    count = merge_runs(pieces, count);
    weft_piece fields[MOST_FIELDS];
    const size_t field_count =
        all_alike(pieces, count) ? 0 : open_lists(nodes, pieces, count, fields);
    if (field_count > 0) {
        return join_merged(nodes, fields, merge_runs(fields, field_count), joined);
    }
    return join_merged(nodes, pieces, count, joined);
}
