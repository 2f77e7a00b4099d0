#include "coll/algorithms.h"
#include "coll/cells.h"

/* Gather of unequal blocks by hosts: the ranks' cells are gathered, and only a block that is too
 * long for one goes straight to the root. Best for many ranks. Cost: a gather of cells, and latency
 * + block / bandwidth for each long block. */
WEFT_NOINLINE void weft_gatherv_hosts(weft_plan *plan, weft_buffer mine, weft_blocks all, int root)
{
    const bool at_root = plan->rank == root;
    const weft_blocks cells = weft_scratch_blocks(plan, at_root ? plan->size : 1, WEFT_CELL);
    const weft_buffer own = weft_block(cells, at_root ? root : 0);
    weft_plan_fill_cell(plan, own, at_root ? weft_bytes(NULL, 0) : mine);
    weft_gather_hosts(plan, own, at_root ? cells.whole : (weft_buffer){0}, root, WEFT_HOSTS_RADIX);
    if (!at_root) {
        if (!weft_fits_a_cell(mine)) {
            weft_plan_send(plan, mine, root);
        }
        return;
    }
    weft_plan_await_cells(plan);
    for (int rank = 0, started = 0; rank < plan->size; rank++) {
        const weft_buffer block = weft_block(all, rank);
        if (rank == root) {
            weft_plan_copy(plan, block, mine);
            continue;
        }
        weft_plan_empty_cell(plan, block, weft_block(cells, rank), rank);
        if (!weft_fits_a_cell(block)) {
            weft_wait_between_batches(plan, ++started);
        }
    }
}
