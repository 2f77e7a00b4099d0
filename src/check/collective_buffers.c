/* Has the buffers of a collective watched, from each start of its plan. */
#include "check/parts.h"

typedef struct {
    const weft_plan *plan;
    weft_origin origin;
    size_t count;
    weft_watched buffers[];
} buffer_list;

static void list_side(buffer_list *list, const weft_collective_side *side, bool filled,
                      const int *peers)
{
    for (int i = 0; i < side->count; i++) {
        const weft_buffer block = weft_block(side->blocks, i);
        if (block.bytes > 0 && !(peers && peers[i] == MPI_PROC_NULL)) {
            list->buffers[list->count++] = (weft_watched){.buffer = block, .filled = filled};
        }
    }
}

static void begin_watch(void *argument, int recorded)
{
    const buffer_list *list = argument;
    weft_watch_begin(recorded ? list->plan->request : NULL, list->origin, list->buffers,
                     list->count);
}

void weft_watch_collective(weft_plan *plan, const weft_collective *call, weft_origin origin)
{
    const size_t most = call->sent.count + call->received.count;
    buffer_list *list = weft_check_room(plan, 1, sizeof *list + most * sizeof *list->buffers);
    if (!list) {
        return;
    }
    *list = (buffer_list){.plan = plan, .origin = origin};
    const bool among_neighbors = call->flow == WEFT_FLOW_NEIGHBORS;
    list_side(list, &call->received, true,
              among_neighbors ? plan->request->comm->neighbors->sources : NULL);
    const bool in_place = call->flow == WEFT_FLOW_SHARES &&
                          call->sent.blocks.whole.base == call->received.blocks.whole.base;
    if (plan->recording && !in_place) {
        list_side(list, &call->sent, false, NULL);
    }
    for (size_t i = 0; plan->recording && i < list->count; i++) {
        weft_plan_retain(plan, list->buffers[i].buffer);
    }
    weft_check_after_wait(plan, begin_watch, list, plan->recording);
}
