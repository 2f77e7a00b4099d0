/* Measures the distance to a local rank, which decides how long data is best moved. */
#include "transport/shm/shm.h"

#include "base/clock.h"
#include "base/settings.h"

enum {
    PROBE_INTERVAL = 256 * 1024,
    CACHED_NANOSECONDS = 10, /* The line had been fetched already, which tells nothing. */
    FAR_NANOSECONDS = 70,
    MOST_FARNESS = 2, /* so that one odd timing changes nothing */
};

/* Times the fetch of a line that the other rank has written since we last saw it. A virtual machine
 * hides which cores share a cache, and moves them, so nothing but timing can tell. */
static void probe_distance(weft_channel *channel)
{
    /* The page must not add a miss of its own, and a nearer line would have ours prefetched. */
    (void)*(volatile const char *)((uintptr_t)channel->out.control ^ WEFT_POOL_PAGE / 2);
    /* Stores that are still on their way would hold up the clock's own. */
    atomic_thread_fence(memory_order_seq_cst);
    const int64_t start = weft_now();
    const int64_t before = weft_now();
    /* The time is never negative, but an address that depends on it cannot be loaded early. */
    const weft_ring_control *control = channel->out.control + (before >> 63);
    /* Both acquire: the lines that the rank has finished with may now be written again. */
    const uint64_t consumed = atomic_load_explicit(&control->consumed, memory_order_acquire);
    const int64_t fetch = weft_now() - before - (before - start);
    const uint64_t released = atomic_load_explicit(&control->released, memory_order_acquire);

    if (consumed != channel->out.consumed || released != channel->slots_released) {
        channel->out.consumed = consumed;
        channel->slots_released = released;
        const int vote = fetch > FAR_NANOSECONDS ? 1 : fetch > CACHED_NANOSECONDS ? -1 : 0;
        channel->farness += channel->farness == vote * MOST_FARNESS ? 0 : vote;
    }
}

static bool is_far(weft_channel *channel, size_t bytes)
{
    if (channel->until_probe >= bytes) {
        channel->until_probe -= bytes;
    } else {
        channel->until_probe = PROBE_INTERVAL;
        probe_distance(channel);
    }
    return channel->farness > 0;
}

/* Ordinary stores are twice as fast between cores that share a cache, and streaming stores are
 * twice as fast between others. */
bool weft_shm_should_stream(weft_channel *channel, size_t bytes)
{
    return weft_settings.stores == WEFT_STORES_AUTO
               ? weft_caches_are_split() && is_far(channel, bytes)
               : weft_settings.stores == WEFT_STORES_STREAMING;
}
