/* A ring of records in shared memory, with one writer and one reader.
 *
 * A record begins on a cache line, and a short payload shares that line with the stamp that
 * publishes it, so the reader waits on the very line that brings the data. Positions count bytes
 * for ever. A record is never cut: the last of a lap runs on into slack behind the ring. */
#pragma once

#include "transport/transport.h"

#include <stdatomic.h>

typedef struct {
    _Atomic uint32_t stamp;
    uint16_t length; /* of the payload */
    uint16_t page;   /* where the payload is: 0 for here, and otherwise see shm.h */
    weft_header header;
    char short_payload[32];
} weft_record;
_Static_assert(sizeof(weft_record) == WEFT_CACHE_LINE, "a record is one line");

/* What the reader tells the writer. The lines are apart from each other and from the records. */
typedef struct {
    _Alignas(2 * WEFT_CACHE_LINE) _Atomic uint64_t consumed;
    _Atomic uint64_t released; /* of the writer's slots (slots.h) */
    _Atomic bool writer_asleep;
    _Alignas(2 * WEFT_CACHE_LINE) _Atomic bool watched;
} weft_ring_control;

/* One end's private view of a ring. */
typedef struct {
    char *records;
    weft_ring_control *control;
    uint64_t size; /* a power of two */
    uint64_t position;
    uint64_t consumed;    /* the writer's last look at control->consumed */
    uint64_t dirty_until; /* before here, a line may hold an earlier lap's payload */
} weft_ring;

enum {
    WEFT_RING_PAYLOADS = 4 /* of the longest, whose sum is a ring's size */
};

/* The most payload that a record may carry in a ring of this size, and the room that it needs. */
static inline size_t weft_ring_most_payload(size_t size)
{
    return size / WEFT_RING_PAYLOADS;
}

static inline size_t weft_ring_footprint(size_t size)
{
    return size + weft_ring_most_payload(size);
}

static inline weft_record *weft_ring_at(const weft_ring *ring, uint64_t position)
{
    return (weft_record *)(ring->records + (position & (ring->size - 1)));
}

/* A longer payload has lines of its own, so that writing it does not disturb the reader. */
static inline void *weft_record_payload(weft_record *record, size_t payload)
{
    return payload <= sizeof record->short_payload ? record->short_payload : (char *)(record + 1);
}

/* The position behind the current record, if it carries `payload` bytes. */
static inline uint64_t weft_ring_after(const weft_ring *ring, size_t payload)
{
    if (payload <= sizeof((weft_record){0}).short_payload) {
        return ring->position + sizeof(weft_record);
    }
    const uint64_t lap_end = (ring->position | (ring->size - 1)) + 1;
    return weft_min(ring->position + sizeof(weft_record) + weft_round_up(payload, WEFT_CACHE_LINE),
                    lap_end);
}

/* Never 0, and never the stamp that the same line had a lap ago. */
static inline uint32_t weft_ring_stamp(uint64_t position)
{
    return (uint32_t)position | 1;
}

/* Whether the reader has finished with everything before `position`. */
static inline bool weft_ring_consumed(weft_ring *ring, int64_t position)
{
    if (weft_likely((int64_t)ring->consumed >= position)) {
        return true;
    }
    /* Acquire: the reader's loads from those records come before our next stores to them. */
    ring->consumed = atomic_load_explicit(&ring->control->consumed, memory_order_acquire);
    return (int64_t)ring->consumed >= position;
}

/* The record to fill in next, or NULL if there is no room for it and for the line behind it. */
static inline weft_record *weft_ring_reserve(weft_ring *ring, size_t payload)
{
    const uint64_t end = weft_ring_after(ring, payload) + sizeof(weft_record);
    return weft_ring_consumed(ring, (int64_t)(end - ring->size))
               ? weft_ring_at(ring, ring->position)
               : NULL;
}

/* Makes sure that old payload in the line behind the reserved record cannot pass for a stamp. */
static inline void weft_ring_clear_next(weft_ring *ring, size_t payload)
{
    const uint64_t next = weft_ring_after(ring, payload);
    if (next - ring->position > sizeof(weft_record)) {
        ring->dirty_until = next + ring->size;
    }
    if (next < ring->dirty_until) {
        /* Relaxed: the reader looks here only after it has acquired the reserved record. */
        atomic_store_explicit(&weft_ring_at(ring, next)->stamp, 0, memory_order_relaxed);
    }
}

static inline void weft_ring_publish(weft_ring *ring, weft_record *record, size_t payload)
{
    /* Release: the record and its payload come before the stamp. */
    atomic_store_explicit(&record->stamp, weft_ring_stamp(ring->position), memory_order_release);
    ring->position = weft_ring_after(ring, payload);
}

/* The record to read next, or NULL if it has not been published. */
static inline weft_record *weft_ring_peek(const weft_ring *ring)
{
    weft_record *record = weft_ring_at(ring, ring->position);
    /* Acquire: pairs with weft_ring_publish. */
    const uint32_t stamp = atomic_load_explicit(&record->stamp, memory_order_acquire);
    return stamp == weft_ring_stamp(ring->position) ? record : NULL;
}

static inline void weft_ring_consume(weft_ring *ring, size_t payload)
{
    ring->position = weft_ring_after(ring, payload);
    /* Release: pairs with weft_ring_consumed. */
    atomic_store_explicit(&ring->control->consumed, ring->position, memory_order_release);
}
