/* Matching messages with receives, in the standard's order.
 *
 * Negative tags below the wildcard are the collectives' own, and MPI_ANY_TAG does not match them.
 */
#pragma once

#include "engine/request.h"

/* A message that arrived before its receive. */
typedef struct {
    weft_entry entry;
    weft_link link;                 /* in its communicator's list */
    weft_comm *comm;                /* NULL if that was freed first */
    struct weft_alias *aliases;     /* NULL until a wildcard has passed over it */
    struct weft_alias *by_transfer; /* NULL until a cancellation has looked at it */
    weft_process from;
    bool eager;
    uint32_t transfer; /* of a rendezvous, or else 0 */
    size_t size;
    size_t arrived; /* bytes of `data`: an eager message's own, or a descriptor */
    _Alignas(max_align_t) char data[];
} weft_message;

void weft_match_start(void);
void weft_match_stop(void);

void weft_match_post(weft_request *receive);
void weft_match_unpost(weft_request *receive);
bool weft_match_any_posted(void);

/* Shows each posted receive to `visit`, in no order. */
typedef void weft_request_visitor(const weft_request *request, void *context);
void weft_match_each_posted(weft_request_visitor *visit, void *context);

/* Removes the oldest posted receive that takes a message with this envelope. NULL if none does. */
weft_request *weft_match_take_posted(weft_envelope envelope);

/* Keeps a message, allocated with malloc, until a receive takes it. */
void weft_match_add_unexpected(weft_message *message, weft_envelope envelope);

/* The oldest unexpected message that a receive of `source` and `tag` would take, or NULL. */
weft_message *weft_match_find_unexpected(const weft_comm *comm, int source, int tag);

/* The same, without wildcards, among the messages whose communicator was freed before they came. */
weft_message *weft_match_find_orphan(int source, int tag);

/* `visit` must neither add nor release a message. */
void weft_match_each_unexpected(void (*visit)(const weft_message *message, void *context),
                                void *context);

/* The unexpected RTS of a transfer, or NULL. */
weft_message *weft_match_find_rts(weft_process from, weft_envelope envelope, uint32_t transfer);

/* Removes an unexpected message, so that nothing else matches it. It keeps its communicator alive,
 * and an eager one goes on filling, until it is freed. */
void weft_match_release(weft_message *message);
void weft_message_free(weft_message *message);
