/* The UCX transport. Each packet is an active message. A descriptor is one whose data UCX holds
 * back at the sender, so that a get is UCX's own zero-copy rendezvous. TCP has none. Peers are
 * ranks of this job or of others (jobs.h), and are connected when first written to. */
#pragma once

#include "transport/transport.h"

/* Starting loads nothing. Only a job that needs UCX between its own ranks opens it, before the
 * runtime's exchange. Closing suits either. */
void weft_ucx_start(weft_ownership ownership);
int weft_ucx_open(void);
void weft_ucx_close(void);

/* What transport.h promises, for a peer that UCX reaches. */
WEFT_NOINLINE bool weft_ucx_send_now(weft_process to, const weft_header *header,
                                     const weft_buffer *data);
ptrdiff_t weft_ucx_send(weft_process to, const weft_header *header, const weft_buffer *data,
                        size_t offset, void *owner);
bool weft_ucx_describe(weft_process to, const weft_header *header, const weft_buffer *data,
                       void *owner); /* `data` is NULL for a descriptor of no type */
bool weft_ucx_get(weft_process from, weft_descriptor descriptor, const weft_buffer *into,
                  weft_done *done, void *owner);
WEFT_NOINLINE bool weft_ucx_poll(weft_deliver *deliver);
void weft_ucx_arm(weft_wait_set *set);

/* Whether long messages from and to a process are read from its memory: by RDMA, or within a host
 * by UCX's own means. */
bool weft_ucx_reads_memory(weft_process peer);

/* Leaves all of a long, dense buffer in UCX's cache of registrations, if there is RDMA. */
void weft_ucx_register_ahead(const weft_buffer *whole);

/* Sends one packet with a copy of all of `payload`. Returns whether there was room. */
bool weft_ucx_send_copy(weft_process to, const weft_header *header, const void *payload,
                        size_t length, void *owner);

/* Summed over the job, modulo 2^32, this is 0 only if UCX has nothing left to do within the job,
 * but to hold the data of descriptors that have not been answered. */
uint32_t weft_ucx_in_transit(void);
