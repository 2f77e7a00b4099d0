/* Notices that a rank has died or is cut off, without ever asking it, so that one which computes,
 * or is stopped in a debugger, is never suspected.
 *
 * On a host, each rank holds a lock that the kernel drops when it dies. Between hosts, a connection
 * breaks (farewell.h, heartbeat.h). The first failure that a host hears of goes in its control
 * block, and every rank there acts on that. */
#pragma once

#include "base/clock.h"

/* A wait fails so long after a loss is noticed. The launcher then has time to end the job with the
 * true status, and the news reaches other hosts before the ranks of this one begin to exit. */
#define WEFT_FAILURE_GRACE WEFT_SECOND

typedef enum {
    WEFT_DIED = 1,
    WEFT_UNREACHABLE,
    WEFT_LEFT_EARLY, /* while it was quiescent, but expected in a collective call */
    WEFT_UCX_FAILED,
    WEFT_OUT_OF_LOCKED_MEMORY,
} weft_failure_kind;

/* A rank, the kind of its failure, and the rank that has noticed it, in one word. 0 is none. */
typedef uint64_t weft_failure;

/* A failure that this rank has noticed. */
weft_failure weft_failure_of(int rank, weft_failure_kind kind);

/* Between starting and stopping, this rank's end is a failure unless it is quiescent. */
int weft_health_start(void);
void weft_health_stop(void);
void weft_health_set_quiescent(bool quiescent);

/* Whether a rank of this host, by its local rank, has started, and whether it has died. */
bool weft_health_has_started(int local_rank);
bool weft_health_has_died(int local_rank);

/* Records a failure, if it is the host's first, and wakes its ranks. Any thread may call it. */
void weft_health_report(weft_failure failure);

/* The host's first failure. It looks for dead ranks, if no rank has done so lately. Any thread may
 * call it. */
weft_failure weft_health_failure(void);

/* This rank cannot go on, for a `cause` that lasts. Only its first failure counts. Any thread may
 * report one or ask, even before the host has a control block. */
void weft_health_fail_here(weft_failure_kind kind, const char *cause);
bool weft_health_has_failed_here(void);

/* The error for what weft_health_fail_here was told. */
int weft_health_own_failure(void);

/* Fails if a rank of this job has been lost. */
int weft_health_check(void);
