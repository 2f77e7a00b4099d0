/* The shared-memory transport.
 *
 * Each rank owns a fixed share of the host's segment: a doorbell, a ring from every local rank, and
 * a pool for the long payloads that it sends. The more ranks there are, the smaller the rings.
 *
 * A rank *watches* a few rings by polling them. The writer of any other ring also rings the
 * doorbell, and wakes the rank if it sleeps. */
#pragma once

#include "transport/host.h"
#include "transport/ring.h"

#include <sys/types.h>

enum {
    WEFT_POOL_PAGE = 4096,
    WEFT_POOL_PAGES = 512,
};

/* How to read a rank's private memory, and a word there that proves it is the right process. */
typedef struct {
    pid_t process;
    uint64_t *proof_address;
    uint64_t proof;
} weft_identity;

typedef struct {
    _Alignas(2 * WEFT_CACHE_LINE) _Atomic uint32_t asleep; /* a futex, which only wakers clear */
    weft_identity identity;
    _Alignas(2 *
             WEFT_CACHE_LINE) _Atomic uint64_t rung[WEFT_MOST_LOCAL_RANKS / 64]; /* a bit a rank */
} weft_doorbell;

/* All that this rank knows about one local rank. */
typedef struct {
    weft_ring in;
    weft_ring out;
    weft_process process;
    weft_doorbell *doorbell;
    char *pool;
    bool watched;
    bool unwatched;     /* was watched once, so a record may have come without the doorbell */
    bool stalled;       /* the last packet for it was refused */
    int farness;        /* above 0 if the two cores seem to share no cache */
    size_t until_probe; /* bytes to send before `farness` is measured again */
    int slow_fetches;   /* in a row */
    int offers_to_decline;
    enum {
        WEFT_UNTRIED,
        WEFT_READABLE,
        WEFT_FORBIDDEN
    } memory;
} weft_channel;

extern weft_channel *weft_channels; /* by local rank */

/* The host's ranks need this much of its segment, which starts as zeros. */
size_t weft_shm_bytes(void);
int weft_shm_start(void *area);
void weft_shm_stop(void);

/* These do what their namesakes in transport.h do. */
bool weft_shm_send_now(weft_channel *channel, const weft_header *header, const weft_buffer *data);
ptrdiff_t weft_shm_send(weft_channel *channel, const weft_header *header, const weft_buffer *data,
                        size_t offset);
bool weft_shm_offer(weft_channel *channel, const weft_header *header, const weft_buffer *data);
bool weft_shm_fetch(weft_channel *channel, weft_offer offer, const weft_buffer *into, bool sending);
bool weft_shm_offer_device(weft_channel *channel, const weft_header *header,
                           const weft_buffer *data);
bool weft_shm_fetch_device(weft_channel *channel, const void *payload, const weft_buffer *into,
                           weft_done *done, void *owner);
bool weft_shm_poll(weft_deliver *deliver);
void weft_shm_prepare_sleep(void);
void weft_shm_sleep(int64_t nanoseconds);

void weft_shm_identify(weft_identity *identity);
void weft_shm_wake(weft_doorbell *doorbell);

/* Whether the two cores seem to share no cache. Call it as `bytes` go to or come from the rank: now
 * and then it measures again. */
bool weft_shm_is_far(weft_channel *channel, size_t bytes);
