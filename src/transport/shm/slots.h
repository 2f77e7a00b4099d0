/* Slots: data that one rank writes once, and that any ranks of its host read where it lies.
 *
 * Each rank has WEFT_SLOTS flags, which only it writes, and a pool for data that does not fit
 * beside a flag. Short data is tried first in a second, short pool. Those of all ranks lie
 * together, so that whoever reads from every rank needs few page tables. Writer and readers work
 * out for themselves which flag a slot has, and the *stamp* that publishes it. A reader *releases*
 * a slot by flipping the slot's bit in a word that only it writes. The writer looks at those words
 * only when it needs a flag or some of the pool again.
 *
 * Ranks are local ranks here. tests/races has a model. */
#pragma once

#include "transport/shm/shm.h"

enum {
    WEFT_SLOTS = 64,
    WEFT_QUITS_KEPT = 16,
    WEFT_SLOT_POOL = 1024 * 1024,
    WEFT_SHORT_SLOT_POOL = 256 * 1024,
    WEFT_LONGEST_SLOT = WEFT_SLOT_POOL / 2,
    WEFT_BESIDE_FLAG = 1,                /* in place of an offset in the pools, which is aligned */
    WEFT_UNEQUAL_PARTS = WEFT_SLOT_POOL, /* in place of the length of the parts */
    WEFT_NO_READER = 1 << 30, /* in their table, with the end of a part that is for nobody */
};

/* A set of one rank's slots. */
typedef uint64_t weft_slot_set;

/* Two cache lines, since processors fetch them in pairs. The first has 32 bytes of data. */
typedef struct {
    _Alignas(2 * WEFT_CACHE_LINE) _Atomic uint64_t stamp;
    uint64_t total; /* the length of the collective's data, which the readers compare with theirs */
    uint32_t offset; /* of the data, from the start of all pools */
    uint32_t parts;
    uint32_t part_bytes; /* of each. If they are unequal, the data begins with a table of bounds. */
    _Alignas(32) char data[96];
} weft_slot;

typedef struct {
    size_t ranks;
    size_t own_rank;
    weft_slot *flags;        /* by slot, and then by rank */
    _Atomic uint64_t *quits; /* the keys of the last calls that each rank has quit */
    atomic_uint *quit_count; /* on the whole host */
    unsigned quits_seen;
    unsigned own_quits;
    atomic_bool
        *sleepers; /* by rank: it may be asleep in a wait for a slot. Only a waker clears it. */
    char *pools;   /* every rank's long one, and then every rank's short one */

    weft_slot_set busy; /* may still be being read */
    size_t next;        /* one of its pools is free from this offset */
    size_t limit;       /* to here */
    struct {
        uint32_t start;
        uint32_t end;
    } ranges[WEFT_SLOTS];      /* in its pools */
    uint64_t keys[WEFT_SLOTS]; /* of the calls that they were written for */
} weft_slots_state;

extern weft_slots_state weft_slots;

/* The host's ranks need this much of its segment, which starts as zeros. */
size_t weft_slots_bytes(void);
void weft_slots_start(void *area);

static inline weft_slot_set weft_slot_bit(int index)
{
    return (weft_slot_set)1 << index;
}

static inline weft_slot *weft_slot_of(size_t rank, int index)
{
    return &weft_slots.flags[index * weft_slots.ranks + rank];
}

static inline const char *weft_slot_data(const weft_slot *slot)
{
    return slot->offset == WEFT_BESIDE_FLAG ? slot->data : weft_slots.pools + slot->offset;
}

/* The writer asks what is in the way of a slot of up to WEFT_LONGEST_SLOT bytes. If nothing is, it
 * may open the slot, which gives the place for the data, and then publish it and add its readers.
 */
weft_slot_set weft_slot_obstacles(int index, size_t bytes);
char *weft_slot_open(int index, size_t bytes, uint64_t key);

static inline void weft_slot_add_reader(int index, int reader)
{
    weft_shm.channels[reader].slots_written ^= weft_slot_bit(index);
}

/* The flag's line is written all at once, since readers are waiting on it. The writer must then
 * wake them. */
static inline void weft_slot_publish(int index, uint64_t stamp, size_t total, size_t parts,
                                     size_t part_bytes)
{
    weft_slot *slot = weft_slot_of(weft_slots.own_rank, index);
    slot->total = total;
    slot->offset = weft_slots.ranges[index].start;
    slot->parts = (uint32_t)parts;
    slot->part_bytes = (uint32_t)part_bytes;
    /* Release: the rest of the slot, and its data, come before the stamp. */
    atomic_store_explicit(&slot->stamp, stamp, memory_order_release);
}

/* The writer's slot if it has this stamp, or else NULL. Only one of its readers may ask. */
static inline const weft_slot *weft_slot_find(int writer, int index, uint64_t stamp)
{
    const weft_slot *slot = weft_slot_of(writer, index);
    /* Acquire: pairs with weft_slot_publish. */
    return atomic_load_explicit(&slot->stamp, memory_order_acquire) == stamp ? slot : NULL;
}

/* The reader must then wake the writer. */
static inline void weft_slot_release(int writer, int index)
{
    _Atomic weft_slot_set *word = &weft_shm.channels[writer].in.control->released;
    /* Release: the loads from the slot come before the writer's next stores to it. */
    atomic_store_explicit(word,
                          atomic_load_explicit(word, memory_order_relaxed) ^ weft_slot_bit(index),
                          memory_order_release);
}

WEFT_NOINLINE void weft_slot_wake_sleeper(int rank);

/* Wakes a rank that sleeps, with no fence. One that has only just begun to may be missed, so a rank
 * that waits for a slot takes a second look (weft_shm_prepare_sleep). */
static inline void weft_slot_wake(int rank)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (weft_unlikely(atomic_load_explicit(&weft_slots.sleepers[rank], memory_order_relaxed))) {
        weft_slot_wake_sleeper(rank);
    }
}

/* Says that this rank has quit the call with this key, and will write, read and release no more of
 * its slots. It wakes every rank. */
WEFT_COLD void weft_slots_quit(uint64_t key);
bool weft_slots_have_quit(size_t rank, uint64_t key);
