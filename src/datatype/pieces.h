/* The two ways to build a layout from smaller ones. Each gives its result in the simplest form. */
#pragma once

#include "datatype/nodes.h"

/* Makes a piece that holds data into `count` (1 or more) of itself, `stride` bytes apart. */
int weft_piece_repeat(weft_nodes *nodes, size_t count, ptrdiff_t stride, weft_piece *piece);

/* Joins pieces end to end in the stream. At least one must hold data. Overwrites `pieces`. */
int weft_pieces_join(weft_nodes *nodes, weft_piece *pieces, size_t count, weft_piece *joined);

/* Sets the header of a layout that repeats `piece` for ever, `extent` bytes apart. */
int weft_piece_repeat_endlessly(weft_nodes *nodes, weft_piece piece, ptrdiff_t extent,
                                weft_layout *header);
