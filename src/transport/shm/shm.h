/* The shared-memory transport.
 *
 * Each rank owns a fixed amount of the host's segment: a doorbell, a ring from every local rank,
 * and pages for long payloads. The more ranks there are, the smaller the rings.
 *
 * Most of the pages are a *pool*, which only their owner writes. The rest are *bounce buffers*,
 * which pass back and forth between two ranks: whoever has read one fills it next, while it is in
 * its cache.
 *
 * A rank *watches* a few rings by polling them. The writer of any other ring also rings the
 * doorbell, and wakes the rank if it sleeps. */
#pragma once

#include "transport/host.h"
#include "transport/shm/ring.h"
#include "transport/shuffle.h"

#include <sys/types.h>

enum {
    WEFT_POOL_PAGE = 4096,
    WEFT_POOL_PAGES = 512,
    WEFT_LONGEST_FRAGMENT = 32 * 1024,
    WEFT_BOUNCE_BUFFER = 16 * 1024,
    WEFT_BOUNCE_BUFFERS = 64,
    WEFT_BOUNCE_BUFFERS_A_PEER = 8,
    WEFT_SHORTEST_GET = 8 * 1024,
    WEFT_SIZE_CLASSES = 6,
    WEFT_MOST_WATCHED = 16, /* rings */
};

/* A record's `page` is 1 + the number of one of the writer's pages, unless it has one of these. */
enum {
    WEFT_READERS_PAGE = 1 << 14, /* with the same, for a bounce buffer that the reader owns */
    WEFT_CALL_FOR_HELP = 1 << 15 /* alone: the record is no packet */
};

/* How to read a rank's private memory, and a word there that proves it is the right process. */
typedef struct {
    pid_t process;
    uint64_t *proof_address;
    uint64_t proof;
} weft_identity;

typedef struct {
    _Alignas(2 * WEFT_CACHE_LINE) atomic_bool asleep; /* Only a waker clears it. */
    uint64_t socket_name;                             /* where a waker sends a datagram */
    int socket;                                       /* the sleeper's descriptor for that */
    uint32_t password;                                /* which that must hold */
    weft_identity identity;
    _Alignas(2 *
             WEFT_CACHE_LINE) _Atomic uint64_t rung[WEFT_MOST_LOCAL_RANKS / 64]; /* a bit a rank */
} weft_doorbell;

/* What two ranks share while one gets a message from the other's memory (single_copy.c). */
typedef struct {
    _Alignas(2 * WEFT_CACHE_LINE) _Atomic int unclaimed; /* parts */
    _Atomic int helped;                                  /* parts that the sender is done with */
    bool help_failed;                                    /* it could not write one */
    int parts;
    size_t bytes;
    char *from;
    char *to;
} weft_copy_control;

/* What a receiver has learnt about messages of one size from one rank: see costs.c. */
typedef struct {
    uint32_t cost[2]; /* nanoseconds a KiB, in fragments and by a get; 0 if it is not known */
    size_t time;      /* of this window so far */
    size_t bytes;
    uint8_t timed;   /* messages in this window */
    uint8_t settled; /* messages since the way changed, as far as that matters */
    int16_t windows; /* in this run so far */
    int16_t run;     /* its length, above the shortest */
    bool single_copy;
    bool on_trial;
} weft_costs;

/* All that this rank knows about one local rank. */
typedef struct {
    weft_ring in;
    weft_ring out;
    uint64_t heard; /* the position in `in` when we last wrote a short record */
    weft_process process;
    weft_doorbell *doorbell;
    char *pages;
    bool watched;
    bool unwatched; /* was watched once, so a record may have come without the doorbell */
    bool stalled;   /* the last packet for it was refused */

    uint16_t bounce_pages[2 * WEFT_BOUNCE_BUFFERS_A_PEER]; /* in hand, as a record to it would name
                                                              them */
    int bounce_count;
    int bounces_given;
    int farness;        /* above 0 if the two cores seem to share no cache */
    size_t until_probe; /* bytes to send before `farness` is measured again */

    /* Sets of this rank's slots (slots.h) */
    uint64_t slots_written;  /* has a bit flipped for each that was written for it */
    uint64_t slots_released; /* out.control->released, as last seen */

    weft_copy_control *get_in;
    weft_copy_control *get_out;
    weft_costs costs[WEFT_SIZE_CLASSES];
    int64_t last_end; /* of a message that could be got, whichever way it came */
    int declined;     /* such messages that are still to come in fragments */
    enum {
        WEFT_UNTRIED,
        WEFT_READABLE,
        WEFT_FORBIDDEN
    } memory;

    /* CUDA IPC (ipc_mappings.c) */
    uint16_t opens_refused; /* in a row */
    uint16_t opens_to_skip;
    bool ipc_is_refused; /* as it last was, by the driver or on its word */
} weft_channel;

/* All that this rank keeps about the transport. The lock guards it. */
typedef struct {
    weft_channel *channels; /* by local rank */
    uint64_t proof;         /* of its weft_identity */
    int socket;             /* where it is woken, and wakes others from (wakeup.c) */

    /* Memcheck cannot see another process's writes, and objects to writing bytes that were never
     * set. So under valgrind no other process writes where this one does. */
    bool under_valgrind;

    /* Polling (poll.c) */
    weft_channel *watched[WEFT_MOST_WATCHED];
    int watched_count;
    const weft_channel *latest; /* to have had a payload in its ring */
    size_t latest_bytes;        /* of that, or 0 if it is not worth polling for */
    unsigned doorbells;
    unsigned polls;
    bool sweep_all;
    int64_t second_look;

    /* On a crowded host, the ring that ends a sleep is not watched at once. The rank may well sleep
     * again, and to stop watching would cost it another turn for the second look. */
    bool is_drowsy;

    /* Its pages (fragments.c) */
    int bounces_given;
    size_t next_page;
    size_t touched_pages;
    struct {
        weft_channel *reader;
        uint64_t position; /* The page is free once its reader has consumed this much. */
    } uses[WEFT_POOL_PAGES];
} weft_shm_state;

extern weft_shm_state weft_shm;

/* The host's ranks need this much of its segment, which starts as zeros. */
size_t weft_shm_bytes(void);
int weft_shm_start(void);
void weft_shm_stop(void);

/* The doorbell of the host's heartbeat thread, which is only for waking it. */
weft_doorbell *weft_shm_heartbeat_doorbell(void);

/* What transport.h promises, for a peer on this host. */
bool weft_shm_send_now(weft_channel *channel, const weft_header *header, const weft_buffer *data);
ptrdiff_t weft_shm_send(weft_channel *channel, const weft_header *header, const weft_buffer *data,
                        size_t offset);
bool weft_shm_describe_device(weft_channel *channel, const weft_header *header,
                              weft_descriptor descriptor, const weft_buffer *data);
bool weft_shm_get(weft_channel *channel, weft_descriptor descriptor, const weft_buffer *into,
                  bool sending, weft_done *done, void *owner);
bool weft_shm_get_device(weft_channel *channel, const void *descriptor, const weft_buffer *into,
                         weft_done *done, void *owner);
bool weft_shm_poll(weft_deliver *deliver);
const weft_header *weft_shm_peek(weft_channel *channel, const void **payload, size_t *length);
void weft_shm_pass(weft_channel *channel, size_t length);
void weft_shm_prepare_sleep(weft_wait_set *set, bool for_slots);

/* Sends one packet with at most WEFT_SHORT_PACKET bytes. Returns whether there was room. */
static inline bool weft_shm_send_bytes(weft_channel *channel, const weft_header *header,
                                       const void *payload, size_t length)
{
    const weft_buffer data = weft_bytes(payload, length);
    return weft_shm_send_now(channel, header, &data);
}

/* wakeup.c. weft_shm_wake ends a rank's sleep, after a sequentially consistent store that the rank
 * looks at once it has said that it sleeps. */
int weft_shm_wakeup_open(weft_doorbell *own);
int weft_shm_wakeup_listen(weft_doorbell *own); /* for a second sleeper, who closes its `socket` */
void weft_shm_wakeup_close(void);
void weft_shm_say_asleep(weft_doorbell *own, weft_wait_set *set);
WEFT_NOINLINE void weft_shm_wake(weft_doorbell *doorbell);

/* send.c. A reserved record has no payload of its own, and is NULL if there is no room. */
weft_record *weft_shm_reserve(weft_channel *channel);
void weft_shm_publish(weft_channel *channel, weft_record *record, const weft_header *header,
                      size_t length, size_t page);
ptrdiff_t weft_shm_send_in_ring(weft_channel *channel, const weft_header *header,
                                const weft_buffer *data, size_t offset, size_t length);

/* fragments.c. A fragment is a part of a long payload, in a page that its record names. */
ptrdiff_t weft_shm_send_fragment(weft_channel *channel, const weft_header *header,
                                 const weft_buffer *data, size_t offset);
bool weft_shm_take_fragment(weft_channel *channel, const weft_record *record,
                            weft_deliver *deliver);

/* single_copy.c */
void weft_shm_identify(weft_identity *identity);
void weft_shm_help(weft_channel *channel);

/* costs.c. The time functions are told as a get ends, or as the last fragment of a rendezvous
 * comes. */
bool weft_shm_should_get(weft_channel *channel, size_t bytes);
void weft_shm_time_get(weft_channel *channel, size_t bytes, bool sending);
void weft_shm_time_fragments(weft_channel *channel, size_t bytes);

/* distance.c: whether data for a rank is best written past the cache. Call it as `bytes` go to the
 * rank: now and then it measures the distance again. */
bool weft_shm_should_stream(weft_channel *channel, size_t bytes);
