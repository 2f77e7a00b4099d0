/* Counts the ranks that write each cache line of the slots' area, as the library lays that out. */
#include "coll/simulator/player.h"
#include "runtime/runtime.h"
#include "transport/shm/slots.h"

#include <stdlib.h>

typedef struct {
    uintptr_t line;
    int host;
    int rank;
} store;

static store *stores;
static size_t store_count;
static size_t capacity;

/* Only the area's addresses are used, so it needs no memory. */
void start_writers(void)
{
    store_count = 0;
    weft_here.local_size = world.most_on_a_host;
    weft_slots_start((void *)WEFT_SLOT_POOL);
}

static void record_store(int rank, const void *address)
{
    if (store_count == capacity) {
        capacity = 2 * capacity + 1024;
        stores = resize(stores, capacity, sizeof *stores);
    }
    stores[store_count++] =
        (store){(uintptr_t)address / WEFT_CACHE_LINE, world.host_of[rank], rank};
}

/* Only the ends of a slot, or of a rank's pool, can share a line with another's. */
void record_write(int writer, int index)
{
    if (!world.trial->untimed) {
        const size_t local_rank = world.seats[writer].local_rank;
        const char *flag = (const char *)weft_slot_of(local_rank, index);
        const char *pool = weft_slots.pools + local_rank * WEFT_SLOT_POOL;
        record_store(writer, flag);
        record_store(writer, flag + sizeof(weft_slot) - 1);
        record_store(writer, pool);
        record_store(writer, pool + WEFT_SLOT_POOL - 1);
    }
}

static int by_line(const void *left, const void *right)
{
    const store *a = left;
    const store *b = right;
    if (a->line != b->line) {
        return a->line < b->line ? -1 : 1;
    }
    return a->host != b->host ? a->host - b->host : a->rank - b->rank;
}

/* Messages and releases are taken to have one writer, since each pair of ranks has lines of its own
 * for them in each direction. */
void stop_writers(void)
{
    int most = world.outcome.on_hosts.messages > 0;
    if (store_count > 0) {
        qsort(stores, store_count, sizeof *stores, by_line);
    }
    int writers = 0;
    for (size_t i = 0; i < store_count; i++) {
        const store *s = &stores[i];
        const bool is_first = i == 0 || s[-1].line != s->line || s[-1].host != s->host;
        writers = is_first ? 1 : writers + (s[-1].rank != s->rank);
        most = (int)weft_max(most, writers);
    }
    world.outcome.most_writers = most;
}
