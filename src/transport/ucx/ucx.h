/* The UCX transport. Each packet is an active message, and an offer is one that UCX holds back at
 * the sender, so that fetching it is UCX's own zero-copy rendezvous. Peers are ranks of this job
 * or guests (guests.h), and are connected when first written to. */
#pragma once

#include "transport/transport.h"

/* Starting loads nothing. Only a job that needs UCX between its own ranks opens it, before the
 * runtime's exchange. Closing suits either. */
void weft_ucx_start(weft_ownership ownership);
int weft_ucx_open(void);
void weft_ucx_close(void);

/* These do what their namesakes in transport.h do. */
WEFT_NOINLINE bool weft_ucx_send_now(weft_process to, const weft_header *header,
                                     const weft_buffer *data);
ptrdiff_t weft_ucx_send(weft_process to, const weft_header *header, const weft_buffer *data,
                        size_t offset, void *owner);
/* Sends one packet with a copy of all of `payload`. Returns whether there was room. */
bool weft_ucx_send_copy(weft_process to, const weft_header *header, const void *payload,
                        size_t length);
bool weft_ucx_offer(weft_process to, const weft_header *header, const weft_buffer *data,
                    void *owner);
bool weft_ucx_fetch(weft_process from, weft_offer offer, const weft_buffer *into, void *owner);
WEFT_NOINLINE bool weft_ucx_poll(weft_deliver *deliver);
void weft_ucx_arm(weft_wait_set *set);

/* Summed over the job, modulo 2^32, this is 0 only if UCX has nothing left to do within the job,
 * but to hold the offers that have not been answered. */
uint32_t weft_ucx_in_transit(void);
