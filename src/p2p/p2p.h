/* Point-to-point messages, and the progress loop. Ranks may be MPI_PROC_NULL. */
#pragma once

#include "core/checker.h"
#include "p2p/match.h"

/* Collective over the job. */
int weft_p2p_start(void);
void weft_p2p_stop(void);

/* Makes room for the members of another job, if there is none yet. */
int weft_p2p_admit(int job, int size);

/* Summed over the job, the messages within it that MPI_Finalize has to wait for: those of users
 * whose envelope has not arrived, and those that are still filling a detached receive. */
int64_t weft_unsettled_in_job(void);

/* Waits for the answers to this process's greetings (transport/guests.h). */
int weft_p2p_await_guests(void);

/* The steps before weft_transport_quiesce. The first waits until no packet is left to send. */
int weft_p2p_flush(void);
int weft_p2p_say_farewell(void);

/* Before stopping, waits until connected jobs have what this process has sent them. */
int weft_p2p_part_from_guests(void);

/* Sends a short message at once, with no request, if it can. */
bool weft_send_now(const weft_comm *comm, const weft_buffer *data, int rank, int tag);

/* Receives a short message with no request, if it fills `into` and is the very next from its
 * source, now or in a moment. `combiner` may be NULL. */
bool weft_receive_now(const weft_comm *comm, const weft_buffer *into, int rank, int tag,
                      const weft_combiner *combiner);

/* Whether that is worth trying. */
static inline bool weft_may_receive_now(const weft_buffer *into)
{
    return into->bytes <= 1024 && !into->device;
}

typedef enum {
    WEFT_SEND_NONBLOCKING,
    WEFT_SEND_BLOCKING,    /* the caller will do nothing but wait for it */
    WEFT_SEND_SYNCHRONOUS, /* it completes only once its receive has been posted */
} weft_send_mode;

/* Start a new request of their kind. What goes wrong is left in the request. */
void weft_send_start(weft_request *send, weft_send_mode mode);
void weft_receive_start(weft_request *receive);

/* Starts a nonblocking send that may be the program's. Its buffer is `data`, or a copy of that. */
static inline void weft_send_start_checked(weft_request *send, const weft_buffer *data)
{
    if (weft_checking() && send->tag >= 0 && !send->comm->window) {
        weft_checker.send(send, data);
    } else {
        weft_send_start(send, WEFT_SEND_NONBLOCKING);
    }
}

/* Starts a new send or receive as a part of `parent`. */
static inline void weft_start_for(weft_request *parent, weft_request *transfer)
{
    weft_request_adopt(parent, transfer);
    if (transfer->kind == WEFT_REQUEST_SEND) {
        weft_send_start(transfer, WEFT_SEND_NONBLOCKING);
    } else {
        weft_receive_start(transfer);
    }
}

/* Starts a receive of a message that weft_match_release has been given, and frees the message. */
void weft_receive_claimed(weft_request *receive, weft_message *message);

/* Starts a send as a part of `parent`, on its communicator. With `from_copy`, the caller may change
 * the data at once. */
int weft_send_for(weft_request *parent, const weft_buffer *data, bool from_copy, int rank, int tag);

/* Takes back a send or a receive, if it has not been matched and its data has not left. It is then
 * `cancelled` when it completes, which for an announced send takes an answer from its peer. */
int weft_cancel(weft_request *request);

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

/* Waits for the buffered sends on a communicator, and the requests that were freed while active. */
int weft_comm_drain(weft_comm *comm);

/* Waits until only `parts` of a request are left. If a rank is lost, the request fails. */
void weft_wait_until(weft_request *request, size_t parts);

static inline void weft_wait(weft_request *request)
{
    if (!weft_request_complete(request)) {
        weft_wait_until(request, 0);
    }
}
