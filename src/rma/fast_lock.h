/* The fast lock: how an origin has a target's lock without the target's help, while nobody waits.
 *
 * The origin *announces* itself in the target's memory, and then looks there. It has the lock if no
 * announcement of another conflicts with its own, and the target admits its kind. Otherwise it
 * withdraws, and asks the target, whose fair lock then takes those that are announced for one more
 * holder (target_lock.c). The target likewise says what it admits before it looks. So of any two
 * that conflict, at least one sees the other.
 *
 * A card's atomics are not atomic with the processor's. So each way of announcing has memory of its
 * own, which the others only read. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

/* Without atomics, each rank of the window needs a flag. In jobs of more ranks than this, UCX does
 * not use the cards that lack them for RDMA at all. */
enum {
    WEFT_MOST_LOCK_FLAGS = 256
};

/* Whom a lock is open to, or who are announced. Each value keeps out more than the one before. */
typedef enum {
    WEFT_HELD_BY_NONE,
    WEFT_HELD_BY_READERS,
    WEFT_HELD_BY_WRITER,
} weft_lock_holders;

/* All zeros is a free one. Its loads and stores are sequentially consistent. */
typedef struct {
    /* What the target's fair lock keeps out, as weft_lock_holders. Only the target writes it. */
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t granted;

    /* Sums of weft_announcement, from the ranks of its host and by the card's atomics. */
    _Atomic uint64_t by_processor;
    _Atomic uint64_t by_card;

    _Atomic uint8_t by_put[WEFT_MOST_LOCK_FLAGS]; /* weft_lock_holders, for each origin */
} weft_fast_lock;

/* A sum counts the readers in its lower half, and the writers in its upper. */
static inline uint64_t weft_announcement(bool exclusive)
{
    return exclusive ? (uint64_t)1 << 32 : 1;
}

static inline weft_lock_holders weft_holders_of_kind(bool exclusive)
{
    return exclusive ? WEFT_HELD_BY_WRITER : WEFT_HELD_BY_READERS;
}

/* Who are announced, apart from the sum `own`. It looks at the first `flags` of `by_put`. */
static inline weft_lock_holders weft_fast_lock_announced(const weft_fast_lock *lock, int flags,
                                                         uint64_t own)
{
    const uint64_t sum = atomic_load(&lock->by_processor) + atomic_load(&lock->by_card) - own;
    weft_lock_holders found = sum ? weft_holders_of_kind(sum >> 32) : WEFT_HELD_BY_NONE;
    for (int origin = 0; origin < flags; origin++) {
        found = weft_max(found, atomic_load(&lock->by_put[origin]));
    }
    return found;
}

/* Whether nothing but the sum `own` is in the way of an origin. */
static inline bool weft_fast_lock_admits(const weft_fast_lock *lock, int flags, uint64_t own,
                                         bool exclusive)
{
    const weft_lock_holders most = exclusive ? WEFT_HELD_BY_NONE : WEFT_HELD_BY_READERS;
    return atomic_load(&lock->granted) <= most &&
           weft_fast_lock_announced(lock, flags, own) <= most;
}

/* For an origin that has just withdrawn: whether the target may have counted it as a holder. */
static inline bool weft_fast_lock_is_awaited(const weft_fast_lock *lock, bool exclusive)
{
    return atomic_load(&lock->granted) >= (exclusive ? WEFT_HELD_BY_READERS : WEFT_HELD_BY_WRITER);
}
