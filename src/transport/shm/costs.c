/* Chooses between getting a long message and having it sent in fragments.
 *
 * Fragments are copied twice, and a get once, but by the kernel. Which is quicker depends on the
 * processor, on the cores' distance, and on whose cache the program next wants the data in. So a
 * way's cost is the time from the end of one message to the end of the next, summed over a *window*
 * of a few, since their lengths may vary. Where the program's own work swamps that, the choice
 * hardly matters.
 *
 * Long runs of the cheaper way alternate with trials of the other, which last one window. */
#include "transport/shm/shm.h"

#include "base/clock.h"
#include "base/processor.h"

enum {
    SETTLING = 2, /* messages after a change of way, which find the caches as the other left them */
    WINDOW = 6,   /* messages */
    MOST_BYTES_A_TRIAL = 8 * 1024 * 1024,
    SHORTEST_RUN = 4, /* windows */
    LONGEST_RUN = 1024,
    MOST_BYTES_A_RUN = 1024 * 1024 * 1024, /* unless it is the shortest */
    PATIENCE = 256,                        /* a run takes this many times what a trial may waste */
};

static weft_costs *costs_for(weft_channel *channel, size_t bytes)
{
    const int doublings = __builtin_clzll(WEFT_SHORTEST_GET) - __builtin_clzll(bytes);
    return &channel->costs[weft_min(doublings / 2, WEFT_SIZE_CLASSES - 1)];
}

static void change_way(weft_costs *costs)
{
    costs->single_copy = !costs->single_copy;
    costs->timed = 0;
    costs->settled = 0;
}

/* One trial may have been disturbed, so runs grow only while trials keep losing. */
static void conclude_trial(weft_costs *costs, size_t window_bytes)
{
    const size_t tried = costs->cost[costs->single_copy];
    const size_t other = costs->cost[!costs->single_copy];
    size_t run = 0;
    if (tried >= other) {
        const size_t longest = weft_min(MOST_BYTES_A_RUN / window_bytes, LONGEST_RUN);
        const size_t patient = (tried - other) * PATIENCE / other;
        run = weft_min(patient, weft_min((size_t)8 * (costs->run + SHORTEST_RUN), longest));
        change_way(costs);
    }
    costs->run = (int16_t)run;
    costs->windows = 0;
    costs->on_trial = false;
}

/* A cost falls at once and rises slowly, since whatever disturbs a timing makes it longer. */
static void end_window(weft_costs *costs)
{
    uint32_t *cost = &costs->cost[costs->single_copy];
    const uint32_t other = costs->cost[!costs->single_copy];
    const size_t most = costs->on_trial || *cost == 0 ? INT32_MAX : *cost + *cost / 4 + 1;
    *cost = (uint32_t)weft_min(1 + costs->time * 1024 / costs->bytes, weft_min(most, INT32_MAX));
    const int timed = costs->timed;
    costs->timed = 0;
    if (costs->on_trial) {
        conclude_trial(costs, costs->bytes / timed * WINDOW);
    } else if (++costs->windows >= SHORTEST_RUN + costs->run ||
               (other > 0 && *cost > other && costs->windows > 1)) {
        costs->on_trial = true;
        change_way(costs);
    }
}

/* `eighths` scales the time. */
static void time_end(weft_channel *channel, size_t bytes, bool single_copy, int eighths)
{
    weft_costs *costs = costs_for(channel, bytes);
    const int64_t now = weft_now();
    const size_t time = (size_t)(now - channel->last_end) * eighths / 8;
    channel->last_end = now;
    if (single_copy != costs->single_copy) {
        return;
    }
    if (costs->settled < SETTLING) {
        costs->settled++;
        return;
    }
    costs->time = time + (costs->timed > 0 ? costs->time : 0);
    costs->bytes = bytes + (costs->timed > 0 ? costs->bytes : 0);
    if (++costs->timed == WINDOW || (costs->on_trial && costs->bytes >= MOST_BYTES_A_TRIAL)) {
        end_window(costs);
    }
}

bool weft_shm_should_get(weft_channel *channel, size_t bytes)
{
    if (weft_shuffling()) {
        return weft_shuffle_once_in(WEFT_SHUFFLE_GET, 2);
    }
    if (weft_transport_crowded()) {
        return true; /* The sender need not run. */
    }
    const bool gets = costs_for(channel, bytes)->single_copy;
    channel->declined += !gets;
    return gets;
}

/* Where caches are split, a get that is no quicker can look it, since it slows the other direction
 * too. Elsewhere a near tie goes to a get if the ranks exchange messages, since they gain only once
 * both have changed their way. */
void weft_shm_time_get(weft_channel *channel, size_t bytes, bool sending)
{
    time_end(channel, bytes, true, weft_caches_are_split() ? 9 : sending ? 6 : 8);
}

void weft_shm_time_fragments(weft_channel *channel, size_t bytes)
{
    if (channel->declined > 0 && bytes >= WEFT_SHORTEST_GET) {
        channel->declined--;
        time_end(channel, bytes, false, 8);
    }
}
