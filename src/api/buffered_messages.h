/* The calls on the buffer for buffered sends. `attached` is where the process, a communicator or a
 * session keeps its buffer. */
#pragma once

#include "object/session.h"
#include "p2p/buffered.h"

int weft_attach_buffer(weft_send_buffer **attached, void *address, int64_t size);
int weft_detach_buffer(weft_send_buffer **attached, void *address, int64_t *size);

/* A flush is of the buffer of `comm` or else of `session`. If both are NULL, it is the process's.
 */
int weft_flush_buffer(weft_comm *comm, const weft_session *session);
int weft_iflush_buffer(weft_comm *comm, const weft_session *session, weft_request **request);
