/* Measures the distance to a local rank, which decides how long data is best moved. */
#include "transport/shm/shm.h"

#include "base/clock.h"

enum {
    PROBE_INTERVAL = 256 * 1024,
    FAR_NANOSECONDS = 70,
    MOST_FARNESS = 2, /* so that one odd timing changes nothing */
};

/* Times the fetch of a line that the other rank has written since we last saw it. A virtual machine
 * hides which cores share a cache, and moves them, so nothing but timing can tell. */
static void probe_distance(weft_channel *channel)
{
    /* Stores that are still on their way would hold up the clock's own. */
    atomic_thread_fence(memory_order_seq_cst);
    const int64_t start = weft_now();
    const int64_t before = weft_now();
    /* The time is never negative, but an address that depends on it cannot be loaded early. */
    const weft_ring_control *control = channel->out.control + (before >> 63);
    /* Acquire: as in weft_ring_consumed. */
    const uint64_t consumed = atomic_load_explicit(&control->consumed, memory_order_acquire);
    const int64_t fetch = weft_now() - before - (before - start);

    if (consumed != channel->out.consumed) {
        channel->out.consumed = consumed;
        const int vote = fetch > FAR_NANOSECONDS ? 1 : -1;
        channel->farness += channel->farness == vote * MOST_FARNESS ? 0 : vote;
    }
}

bool weft_shm_is_far(weft_channel *channel, size_t bytes)
{
    if (channel->until_probe >= bytes) {
        channel->until_probe -= bytes;
    } else {
        channel->until_probe = PROBE_INTERVAL;
        probe_distance(channel);
    }
    return channel->farness > 0;
}
