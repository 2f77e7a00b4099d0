/* Notes: what the library says to other ranks, on any communicator and unseen by the program.
 *
 * A note is sent eagerly, whatever the credit, and no receive is posted for it. It has arrived
 * whole before anything that its sender sends later. Its `topic` is below WEFT_PREDEFINED_HANDLES,
 * unless it goes ahead of a transfer and is named after that. */
#pragma once

#include "p2p/match.h"

enum {
    WEFT_TOPIC_SWAP,  /* of comm/exchange.h */
    WEFT_CHECK_TOPICS /* the first of src/check's */
};

/* The first gives a request for the caller to wait for and free. The second sends a copy, and
 * nothing need wait for it. */
int weft_note_start(weft_comm *comm, int rank, uint32_t topic, const void *data, size_t bytes,
                    weft_request **send);
int weft_note_send(weft_comm *comm, int rank, uint32_t topic, const void *data, size_t bytes);

/* The oldest such note from `source`, which may be a wildcard, or NULL. `comm` is NULL for what has
 * come after its communicator was freed. */
weft_message *weft_note_find(const weft_comm *comm, int source, uint32_t topic);

/* The next note with the same communicator, source and topic, or NULL. */
weft_message *weft_note_after(const weft_message *note);
void weft_note_discard(weft_message *note);

/* Starts a synchronous send, with a note ahead of it. */
void weft_send_start_with_note(weft_request *send, const void *note, size_t bytes);
