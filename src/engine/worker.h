/* The worker: all that this process keeps about its communication. There is one, and the lock
 * (base/lock.h) guards it. */
#pragma once

#include "base/list.h"
#include "base/rank_table.h"
#include "base/table.h"
#include "transport/transport.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>

/* Takes a later packet of an active message (am.h). It returns what a handler does. */
typedef bool weft_am_sink(void *context, weft_process from, const void *payload, size_t length);

/* All zeros is a peer that has not been talked to. */
typedef struct {
    /* Active messages (am.h) */
    weft_list queue;    /* requests with packets to send, in the order of those packets */
    weft_list bulk;     /* requests with long data to send, which the queue may overtake */
    weft_am_sink *sink; /* for the rest of the message that is arriving */
    void *sink_context;
    weft_process process; /* set while it is busy */
    bool busy;            /* it has packets to send, and is in the worker's list of such peers */
    weft_link link;

    /* Tagged messages (p2p/protocol.h) */
    size_t spent;        /* credit that the peer holds */
    size_t owed;         /* credit that has not been given back to it */
    int64_t outstanding; /* the program's envelopes and cancellations to it, less those from it */
    weft_list receiving; /* receives that have sent a CTS, the oldest first */
} weft_peer;

typedef struct {
    weft_rank_table peers; /* of weft_peer */
    size_t credit;         /* that this process has with each of them, and each of them with it */
} weft_job_peers;

/* The queues of p2p/match.h. */
typedef struct {
    weft_table posted;
    weft_table unexpected;
    weft_table passed_over; /* unexpected messages that a wildcard has not taken, by pattern */
    weft_table transfers;   /* those that a cancellation has looked at, by sender and transfer */
    size_t wildcards_posted;
    uint64_t receives_posted; /* ever */

    /* Tools read these lengths. */
    size_t posted_length;
    size_t unexpected_length;
    size_t unexpected_bytes;
} weft_match_queues;

/* The state of background.h. Its atomics are used without the lock. */
typedef struct {
    atomic_bool will_come; /* The thread will look for work, without another call for it. */
    bool armed;            /* It sleeps until there is some. */
    bool serving;          /* It is in a turn, though a task may have let go of the lock. */
    int64_t
        left_at;  /* when a call that started long work returned; 0 once the program has waited */
    int overlaps; /* above 0 while the program is overlapping */
    femode_t arithmetic; /* the program's rounding mode and the like, which reductions follow */

    int timer;
    int64_t due;
    _Atomic int64_t patience;
    pthread_t thread;
    atomic_bool running;
    atomic_bool stopping; /* or it is not to start */
    atomic_bool exiting;
} weft_background_state;

typedef struct {
    /* Set once a rank has been lost. From then on nothing moves, since calls have returned and
     * their buffers may be gone, and no request is freed, since queues may still hold it. */
    bool failed;

    /* Incomplete requests, and whatever else needs progress to be made. */
    size_t under_way;
    weft_background_state background;

    /* Requests (request.h) */
    weft_link *spare; /* freed ones, the latest first */
    size_t spare_count;
    weft_list ready;          /* those whose tasks can go on */
    weft_list postponed;      /* the same, but not on the background thread */
    int64_t filling_detached; /* detached receives that have matched, and are incomplete */
    weft_table undrained;     /* communicators that have detached requests, by session */

    /* Waiting (wait.h, timer.h, poller.h, waiters.h) */
    weft_list timers;                  /* the earliest first */
    weft_list pollers;                 /* the oldest first */
    weft_link *next_poller;            /* to be asked, of those that are not the oldest */
    const struct weft_waiter *watcher; /* the waiting thread that makes progress */
    int waiters_awake;
    weft_list parked;
    weft_list descriptors; /* that threads wait for */
    const struct weft_idle_hooks *idle_hooks;
    uint64_t activity; /* counts the packets that have come and the waits that have become idle */

    /* Tagged messages */
    size_t long_sends; /* whose RTS has left, and whose data has not all left */
    weft_match_queues match;

    /* Peers (am.h) */
    weft_list busy_peers;
    weft_deliver *handlers[WEFT_PACKET_KINDS];
    int last_job;
    weft_job_peers jobs[WEFT_JOBS];
} weft_worker_state;

extern weft_worker_state weft_worker;

/* Starts the transports too, so it is collective over the job. */
int weft_worker_start(void);

/* Calls `free_queued` once no packet can come any more. */
void weft_worker_stop(void (*free_queued)(void));

/* Prepares to talk to the members of a job, unless that has been done. */
void weft_worker_admit(int job, int size);

/* Gives back all that is kept for other jobs that have ended (transport/jobs.h). */
void weft_worker_forget_ended(void);

WEFT_COLD weft_peer *weft_peer_search(weft_process process);

static inline weft_peer *weft_peer_of(weft_process process)
{
    weft_rank_entry *guess =
        weft_rank_table_guess(&weft_worker.jobs[process.job].peers, process.rank);
    return weft_likely(guess->rank == process.rank) ? (void *)guess->record
                                                    : weft_peer_search(process);
}
