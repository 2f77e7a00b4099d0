/* Compiles a type's description into its layout, from the innermost types outwards.
 *
 * Nothing here can overflow: each displacement is one that the constructor measured, or the
 * distance between two data bytes. */
#include "base/error.h"
#include "datatype/pieces.h"

#include <stdlib.h>

static uint64_t commit_number;

static int compile_type(weft_nodes *nodes, weft_datatype *type, weft_piece *piece);

static int compile_block(weft_nodes *nodes, const weft_type_blocks *blocks, int64_t index,
                         weft_piece *piece)
{
    weft_datatype *type = weft_type_block_type(blocks, index);
    const int64_t length = weft_type_block_length(blocks, index);
    if (length == 0 || type->size == 0) {
        *piece = (weft_piece){0};
        return MPI_SUCCESS;
    }
    WEFT_TRY(compile_type(nodes, type, piece));
    const int64_t units = blocks->displacements ? blocks->displacements[index] : 0;
    piece->displacement += blocks->offset + units * blocks->unit;
    return weft_piece_repeat(nodes, (size_t)length, type->extent, piece);
}

static int compile_listed(weft_nodes *nodes, const weft_type_blocks *blocks, weft_piece *piece)
{
    const size_t count = (size_t)blocks->count;
    weft_piece *pieces = malloc(count * sizeof(*pieces));
    if (!pieces) {
        return weft_fail_memory(count * sizeof(*pieces));
    }
    int error = MPI_SUCCESS;
    for (int64_t i = 0; i < blocks->count && error == MPI_SUCCESS; i++) {
        error = compile_block(nodes, blocks, i, &pieces[i]);
    }
    if (error == MPI_SUCCESS) {
        error = weft_pieces_join(nodes, pieces, count, piece);
    }
    free(pieces);
    return error;
}

static int compile_strided(weft_nodes *nodes, const weft_type_blocks *blocks, weft_piece *piece)
{
    WEFT_TRY(compile_block(nodes, blocks, 0, piece));
    const ptrdiff_t stride = blocks->count > 1 ? blocks->stride * blocks->unit : 0;
    return weft_piece_repeat(nodes, (size_t)blocks->count, stride, piece);
}

static int compile_type(weft_nodes *nodes, weft_datatype *type, weft_piece *piece)
{
    if (type->single_run || type->size == 0) {
        *piece = (weft_piece){.displacement = type->true_lb, .size = type->size};
        return MPI_SUCCESS;
    }
    if (type->visited_by != commit_number) {
        WEFT_TRY(type->blocks.displacements ? compile_listed(nodes, &type->blocks, &type->piece)
                                            : compile_strided(nodes, &type->blocks, &type->piece));
        type->visited_by = commit_number;
    }
    *piece = type->piece;
    return MPI_SUCCESS;
}

static int compile_layout(weft_nodes *nodes, weft_datatype *type)
{
    weft_piece piece;
    weft_layout header;
    WEFT_TRY(compile_type(nodes, type, &piece));
    WEFT_TRY(weft_piece_repeat_endlessly(nodes, piece, type->extent, &header));
    WEFT_TRY(weft_nodes_extract(nodes, header, &type->layout));
    type->serial = commit_number;
    type->single_run = piece.node == 0;
    type->dense = header.element == 0;
    type->committed = true;
    return MPI_SUCCESS;
}

int weft_datatype_commit(weft_datatype *type)
{
    if (type->committed) {
        return MPI_SUCCESS;
    }
    commit_number++;
    weft_nodes nodes = {0};
    const int error = compile_layout(&nodes, type);
    weft_nodes_free(&nodes);
    return error;
}

int weft_datatype_of_layout(size_t bytes, weft_datatype **made)
{
    weft_datatype *type = malloc(sizeof *type);
    weft_layout *layout = malloc(bytes);
    if (!type || !layout) {
        free(type);
        free(layout);
        return weft_fail_memory(sizeof *type + bytes);
    }
    *type = (weft_datatype){.committed = true,
                            .references = 1,
                            .name = "another rank's call",
                            .layout = layout,
                            .serial = ++commit_number};
    *made = type;
    return MPI_SUCCESS;
}
