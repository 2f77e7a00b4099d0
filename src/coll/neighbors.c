#include "coll/coll.h"

/* Neighbourhood exchange: every transfer starts at once.
 *
 * Messages between two ranks match in order. In a ring of one or two, a rank's lower and upper
 * neighbours are the same, and what it sends down comes from above. So in each dimension of a grid
 * the upper block is received first. Cost: latency + degree * block / bandwidth. */
void weft_neighbor_exchange(weft_plan *plan, const weft_neighbors *neighbors, weft_blocks outgoing,
                            bool shared, weft_blocks incoming)
{
    for (int i = 0; i < neighbors->out_degree; i++) {
        if (neighbors->destinations[i] != MPI_PROC_NULL) {
            weft_plan_send(plan, weft_block(outgoing, shared ? 0 : i), neighbors->destinations[i]);
        }
    }
    for (int turn = 0; turn < neighbors->in_degree; turn++) {
        const int i = neighbors->cartesian ? turn ^ 1 : turn;
        if (neighbors->sources[i] != MPI_PROC_NULL) {
            weft_plan_recv(plan, weft_block(incoming, i), neighbors->sources[i]);
        }
    }
}
