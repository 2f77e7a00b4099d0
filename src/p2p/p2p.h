/* Point-to-point messages, and the progress loop. Ranks may be MPI_PROC_NULL. */
#pragma once

#include "p2p/request.h"

/* Collective over the job. */
int weft_p2p_start(void);
void weft_p2p_stop(void);

/* Sends a short message at once, with no request, if it can. */
bool weft_send_now(const weft_comm *comm, const weft_buffer *data, int rank, int tag);

typedef enum {
    WEFT_SEND_NONBLOCKING,
    WEFT_SEND_BLOCKING,    /* the caller will do nothing but wait for it */
    WEFT_SEND_SYNCHRONOUS, /* it completes only once its receive has been posted */
} weft_send_mode;

/* Start a new request of their kind. What goes wrong is left in the request. */
void weft_send_start(weft_request *send, weft_send_mode mode);
void weft_receive_start(weft_request *receive);

/* Starts a send as a part of `parent`, on its communicator. */
int weft_send_for(weft_request *parent, const weft_buffer *data, int rank, int tag);

/* What a receive would get now. */
typedef struct {
    int source;
    int tag;
    size_t bytes;
} weft_arrival;

bool weft_probe(const weft_comm *comm, int source, int tag, weft_arrival *found);

/* The progress that a test or a probe makes. It gives up the core if others may need it. Like a
 * waiter's turn, it fails only when a rank has been lost. */
int weft_progress_once(void);

/* Goes on for up to `turns`, while anything moves. One turn completes few requests, so a caller
 * that then looks through many makes up for it with this. */
void weft_progress_while_moving(int turns);

/* How long one wait has been idle. Start it as zeros, and end it with weft_waiter_stop. */
typedef struct {
    unsigned polls;
    int64_t since;
    bool published;
} weft_waiter;

/* One turn of a wait for `awaited`: makes progress, or else spins, yields or sleeps. */
int weft_waiter_turn(weft_waiter *waiter, const weft_request *awaited);
void weft_waiter_stop(weft_waiter *waiter);

/* Waits until only `parts` of a request are left. If a rank is lost, the request fails. */
void weft_wait_until(weft_request *request, size_t parts);

static inline void weft_wait(weft_request *request)
{
    if (!weft_request_complete(request)) {
        weft_wait_until(request, 0);
    }
}
