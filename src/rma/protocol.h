/* The active messages between an origin (origin.c) and a target (target.c).
 *
 *   ACCESS (descriptor, layout, data) ->   <- REPLY (result), if it fetches or is long
 *   LOCK_SHARED or LOCK_EXCLUSIVE ->   <- REPLY, once the lock is granted
 *   FLUSH or UNLOCK ->   <- REPLY
 *   HOLD ->   <- REPLY   RELEASE ->
 *   <- ERROR (text), for the first access that has failed since the last REPLY
 *   <- CONGESTED, after which the origin asks for a REPLY to every access
 *
 * The target handles messages one at a time, so a reply speaks for all earlier ones. Only a *long*
 * put or get goes on after later accesses have begun. Its data is a tagged message of its own, so
 * it has the eager and rendezvous protocols, with their single copy and their ways between GPUs.
 *
 * While the target's device does an access, later messages wait in a *backlog*. So they do during a
 * *hold*, in which an origin that reaches the target's device memory does an access itself.
 *
 * A header's `context` and `source` name the window and the sender, as in a tagged message. Its
 * `transfer` names the origin's operation, or is 0 for a lock and where no reply is wanted. */
#pragma once

#include "engine/am.h"
#include "rma/window.h"
#include "runtime/runtime.h"

/* The tags on a window's private communicator. */
enum {
    WEFT_TAG_PUT, /* the data of a long put */
    WEFT_TAG_GET,
    WEFT_TAG_POST, /* the empty messages of MPI_Win_post and MPI_Win_complete */
    WEFT_TAG_COMPLETE,
};

/* The start of an ACCESS. */
typedef struct {
    uint64_t base;
    uint64_t bytes;
    uint16_t op;      /* a predefined handle, or 0 if the access is not atomic */
    uint16_t element; /* a predefined handle, if it is atomic */
    bool fetches;
    bool compares; /* the data is followed by the value that it expects */
    bool is_long;

    /* Set if the target is one whole run. The members below are then not sent, so that a word of
     * data fits into the header's cache line. */
    bool is_brief;
    uint64_t whole_bytes;  /* of the program's access, of which this may be one piece */
    uint64_t offset;       /* of that piece */
    uint64_t layout_bytes; /* or 0 if the target is one run */
    weft_span span;
} weft_rma_descriptor;

static inline size_t weft_rma_descriptor_bytes(bool is_brief)
{
    return is_brief ? offsetof(weft_rma_descriptor, whole_bytes) : sizeof(weft_rma_descriptor);
}

static inline bool weft_rma_is_lock(weft_am_kind kind)
{
    return kind == WEFT_AM_RMA_LOCK_SHARED || kind == WEFT_AM_RMA_LOCK_EXCLUSIVE;
}

/* As weft_am_send, to a window's rank. It fills in the header's `context`, `source` and `size`. */
void weft_rma_send(const weft_window *window, int rank, weft_header header, const weft_buffer *data,
                   weft_request *parent);

/* Answers an origin's operation. `result` may be NULL. */
void weft_rma_reply(weft_window *window, int origin, uint32_t operation, const weft_buffer *result,
                    weft_request *parent);

/* Starts one side of a long access's data, as a part of `parent`. A handler must not send this way,
 * since a send may poll for credit. */
void weft_rma_transfer(weft_request *parent, const weft_buffer *buffer, int rank, bool sends,
                       int tag);

/* For a handler. Gives the window that a message is for, or NULL if the packet has only a part of
 * the message. The handler is then called again, with the whole. */
weft_window *weft_rma_receive(const weft_packet *packet);
