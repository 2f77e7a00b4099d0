/* The progress loop, and the one wait. */
#pragma once

#include "engine/request.h"

/* The progress that a test or a probe makes. It gives up the core if others may need it. Like a
 * wait, it fails only when a rank has been lost. */
int weft_progress_once(void);

/* Goes on for up to `turns`, while anything moves. One turn completes few requests, so a caller
 * that then looks through many makes up for it with this. */
void weft_progress_while_moving(int turns);

/* Any thread may ask this on a waiter's behalf, with the lock held. */
typedef bool weft_condition(const void *context);

/* Makes progress, or else spins, yields or sleeps, until `over` holds. `awaited` is what a long
 * wait tells the outside about; unless it is WEFT_REQUEST_OUTSIDE, a wait that no rank ends is a
 * deadlock. Fails only when a rank has been lost. */
int weft_wait_for(weft_condition *over, const void *context, const weft_request *awaited);

/* As weft_wait_for, for a wait that ends when a descriptor from outside the job is ready. */
int weft_wait_for_descriptor(struct pollfd descriptor, weft_condition *over, const void *context);

/* Waits for the buffered sends on a communicator, and the requests that were freed while active. */
int weft_comm_drain(weft_comm *comm);

/* Waits until only `parts` of a request are left. If a rank is lost, the request fails. */
void weft_wait_until(weft_request *request, size_t parts);

static inline void weft_wait(weft_request *request)
{
    weft_background_relieve();
    if (!weft_request_complete(request)) {
        weft_wait_until(request, 0);
    }
}

/* How a wait in which nothing has moved for a while is reported (diag/idle.h). */
typedef struct weft_idle_hooks {
    /* The waiting thread itself calls `begin` and `end`. `begin` may return NULL. */
    struct weft_idler *(*begin)(const weft_request *awaited);
    void (*end)(struct weft_idler *idler);

    /* The watcher (waiters.h) calls this each time before it sleeps, once it is idle. Between two
     * calls it has looked everywhere for work, and has asked whether each wait is over. */
    void (*look)(void);
} weft_idle_hooks;
