/* Counts the pairs of ranks, and of hosts, that have a message between them over the network. */
#include "coll/simulator/player.h"

#include <stdlib.h>

/* A set of unordered pairs of different numbers, with open addressing. */
typedef struct {
    uint64_t *keys; /* 0 where there is none */
    size_t capacity;
    int *partners; /* by number */
    links *counts;
} pair_set;

static pair_set of_ranks;
static pair_set of_hosts;

static uint64_t *place_for(const pair_set *set, uint64_t key)
{
    size_t index = scramble(key) % set->capacity;
    while (set->keys[index] && set->keys[index] != key) {
        index = (index + 1) % set->capacity;
    }
    return &set->keys[index];
}

static void grow(pair_set *set)
{
    const pair_set old = *set;
    set->capacity = 2 * old.capacity + 64;
    set->keys = allocate(set->capacity, sizeof *set->keys);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.keys[i]) {
            *place_for(set, old.keys[i]) = old.keys[i];
        }
    }
    free(old.keys);
}

/* Returns whether the pair is new. */
static bool add(pair_set *set, int a, int b)
{
    if (2 * set->counts->pairs >= set->capacity) {
        grow(set);
    }
    const uint64_t key = (uint64_t)weft_min(a, b) << 32 | weft_max(a, b);
    uint64_t *place = place_for(set, key);
    if (*place) {
        return false;
    }
    *place = key;
    set->counts->pairs++;
    const int most = (int)weft_max(++set->partners[a], ++set->partners[b]);
    set->counts->most = (int)weft_max(set->counts->most, most);
    return true;
}

void start_connections(void)
{
    const int ranks = world.trial->ranks;
    of_ranks = (pair_set){NULL, 0, allocate(ranks, sizeof(int)), &world.outcome.connections};
    of_hosts = (pair_set){NULL, 0, allocate(ranks, sizeof(int)), &world.outcome.host_pairs};
}

void connect_ranks(int a, int b)
{
    if (add(&of_ranks, a, b)) {
        add(&of_hosts, world.host_of[a], world.host_of[b]);
    }
}

void stop_connections(void)
{
    int *of_host = allocate(world.trial->ranks, sizeof *of_host);
    for (int rank = 0; rank < world.trial->ranks; rank++) {
        const int count = of_host[world.host_of[rank]] += of_ranks.partners[rank];
        world.outcome.most_connections_of_a_host =
            (int)weft_max(world.outcome.most_connections_of_a_host, count);
    }
    free(of_host);
    free(of_ranks.keys);
    free(of_ranks.partners);
    free(of_hosts.keys);
    free(of_hosts.partners);
}
