/* The checks of `mpirun --check`, as src/api calls them; object/checker.h has the rest. Call these
 * only if weft_checking(), with the lock. One that finds a fault reports it and ends the job. */
#pragma once

#include "coll/blocks.h"
#include "coll/plan.h"
#include "p2p/p2p.h"
#include "rma/window.h"

/* Called even without --check, before the library may start, and without the lock. */
void weft_checks_install(void);

/* For weft_call_site_from, which the checks call themselves: a second call in a short path's cold
 * branch would cost that path registers. */
#define WEFT_CALLER __builtin_return_address(0)

/* messages.c. A request that is `handed_over` to the program has its buffers watched. */

/* Starts a new send. */
WEFT_COLD void weft_checked_send(const void *caller, weft_request *send, weft_send_mode mode,
                                 bool handed_over);

/* For a receive that is about to start, and for one that stands for a send to `dest` as well. */
WEFT_COLD void weft_checked_receive(const void *caller, weft_request *receive, bool handed_over);
WEFT_COLD void weft_checked_exchange(const void *caller, weft_request *receive, weft_buffer sent,
                                     int dest, bool handed_over);

/* watch.c. Its functions may be given any request. */

/* The program learns that a request is complete, so what it has sent must be as it was. */
WEFT_COLD void weft_watch_end(const weft_request *request);

/* The program has freed a request, and will not learn when it is complete. */
WEFT_COLD void weft_watch_drop(const weft_request *request);

/* collectives.c */

/* What a rank sends or receives in a collective. One block alone serves every peer. */
typedef struct {
    weft_blocks blocks;
    int count;   /* 0 if this rank has no such buffer, or it is in place */
    bool varied; /* the call gives each block a count of its own */
} weft_collective_side;

#define WEFT_NO_SIDE ((weft_collective_side){.count = 0})

static inline weft_collective_side weft_equal_side(weft_buffer whole, int count)
{
    const bool present = whole.type && count > 0;
    return present
               ? (weft_collective_side){weft_equal_blocks(whole, whole.bytes / count), count, false}
               : WEFT_NO_SIDE;
}

static inline weft_collective_side weft_listed_side(const weft_buffer *list, int count)
{
    return (weft_collective_side){weft_listed_blocks(list), list ? count : 0, true};
}

typedef struct {
    enum {
        WEFT_FLOW_ALL,
        WEFT_FLOW_SHARES, /* of a reduce-scatter */
        WEFT_FLOW_NEIGHBORS,
        WEFT_FLOW_TO_ROOT,
        WEFT_FLOW_FROM_ROOT,
    } flow;
    weft_collective_side sent;
    weft_collective_side received;
    int root;
    MPI_Op op; /* or 0 */
} weft_collective;

/* Begins a new plan with steps in which the ranks compare their calls, and wait for each other. */
WEFT_COLD void weft_checked_collective(weft_plan *plan, const weft_collective *collective);

/* Compares the ranks' calls, for a blocking one that is collective but is no row of
 * collectives.txt. */
WEFT_COLD int weft_checked_same_call(weft_comm *comm);

/* accesses.c */

/* The target's base is its offset in the window. `op` is NULL for a put or a get. */
WEFT_COLD void weft_checked_access(const void *caller, weft_window *window, int rank,
                                   const weft_buffer *target, const weft_op *op, bool writes);

/* Called before the work of MPI_Win_flush, MPI_Win_fence and so on. An unlock counts as a flush. */
WEFT_COLD int weft_checked_flush(weft_window *window, int rank);
WEFT_COLD int weft_checked_flush_all(weft_window *window);
WEFT_COLD int weft_checked_fence(weft_window *window);
WEFT_COLD int weft_checked_complete(weft_window *window);
WEFT_COLD int weft_checked_window_free(weft_window *window);

/* After an epoch that MPI_Win_post opened. */
WEFT_COLD void weft_checked_exposure(weft_window *window);

/* leftovers.c */

/* Remembers which call has made a handle, if it is live. */
WEFT_COLD void weft_checked_made(uint32_t handle);
