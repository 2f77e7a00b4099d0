/* The rendezvous: data moves only once its receiver has a buffer for it.
 *
 *   got          RTS (descriptor) ->   the receiver gets the data   <- FIN
 *   in packets   RTS (descriptor) ->   <- CTS (bytes wanted)   DATA -> ...
 *   cancelled    RTS ->   CANCEL ->   <- CANCELLED, unless FIN or CTS is due
 *
 * A sender whose device fails sends FAILED in place of the rest of its DATA.
 *
 * It needs no matching. An RTS is an active message of any kind, whose header is its sender's own
 * but for `transfer`, and whose handler finds or makes the receive. Either buffer may have any type
 * and be in any memory. Each side ends one part of its request. */
#pragma once

#include "engine/am.h"

void weft_rendezvous_start(void);

/* Names the transfer in a request's `header`, which is that of its RTS. */
int weft_rendezvous_open(weft_request *send, weft_process to);

/* The sender (engine/am.h) for a request that has been opened. */
weft_sender weft_rendezvous_send;

/* Answers an RTS, given its payload. The receive's `length` is that of the message, of which what
 * does not fit is left behind. */
void weft_rendezvous_receive(weft_request *receive, weft_process from, uint32_t transfer,
                             const void *descriptor, size_t descriptor_bytes);
