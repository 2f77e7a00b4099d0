/* Control messages: what the library says to other ranks, on any communicator and unseen by the
 * program.
 *
 * A control message is sent eagerly, whatever the credit, and no receive is posted for it. It has
 * arrived whole before anything that its sender sends later. Its `topic` is below
 * WEFT_PREDEFINED_HANDLES, unless it goes ahead of a transfer and is named after that. */
#pragma once

#include "p2p/match.h"

enum {
    WEFT_TOPIC_SWAP,   /* of comm/exchange.h */
    WEFT_TOPIC_PIECES, /* of io/two_phase.h */
    WEFT_CHECK_TOPICS  /* the first of src/check's */
};

/* `parent` is as for weft_am_send: with none, a copy is sent, and nothing need wait for it. */
int weft_control_send(weft_request *parent, const weft_comm *comm, int rank, uint32_t topic,
                      const void *data, size_t bytes);

/* The oldest such control message from `source`, which may be a wildcard, or NULL. `comm` is NULL
 * for what has come after its communicator was freed. */
weft_message *weft_control_find(const weft_comm *comm, int source, uint32_t topic);

/* The next control message with the same communicator, source and topic, or NULL. */
weft_message *weft_control_after(const weft_message *control);
void weft_control_discard(weft_message *control);

/* Starts a synchronous send, with a control message ahead of it. */
void weft_send_start_with_control(weft_request *send, const void *control, size_t bytes);
