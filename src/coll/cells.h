/* Cells let blocks whose lengths only their two ends know travel in a collective of equal blocks.
 *
 * A cell is scratch on the host. It has a block's length, and its data too if that is short. A long
 * block goes as a message of its own. */
#pragma once

#include "coll/plan.h"

enum {
    WEFT_CELL = 128,
    WEFT_LONGEST_IN_A_CELL = WEFT_CELL - sizeof(uint64_t),
};

static inline bool weft_fits_a_cell(weft_buffer block)
{
    return block.bytes <= WEFT_LONGEST_IN_A_CELL;
}

static inline weft_buffer weft_cell_data(weft_buffer cell, size_t bytes)
{
    return weft_slice(cell, WEFT_CELL - WEFT_LONGEST_IN_A_CELL, bytes);
}

/* If the block does not fit, the caller must send it. */
void weft_plan_fill_cell(weft_plan *plan, weft_buffer cell, weft_buffer block);

/* Waits for the collective that brings this rank's cells. */
void weft_plan_await_cells(weft_plan *plan);

/* Takes a block out of the cell that `peer` filled, or starts to receive it. The cell says which,
 * so ranks that differ about the length fail, and neither waits. */
void weft_plan_empty_cell(weft_plan *plan, weft_buffer block, weft_buffer cell, int peer);
