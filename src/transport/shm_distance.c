/* Measures the distance to a local rank, which decides how long data is best moved. */
#include "transport/shm.h"

#include "core/clock.h"

enum {
    PROBE_INTERVAL = 256 * 1024,
    FAR_NANOSECONDS = 70,
    MOST_FARNESS = 2, /* so that one odd timing changes nothing */
};

/* Times the fetch of a line that the other rank has written since we last saw it. A virtual machine
 * hides which cores share a cache, and moves them, so nothing but timing can tell. */
static void probe_distance(weft_channel *channel)
{
    const int64_t start = weft_now();
    const int64_t before = weft_now();
    /* Acquire: as in weft_ring_consumed. */
    const uint64_t consumed =
        atomic_load_explicit(&channel->out.control->consumed, memory_order_acquire);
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
