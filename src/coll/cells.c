#include "coll/cells.h"

#include "coll/steps.h"
#include "p2p/p2p.h"

static void label(weft_plan *plan, const weft_step *step)
{
    (void)plan;
    const uint64_t length = step->left.bytes;
    char *cell = weft_dense_address(&step->out, 0);
    memset(cell, 0, WEFT_CELL);
    memcpy(cell, &length, sizeof length);
}

void weft_plan_fill_cell(weft_plan *plan, weft_buffer cell, weft_buffer block)
{
    weft_plan_start(plan, &(weft_step){.starter = label, .out = cell, .left = block});
    if (weft_fits_a_cell(block)) {
        weft_plan_copy(plan, weft_cell_data(cell, block.bytes), block);
    }
}

static void note_arrival(weft_plan *plan, const weft_step *step)
{
    (void)step;
    plan->has_cells = !plan->request->error;
}

void weft_plan_await_cells(weft_plan *plan)
{
    weft_plan_wait(plan);
    weft_plan_start(plan, &(weft_step){.starter = note_arrival});
}

/* If the cells were lost to an error, a long block still comes, and this rank's own length says so.
 */
static void take_out(weft_plan *plan, const weft_step *step)
{
    const weft_buffer *block = &step->out;
    uint64_t length = block->bytes;
    if (plan->has_cells) {
        memcpy(&length, weft_dense_address(&step->left, 0), sizeof length);
    }
    if (length > WEFT_LONGEST_IN_A_CELL) {
        weft_plan_start_receive(plan, block, step->peer);
    } else if (length != block->bytes) {
        weft_plan_fail(plan, weft_fail_internal_length(step->peer, length, block->bytes));
    } else if (length > 0 && !plan->request->error) {
        const weft_buffer data = weft_cell_data(step->left, length);
        if (block->device) {
            weft_copy_as_part(plan->request, block, &data);
        } else {
            weft_buffer_copy(block, &data);
        }
    }
}

void weft_plan_empty_cell(weft_plan *plan, weft_buffer block, weft_buffer cell, int peer)
{
    weft_plan_start(plan,
                    &(weft_step){.starter = take_out, .peer = peer, .out = block, .left = cell});
}
