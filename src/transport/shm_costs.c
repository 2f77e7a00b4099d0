/* Chooses between fetching a long message and having it sent in pieces.
 *
 * Pieces are copied twice, and a fetch once, but by the kernel. Which is quicker depends on the
 * processor, on the cores' distance, and on whose cache the data is in, so only timing can tell.
 * Long runs of the cheaper way alternate with short trials of the other. */
#include "transport/shm.h"

enum {
    TRIAL = 3,         /* messages; the first finds the caches as the other way left them */
    SHORTEST_RUN = 16, /* messages */
    LONGEST_RUN = 256,
    PATIENCE = 64,      /* a run takes this many times what a trial may waste */
    UNIT = 1024 * 1024, /* a longer message counts as several */
    CACHED = 2 * 1024 * 1024,
    UNKNOWN = UINT16_MAX,
};

static weft_costs *costs_for(weft_channel *channel, size_t bytes)
{
    const int doublings = __builtin_clzll(WEFT_SHORTEST_FETCH) - __builtin_clzll(bytes);
    return &channel->costs[weft_min(doublings / 2, WEFT_SIZE_CLASSES - 1)];
}

/* A cost falls at once and rises slowly, since whatever disturbs a timing makes it longer. */
static void learn(uint16_t *cost, size_t bytes, int64_t nanoseconds)
{
    const size_t seen = weft_min(1 + nanoseconds * 1024 / bytes, UNKNOWN);
    *cost = (uint16_t)weft_min(seen, *cost + *cost / 4 + 1);
}

static void begin_run(weft_costs *costs)
{
    const bool is_first = costs->cost[false] == 0;
    if (costs->on_trial && costs->cost[true] > 0) {
        costs->on_trial = false;
        costs->fetching = costs->cost[true] < costs->cost[false];
        const size_t better = costs->cost[costs->fetching];
        const size_t waste = costs->cost[!costs->fetching] - better;
        costs->left =
            (int16_t)weft_min(SHORTEST_RUN + waste * TRIAL * PATIENCE / (better + 1), LONGEST_RUN);
    } else {
        costs->on_trial = true;
        costs->fetching = !costs->fetching && !is_first;
        costs->cost[costs->fetching] = UNKNOWN;
        costs->left = TRIAL;
    }
}

bool weft_shm_should_fetch(weft_channel *channel, size_t bytes)
{
    if (weft_shuffling()) {
        return weft_shuffle_once_in(WEFT_SHUFFLE_FETCH, 2);
    }
    if (weft_transport_crowded()) {
        return true; /* The sender need not run. */
    }
    weft_costs *costs = costs_for(channel, bytes);
    const int weight = (int)weft_min(1 + bytes / UNIT, LONGEST_RUN);
    if (costs->left <= 0) {
        begin_run(costs);
        if (!costs->fetching) {
            channel->stopwatch =
                (weft_stopwatch){.messages = (TRIAL + weight - 1) / weight, .length = bytes};
        }
    }
    costs->left = (int16_t)(costs->left - weight);
    return costs->fetching;
}

int weft_shm_skip_run(weft_channel *channel, size_t bytes)
{
    weft_costs *costs = costs_for(channel, bytes);
    const int left = costs->left;
    costs->left = 0;
    return left > 0 ? left : 0;
}

/* A fetch also leaves lines in the wrong core's cache, which the program pays for afterwards. */
void weft_shm_note_fetch(weft_channel *channel, size_t bytes, int64_t nanoseconds)
{
    weft_costs *costs = costs_for(channel, bytes);
    if (costs->on_trial && costs->left == TRIAL - 1) {
        return;
    }
    learn(&costs->cost[true], bytes, nanoseconds + (bytes < CACHED ? nanoseconds / 2 : 0));
    if (!costs->on_trial && costs->cost[true] > costs->cost[false]) {
        costs->left = 0;
    }
}

/* The sender spends about as long on a piece as we do. */
void weft_shm_note_piece(weft_channel *channel, size_t bytes, int64_t nanoseconds)
{
    weft_stopwatch *watch = &channel->stopwatch;
    watch->bytes += bytes;
    watch->nanoseconds += nanoseconds;
    if (watch->bytes >= watch->length) {
        learn(&costs_for(channel, watch->length)->cost[false], watch->bytes,
              2 * watch->nanoseconds);
        *watch = (weft_stopwatch){.messages = watch->messages - 1, .length = watch->length};
    }
}
