/* Chooses between getting a long message and having it sent in fragments.
 *
 * Fragments are copied twice, and a get once, but by the kernel. Which is quicker depends on the
 * processor, on the cores' distance, and on whose cache the program next wants the data in. So a
 * way's cost is the time from the end of one message to the end of the next. Where the program's
 * own work swamps that, the choice hardly matters.
 *
 * Long runs of the cheaper way alternate with short trials of the other. */
#include "transport/shm/shm.h"

#include "base/clock.h"
#include "base/processor.h"

enum {
    TRIAL = 3,         /* messages; the first only starts the clock */
    SHORTEST_RUN = 16, /* messages */
    LONGEST_RUN = 2048,
    MOST_BYTES_A_RUN = 256 * 1024 * 1024, /* unless it is the shortest */
    PATIENCE = 256,                       /* a run takes this many times what a trial may waste */
    UNKNOWN = INT32_MAX,
};

static weft_costs *costs_for(weft_channel *channel, size_t bytes)
{
    const int doublings = __builtin_clzll(WEFT_SHORTEST_GET) - __builtin_clzll(bytes);
    return &channel->costs[weft_min(doublings / 2, WEFT_SIZE_CLASSES - 1)];
}

/* One trial may have been disturbed, so runs grow only while trials keep losing. */
static void conclude_trial(weft_costs *costs, size_t bytes)
{
    const bool tried = costs->single_copy;
    costs->on_trial = false;
    costs->single_copy = costs->cost[true] < costs->cost[false];
    const size_t better = costs->cost[costs->single_copy];
    const size_t waste = costs->cost[!costs->single_copy] - better;
    const size_t longest = weft_min(MOST_BYTES_A_RUN / bytes, LONGEST_RUN);
    const size_t most = costs->single_copy == tried ? 0 : weft_min(4 * costs->run, longest);
    costs->run =
        (int16_t)weft_max(weft_min(waste * TRIAL * PATIENCE / (better + 1), most), SHORTEST_RUN);
    costs->left = costs->run;
}

static void begin_run(weft_costs *costs, size_t bytes)
{
    const bool is_first = costs->cost[false] == 0;
    costs->last_end = 0;
    if (costs->on_trial && costs->cost[true] > 0) {
        conclude_trial(costs, bytes);
    } else {
        costs->on_trial = true;
        costs->single_copy = !costs->single_copy && !is_first;
        costs->cost[costs->single_copy] = UNKNOWN;
        costs->left = is_first ? SHORTEST_RUN : TRIAL; /* The first few find cold memory. */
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
    weft_costs *costs = costs_for(channel, bytes);
    if (costs->left <= 0) {
        begin_run(costs, bytes);
    }
    costs->left--;
    channel->timed_length = costs->single_copy ? 0 : bytes;
    return costs->single_copy;
}

int weft_shm_skip_run(weft_channel *channel, size_t bytes)
{
    weft_costs *costs = costs_for(channel, bytes);
    const int left = costs->left;
    costs->left = 0;
    return left > 0 ? left : 0;
}

/* A cost falls at once and rises slowly, since whatever disturbs a timing makes it longer. */
static void time_end(weft_costs *costs, size_t bytes, int eighths)
{
    const int64_t now = weft_now();
    if (costs->last_end) {
        uint32_t *cost = &costs->cost[costs->single_copy];
        const size_t seen = weft_min(1 + (now - costs->last_end) * eighths * 128 / bytes, UNKNOWN);
        *cost = (uint32_t)weft_min(seen, *cost + *cost / 8 + 1);
        if (!costs->on_trial && *cost > costs->cost[!costs->single_copy]) {
            costs->left = 0;
        }
    }
    costs->last_end = now;
}

/* A near tie goes to fragments between cores of one cache among several, where their first few are
 * the slowest. Elsewhere it goes to a get if the ranks exchange messages, since they gain only once
 * both have changed their way. */
void weft_shm_time_get(weft_channel *channel, size_t bytes, bool sending)
{
    const bool near = weft_caches_are_split() && channel->farness <= 0;
    time_end(costs_for(channel, bytes), bytes, near ? 9 : sending ? 6 : 8);
}

void weft_shm_time_fragment(weft_channel *channel, size_t bytes)
{
    channel->timed_bytes += bytes;
    if (channel->timed_bytes >= channel->timed_length) {
        time_end(costs_for(channel, channel->timed_length), channel->timed_bytes, 8);
        channel->timed_bytes = 0;
    }
}
