/* Windows: memory that other ranks read and write.
 *
 * Weft allocates a window in memory that the ranks of a host all map, and then an access is a copy
 * or an atomic instruction (update.h). Any other access goes through an endpoint (origin.h), by
 * RDMA, by CUDA IPC (ipc.h) or as active messages to the target's handlers (target.h).
 *
 * What there is to know about each rank's part is held once for a host (directory.h). In a window
 * that spans hosts, a process keeps state only for the targets that it has used. */
#pragma once

#include "base/rank_table.h"
#include "engine/request.h"
#include "engine/timer.h"
#include "rma/directory.h"
#include "rma/fast_lock.h"
#include "rma/update.h"
#include "transport/rdma.h"
#include "transport/shm/window_segment.h"

/* One rank's part of a window, as this process sees it. */
typedef struct {
    bool open;   /* an epoch covers it, and an access needs no lock first */
    bool direct; /* it is mapped, and its endpoint has no operation that an access must follow */
    bool taken;  /* its lock has been asked for, which MPI_MODE_NOCHECK spares */
    bool locked; /* by MPI_Win_lock */
    bool listed; /* among those that the epoch of MPI_Win_lock_all has reached */
    bool takes_atomics; /* only the network's atomics update its integers: see route_atomics.c */
    bool may_be_on_device;
    int64_t size;
    int64_t unit;
    uintptr_t base;                /* in this process if it is mapped, and otherwise in its owner */
    weft_update_lock *update_lock; /* NULL unless this process maps it */
    struct weft_endpoint *endpoint; /* NULL until one is needed */
    weft_fast_lock *fast_lock;      /* NULL unless it has one, and shared memory reaches it */
    const weft_ipc_handle *ipc;     /* NULL unless it is on a device of this host, and exported */
    weft_link link;                 /* if it is `listed` */
    int rank;

    /* The same rank, as an origin of accesses to this one */
    int claim;      /* its number at this rank's lock: see target_lock.c */
    bool throttled; /* it has been told that this rank is congested */
    bool refused;   /* it has been told of a failed access since this rank last replied to it */
} weft_target;

typedef struct weft_window {
    weft_object object;
    weft_comm *comm;      /* private, for its collectives and messages */
    weft_target *targets; /* by rank if the ranks share a host, and otherwise NULL */
    weft_target *own;
    struct weft_accesses *accesses; /* what src/check keeps about it */
    int flavor;
    int unit; /* this rank's, as its attribute gives it */

    weft_window_segment segment;
    bool reserved; /* this rank has reserved the segment */
    weft_update_locks update_locks;
    weft_fast_lock *fast_locks; /* of this host's ranks, unless there are `rwlocks` */
    char *rwlocks;              /* every rank's, if all map the window: see shared_locks.h */
    size_t rwlock_bytes;        /* from one to the next */
    void *regions;              /* of a dynamic window: see regions.h */
    size_t empty_regions;
    size_t unordered_regions;
    weft_device *unordered; /* if this rank's part is such memory, or of the latest such region */

    /* The target's side, unless every rank maps the window. `serving` is the parent of its
     * transfers. It is never complete, so the background thread serves the window too. */
    weft_request *serving;
    struct weft_target_lock *own_lock;
    weft_rdma_region registrations[WEFT_REGIONS];
    weft_request *current; /* the update or the hold that later messages wait for, or NULL */
    weft_list backlog;     /* of those messages */
    size_t backlog_bytes;

    weft_list endpoints;
    weft_list active_endpoints;
    int flushers;               /* the threads that are going through those */
    weft_rdma_ability locks_by; /* how origins on the network reach the fast locks */
    bool has_atomics;           /* every rank's network has */
    bool is_fine_grained;
    bool stored; /* there have been plain stores since the processor's last fence */

    /* Epochs */
    bool fenced;   /* a fence has opened an epoch */
    bool unfenced; /* accesses have been made in that epoch */
    int locks;     /* from MPI_Win_lock */
    bool all_locked;
    bool all_unchecked; /* with MPI_MODE_NOCHECK */
    weft_list reached;  /* the targets that are `listed` */
    int *started;       /* the ranks in MPI_Win_start's group, or NULL */
    int started_count;
    weft_request *posted; /* the parent of MPI_Win_post's messages, or NULL */
    unsigned calls;       /* counts towards the next progress */

    weft_directory directory;
    weft_rank_table used; /* the targets, if there is no array of them */
} weft_window;

/* What one rank asks of a new window. */
typedef struct {
    int flavor;
    void *base; /* of memory that the program provides */
    int64_t size;
    int64_t unit;
    size_t alignment;     /* of memory that Weft allocates */
    bool apart;           /* the parts of a shared window need not adjoin */
    bool is_fine_grained; /* its accumulates are short, as the hint on their granularity says */
    int refusal;          /* a fault that this rank has found, so that all fail with it */
} weft_window_plan;

/* Making and freeing are collective. If making a window fails on one rank, it fails on all. */
int weft_window_new(weft_comm *comm, weft_window_plan plan, weft_window **made);
int weft_window_free(weft_window *window);

/* Whether this process maps a rank's part. */
bool weft_window_maps(const weft_window *window, int rank);

/* Copies into a target what the directory says about it. */
void weft_target_describe(const weft_window *window, int rank, weft_target *target);

/* NULL if this process has no state for that rank. */
weft_target *weft_target_find(const weft_window *window, int rank);

WEFT_NOINLINE weft_target *weft_target_look_up(weft_window *window, int rank);

/* A target lasts as long as its window. */
static inline weft_target *weft_target_of(weft_window *window, int rank)
{
    return weft_likely(window->targets) ? &window->targets[rank]
                                        : weft_target_look_up(window, rank);
}

static inline bool weft_target_may_be_direct(const weft_target *target)
{
    return target->update_lock && !target->takes_atomics;
}

/* How many flags of a fast lock are in use. */
static inline int weft_window_lock_flags(const weft_window *window)
{
    return window->locks_by == WEFT_RDMA_PUTS ? window->comm->size : 0;
}

/* The bytes that an access covers, from its base. */
typedef struct {
    int64_t low;
    int64_t high;
} weft_span;

/* Starts an access, whose target has no base yet. It is a part of `request`, if there is one. */
int weft_window_access(weft_window *window, int rank, int64_t displacement, weft_update *update,
                       weft_request *request);

/* For a call after which others may use what this thread has copied into this rank's part. A
 * handler sets a fence too, but perhaps on another thread, which has another default stream. */
static inline int weft_window_follow_copies(const weft_window *window)
{
    return weft_unlikely(window->unordered) ? weft_device_fence(window->unordered) : MPI_SUCCESS;
}

/* Readies a target in this rank's own part: finds its kind of memory, and that it is attached. */
int weft_window_locate(const weft_window *window, weft_buffer *target, weft_span span);
