/* Notices that a rank has died or is cut off, without ever asking it, so that one which computes,
 * or is stopped in a debugger, is never suspected.
 *
 * On a host, each rank holds a lock that the kernel drops when it dies. Between hosts, sentries
 * (sentry.h) hold idle connections that the network keeps testing. The first failure that a host
 * hears of goes on its board, and every rank there acts on that. */
#pragma once

#include "base/base.h"

typedef enum {
    WEFT_DIED = 1,
    WEFT_UNREACHABLE,
    WEFT_LEFT_EARLY, /* while it was quiescent, but had duties */
    WEFT_UCX_FAILED,
    WEFT_OUT_OF_LOCKED_MEMORY,
} weft_failure_kind;

/* A rank and its mishap in one word. 0 is none. */
typedef uint64_t weft_failure;

static inline weft_failure weft_failure_of(int rank, weft_failure_kind mishap)
{
    return (uint64_t)mishap << 32 | (uint32_t)rank;
}

/* From its arrival until it is excused or departs, this rank's end is a failure. Departing returns
 * once all of the host's ranks have departed or ended. */
void weft_health_arrive(void);
void weft_health_excuse(void);
void weft_health_depart(void);

/* Any thread may call these two. The second first looks for dead ranks on this host, if nobody has
 * done so lately. */
void weft_health_report(weft_failure failure);
weft_failure weft_health_failure(void);

/* This rank cannot go on, for a `cause` that lasts. Any thread may call these two, even before the
 * host has a board. Only the first failure counts. */
void weft_health_fail_here(weft_failure_kind mishap, const char *cause);
bool weft_health_has_failed_here(void);

/* The error for that failure. */
int weft_health_own_failure(void);

/* Whether a rank of this host has died, by its local rank. */
bool weft_health_has_died(int local_rank);

/* As weft_transport_check. */
int weft_health_check(void);
