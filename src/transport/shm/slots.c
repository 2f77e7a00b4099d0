#include "transport/shm/slots.h"

#include "runtime/runtime.h"

enum {
    PAIR_OF_LINES = 2 * WEFT_CACHE_LINE,

    /* The pool is used in laps. Lines are best written again once they have left their readers' own
     * caches, but the ranks of a crowded host share those, and need to keep their data there. */
    SLOTS_A_LAP = 32,
    SHORTEST_LAP = 64 * 1024,
};

_Static_assert(WEFT_SLOT_POOL + WEFT_SHORT_SLOT_POOL <= UINT32_MAX / WEFT_MOST_LOCAL_RANKS,
               "an offset has 32 bits");

weft_slots_state weft_slots;

/* Where the parts of the area begin. First are the count of quits and the sleepers. */
typedef struct {
    size_t flags;
    size_t quits;
    size_t pools;
    size_t size;
} layout;

static layout lay_out(size_t ranks)
{
    layout l = {.flags = weft_round_up(sizeof(atomic_uint) + ranks, PAIR_OF_LINES)};
    l.quits = l.flags + ranks * WEFT_SLOTS * sizeof(weft_slot);
    l.pools = weft_round_up(l.quits + ranks * WEFT_QUITS_KEPT * sizeof(uint64_t), WEFT_POOL_PAGE);
    l.size = l.pools + ranks * (WEFT_SLOT_POOL + WEFT_SHORT_SLOT_POOL);
    return l;
}

size_t weft_slots_bytes(void)
{
    return lay_out(weft_here.local_size).size;
}

void weft_slots_start(void *area)
{
    const layout l = lay_out(weft_here.local_size);
    weft_slots = (weft_slots_state){
        .ranks = weft_here.local_size,
        .own_rank = weft_here.local_rank,
        .flags = (weft_slot *)((char *)area + l.flags),
        .quits = (_Atomic uint64_t *)((char *)area + l.quits),
        .quit_count = area,
        .sleepers = (atomic_bool *)area + sizeof(atomic_uint),
        .pools = (char *)area + l.pools,
    };
}

/* The slots that a reader has yet to release, but never will. */
WEFT_COLD static weft_slot_set abandoned_by(size_t rank, weft_slot_set unreleased)
{
    weft_slot_set abandoned = 0;
    for (; unreleased; unreleased &= unreleased - 1) {
        const int index = __builtin_ctzll(unreleased);
        abandoned |= weft_slots_have_quit(rank, weft_slots.keys[index]) ? weft_slot_bit(index) : 0;
    }
    return abandoned;
}

static void find_released(void)
{
    weft_slots.quits_seen = atomic_load(weft_slots.quit_count);
    weft_slots.busy = 0;
    for (size_t rank = 0; rank < weft_slots.ranks; rank++) {
        weft_channel *reader = &weft_shm.channels[rank];
        weft_slot_set unreleased = reader->slots_released ^ reader->slots_written;
        if (unreleased) {
            const weft_slot_set abandoned =
                weft_slots.quits_seen > 0 ? abandoned_by(rank, unreleased) : 0;
            /* Acquire: pairs with weft_slot_release. */
            reader->slots_released =
                atomic_load_explicit(&reader->out.control->released, memory_order_acquire);
            unreleased = reader->slots_released ^ reader->slots_written;
            reader->slots_written ^= unreleased & abandoned;
            weft_slots.busy |= unreleased & ~abandoned;
        }
    }
}

/* Finds the free range that begins at `start`, and returns whether it has room before `limit`. If a
 * slot is in the way, `*beyond` is where that ends. */
static bool has_room_at(size_t start, size_t limit, size_t bytes, size_t *beyond)
{
    *beyond = limit;
    for (weft_slot_set left = weft_slots.busy; left; left &= left - 1) {
        const int index = __builtin_ctzll(left);
        if (weft_slots.ranges[index].end > start && weft_slots.ranges[index].start < limit) {
            limit = weft_slots.ranges[index].start;
            *beyond = weft_slots.ranges[index].end;
        }
    }
    if (start + bytes > limit) {
        return false;
    }
    weft_slots.next = start;
    weft_slots.limit = limit;
    return true;
}

/* Begins a lap at the first range that has room, if the pool at `start` has one. */
static bool begin_lap(size_t start, size_t pool_bytes, size_t bytes, size_t lap)
{
    for (const size_t end = start + pool_bytes; start < end;) {
        if (has_room_at(start, end, bytes, &start)) {
            weft_slots.limit =
                weft_min(weft_slots.limit, weft_slots.next + weft_round_up(lap, PAIR_OF_LINES));
            return true;
        }
    }
    return false;
}

/* Returns the slots that are in the way of a new lap. */
static weft_slot_set find_room(size_t bytes)
{
    find_released();
    const size_t own = weft_slots.own_rank;
    const size_t short_pool = weft_slots.ranks * WEFT_SLOT_POOL + own * WEFT_SHORT_SLOT_POOL;
    const size_t lap = weft_max(weft_host.crowded ? bytes : SLOTS_A_LAP * bytes, SHORTEST_LAP);
    if ((bytes <= WEFT_SHORT_SLOT_POOL / SLOTS_A_LAP &&
         begin_lap(short_pool, WEFT_SHORT_SLOT_POOL, bytes, lap)) ||
        begin_lap(own * WEFT_SLOT_POOL, WEFT_SLOT_POOL, bytes, lap)) {
        return 0;
    }
    weft_slot_set holders = 0;
    for (int index = 0; index < WEFT_SLOTS; index++) {
        holders |= weft_slots.ranges[index].end > 0 ? weft_slot_bit(index) : 0;
    }
    return holders & weft_slots.busy;
}

static bool needs_pool(size_t bytes)
{
    return bytes > sizeof((weft_slot){0}).data;
}

weft_slot_set weft_slot_obstacles(int index, size_t bytes)
{
    if (weft_unlikely(weft_slots.busy & weft_slot_bit(index)) ||
        weft_unlikely(weft_slots.quits_seen != atomic_load(weft_slots.quit_count))) {
        find_released();
        if (weft_slots.busy & weft_slot_bit(index)) {
            return weft_slot_bit(index);
        }
    }
    return needs_pool(bytes) && weft_slots.next + bytes > weft_slots.limit ? find_room(bytes) : 0;
}

char *weft_slot_open(int index, size_t bytes, uint64_t key)
{
    weft_slots.keys[index] = key;
    weft_slots.busy |= weft_slot_bit(index);
    if (!needs_pool(bytes)) {
        weft_slots.ranges[index].start = WEFT_BESIDE_FLAG;
        weft_slots.ranges[index].end = 0;
        return weft_slot_of(weft_slots.own_rank, index)->data;
    }
    const size_t start = weft_slots.next;
    weft_slots.next += weft_round_up(bytes, PAIR_OF_LINES);
    weft_slots.ranges[index].start = (uint32_t)start;
    weft_slots.ranges[index].end = (uint32_t)weft_slots.next;
    return weft_slots.pools + start;
}

void weft_slot_wake_sleeper(int rank)
{
    atomic_store(&weft_slots.sleepers[rank], false);
    weft_shm_wake(weft_shm.channels[rank].doorbell);
}

void weft_slots_quit(uint64_t key)
{
    const size_t place = weft_slots.own_quits++ % WEFT_QUITS_KEPT;
    atomic_store(&weft_slots.quits[weft_slots.own_rank * WEFT_QUITS_KEPT + place], key);
    atomic_fetch_add(weft_slots.quit_count, 1);
    weft_host_wake_all();
}

/* Sequentially consistent: what the rank did write and release is seen afterwards. */
bool weft_slots_have_quit(size_t rank, uint64_t key)
{
    for (size_t place = 0; atomic_load(weft_slots.quit_count) > 0 && place < WEFT_QUITS_KEPT;
         place++) {
        if (atomic_load(&weft_slots.quits[rank * WEFT_QUITS_KEPT + place]) == key) {
            return true;
        }
    }
    return false;
}
