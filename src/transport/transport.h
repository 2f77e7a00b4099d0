/* Moving packets to a peer. Packets from one process to another arrive once and in order. */
#pragma once

#include "buffer/buffer.h"
#include "core/group.h"

/* What a packet says besides its payload. src/p2p gives the fields their meaning. */
typedef struct {
    uint32_t context;
    int32_t source;
    int32_t tag;
    uint32_t transfer;
    uint64_t kind : 8;
    uint64_t size : 56;
} weft_header;

enum {
    WEFT_NO_ROOM = -1,
    WEFT_NEVER_CUT = 128, /* a payload this short goes whole, or not at all */
};

/* Collective over the job. */
int weft_transport_start(void);
void weft_transport_stop(void);

/* Sends one packet, with as much of `data` from `offset` on as suits the transport: all of the
 * rest, or a multiple of 64 bytes. Returns how much that was, or WEFT_NO_ROOM. */
ptrdiff_t weft_transport_send(weft_process to, const weft_header *header, const weft_buffer *data,
                              size_t offset);

/* A sender's leave for the receiver to fetch a whole message by itself. 0 is none. */
typedef uint64_t weft_offer;

/* Sends one packet that may offer `data`: if it does, it arrives with a weft_offer as its payload.
 * Returns whether there was room. */
bool weft_transport_offer(weft_process to, const weft_header *header, const weft_buffer *data);

/* Fills `into` from an offer, if that promises to be quicker than packets. It is more likely to if
 * this process has long messages of its own to send. Returns whether it did. */
bool weft_transport_fetch(weft_process from, weft_offer offer, const weft_buffer *into,
                          bool sending);

/* Takes one packet, which is valid during the call. Returns true if somebody may have been waiting
 * for it, so that the packets behind it had better stay where they are for now. */
typedef bool weft_deliver(weft_process from, const weft_header *header, const void *payload,
                          size_t length);

/* Delivers some of the packets that have arrived. Returns whether there were any. */
bool weft_transport_poll(weft_deliver *deliver);

/* The lowest rank of its job on a process's host. Every process gets the same answer. */
int weft_transport_host_of(weft_process process);

/* Whether this host has more ranks than processors for them. Its ranks all get the same answer. */
bool weft_transport_crowded(void);

/* To sleep: prepare, look for work once more, and then sleep, without the lock. The sleep ends when
 * a packet arrives or a refused one has room. It can, rarely, miss either, so it has a limit. */
void weft_transport_prepare_sleep(void);
void weft_transport_sleep(int64_t nanoseconds);
