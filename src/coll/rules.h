/* What the choices of algorithms share: coll.c makes them for collectives that move data, and
 * reductions.c for those that combine it. Their rules are for messages, and shared.c has those for
 * shared memory.
 *
 * A choice rests only on values that every rank knows to be equal: the number of ranks, their
 * hosts, and packed bytes. Ranks may describe the same data with different types and counts. */
#pragma once

#include "base/trace.h"
#include "coll/algorithms.h"
#include "coll/choices.h"

enum {
    NETWORK_SEGMENTS = 4, /* a segment between hosts is this many of those on a host */

    /* Among so few hosts, trees need not rotate, and every pair may as well be connected. */
    FEW_HOSTS = 4,

    /* Limits on one message between hosts. */
    LONGEST_FOR_A_WIDE_TREE = 4096,
    LONGEST_FOR_RADIX_4 = 16 * 1024,
};

/* Data is long if it has at least `least` bytes and `each` bytes a rank, or if there are no more
 * than `always_up_to` ranks. It is short if there are no more than `never_up_to`. */
typedef struct {
    size_t least;
    size_t each;
    int always_up_to;
    int never_up_to;
} rule;

/* Between hosts. The limits there are where the simulator's times cross. */
static const rule pipelined_rule = {.least = 128 * 1024};

static inline bool is_long(int ranks, size_t bytes, rule r)
{
    if (weft_unlikely(weft_settings.collectives != WEFT_COLLECTIVES_AUTO)) {
        return weft_settings.collectives == WEFT_COLLECTIVES_LONG;
    }
    return ranks <= r.always_up_to ||
           (ranks > r.never_up_to && bytes >= r.least && bytes >= r.each * ranks);
}

/* When ranks take turns on the cores, each step costs a turn for every rank. */
static inline bool takes_turns(const weft_plan *plan)
{
    return plan->crowded && plan->size > 2 && weft_settings.collectives == WEFT_COLLECTIVES_AUTO;
}

static inline size_t traced(size_t segment)
{
    if (weft_tracing(WEFT_TRACE_COLLECTIVES) && segment < SIZE_MAX) {
        weft_trace(WEFT_TRACE_COLLECTIVES, "cuts its data into segments of %zu bytes", segment);
    }
    return segment;
}

static inline size_t segment_setting(const weft_plan *plan)
{
    return plan->devices ? weft_settings.device_segment : weft_settings.segment;
}

/* Shorter segments fill a deep pipeline sooner, and longer ones take fewer messages. */
static inline size_t pipelined_segment(const weft_plan *plan, size_t bytes)
{
    const size_t shortest = segment_setting(plan);
    if (!is_long(plan->size, bytes, pipelined_rule) && bytes <= NETWORK_SEGMENTS * shortest) {
        return bytes;
    }
    const size_t wanted = 2 * weft_max(weft_ceiling_log(plan->map->hosts.count), 1);
    const size_t even = weft_round_up(bytes / wanted + 1, WEFT_CACHE_LINE);
    return weft_min(weft_max(even, shortest), NETWORK_SEGMENTS * shortest);
}

/* For a tree of hosts whose messages are this long. */
static inline int radix_for(size_t bytes)
{
    return bytes <= LONGEST_FOR_A_WIDE_TREE ? WEFT_HOSTS_RADIX
           : bytes <= LONGEST_FOR_RADIX_4   ? 4
                                            : WEFT_BINOMIAL;
}

/* For a tree with a root. Rotation costs a message more for each segment. */
static inline bool rotates(const weft_plan *plan, size_t bytes, size_t segment)
{
    return plan->map->hosts.count > FEW_HOSTS && bytes / segment >= 4;
}

/* Finishes a collective that needs no message. */
static inline bool is_local(weft_plan *plan, weft_buffer data, weft_buffer result)
{
    if (plan->size == 1) {
        weft_plan_copy(plan, result, data);
    }
    return plan->size == 1 || data.bytes == 0;
}
