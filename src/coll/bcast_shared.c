#include "coll/algorithms.h"
#include "coll/slots.h"

/* The root changes places with the top of the tree. */
static int swapped(const weft_hierarchy *tree, int root, int rank)
{
    return rank == root ? tree->top : rank == tree->top ? root : rank;
}

int weft_parent(const weft_plan *plan, const weft_hierarchy *tree, int root)
{
    return swapped(tree, root, tree->parents[swapped(tree, root, plan->rank)]);
}

bool weft_list_children(weft_plan *plan, const weft_hierarchy *tree, int root, weft_buffer buffer)
{
    const int *starts = &tree->starts[swapped(tree, root, plan->rank)];
    for (int child = starts[0]; child < starts[1]; child++) {
        weft_plan_part(plan, buffer, swapped(tree, root, tree->children[child]));
    }
    return starts[0] < starts[1];
}

/* Broadcast in shared memory: a chunk is written once for all of a rank's children in the
 * hardware's tree, and chunks flow through all levels at once. Cost: levels * (latency + 2 * chunk
 * / bandwidth) + at most 2 * n / bandwidth. */
void weft_bcast_shared(weft_plan *plan, weft_buffer data, int root, size_t chunk)
{
    const weft_hierarchy *tree = weft_plan_hierarchy(plan);
    if (!tree) {
        return;
    }
    weft_plan_begin_stage(plan, data.bytes);
    for (size_t offset = 0; offset == 0 || offset < data.bytes; offset += chunk) {
        const weft_buffer part = weft_slice(data, offset, chunk);
        if (plan->rank != root) {
            weft_plan_part(plan, part, weft_parent(plan, tree, root));
            weft_plan_read(plan, 0);
        } else if (offset > 0) {
            weft_plan_wait(plan);
        }
        if (weft_list_children(plan, tree, root, part)) {
            weft_plan_write_once(plan);
        }
        weft_plan_next_phase(plan);
    }
}
