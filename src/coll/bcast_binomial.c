#include "coll/algorithms.h"

/* Binomial broadcast: the ranks that have the data double at each step. Best for short data.
 * Cost: log p * (latency + n / bandwidth). */
void weft_bcast_binomial(weft_plan *plan, weft_buffer data, int root)
{
    const int place = weft_ring_rank(plan, -root); /* counted from the root */

    int distance = 1;
    while (distance < plan->size && !(place & distance)) {
        distance *= 2;
    }
    if (place > 0) {
        weft_plan_recv(plan, data, weft_ring_rank(plan, -distance));
        weft_plan_wait(plan);
    }
    for (distance /= 2; distance > 0; distance /= 2) {
        if (place + distance < plan->size) {
            weft_plan_send(plan, data, weft_ring_rank(plan, distance));
        }
    }
}
