#include "coll/algorithms.h"
#include "coll/cells.h"

/* Scatter of unequal blocks by hosts: the root scatters a cell for each rank, and sends only a
 * block that is too long for one straight to its rank. Best for many ranks. Cost: a scatter of
 * cells, and latency + block / bandwidth for each long block. */
WEFT_NOINLINE void weft_scatterv_hosts(weft_plan *plan, weft_blocks all, weft_buffer mine, int root)
{
    if (plan->rank != root) {
        const weft_buffer cell = weft_plan_scratch(plan, weft_bytes(NULL, WEFT_CELL));
        weft_scatter_hosts(plan, (weft_buffer){0}, cell, root, WEFT_HOSTS_RADIX);
        weft_plan_await_cells(plan);
        weft_plan_empty_cell(plan, mine, cell, root);
        return;
    }
    const weft_blocks cells = weft_scratch_blocks(plan, plan->size, WEFT_CELL);
    for (int rank = 0; rank < plan->size; rank++) {
        weft_plan_fill_cell(plan, weft_block(cells, rank), weft_block(all, rank));
    }
    weft_scatter_hosts(plan, cells.whole, weft_block(cells, root), root, WEFT_HOSTS_RADIX);
    for (int rank = 0, started = 0; rank < plan->size; rank++) {
        if (rank != root && !weft_fits_a_cell(weft_block(all, rank))) {
            weft_plan_send(plan, weft_block(all, rank), rank);
            weft_wait_between_batches(plan, ++started);
        }
    }
    weft_plan_copy(plan, mine, weft_block(all, root));
}
