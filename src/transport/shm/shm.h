/* The shared-memory transport.
 *
 * Each rank owns a fixed share of the host's segment: a doorbell, a ring from every local rank, and
 * pages for long payloads. The more ranks there are, the smaller the rings.
 *
 * Most of the pages are a *pool*, which only their owner writes. The rest are *trays*, which pass
 * back and forth between two ranks: whoever has read one fills it next, while it is in its cache.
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
    WEFT_LONGEST_PIECE = 32 * 1024,
    WEFT_BOUNCE_BUFFER = 16 * 1024,
    WEFT_BOUNCE_BUFFERS = 64,
    WEFT_BOUNCE_BUFFERS_A_PEER = 8,
    WEFT_SHORTEST_FETCH = 8 * 1024,
    WEFT_SIZE_CLASSES = 6,
};

/* A record's `page` is 1 + the number of one of the writer's pages, unless it has one of these. */
enum {
    WEFT_READERS_PAGE = 1 << 14, /* with the same, for a tray that the reader owns */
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
    uint32_t password;                                /* which that must hold */
    weft_identity identity;
    _Alignas(2 *
             WEFT_CACHE_LINE) _Atomic uint64_t rung[WEFT_MOST_LOCAL_RANKS / 64]; /* a bit a rank */
} weft_doorbell;

/* What two ranks share while one fetches a message from the other: see shm_fetch.c. */
typedef struct {
    _Alignas(2 * WEFT_CACHE_LINE) _Atomic int unclaimed; /* parts */
    _Atomic int helped;                                  /* parts that the sender is done with */
    bool botched;                                        /* it could not write one */
    int parts;
    size_t bytes;
    char *from;
    char *to;
    _Atomic uint64_t loan; /* these two are shm_loan.c's */
    const char *lent;
} weft_copy_control;

/* What a receiver has learnt about messages of one size from one rank: see shm_costs.c. */
typedef struct {
    int64_t last_end; /* of a message of this run, or 0 */
    uint32_t cost[2]; /* nanoseconds a KiB, in pieces and by fetching */
    int16_t run;      /* messages in the latest that was no trial */
    int16_t left;     /* of this run */
    bool fetching;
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

    uint16_t trays[2 * WEFT_BOUNCE_BUFFERS_A_PEER]; /* in hand, as a record to it would name them */
    int trays_in_hand;
    int trays_given;
    int farness;        /* above 0 if the two cores seem to share no cache */
    size_t until_probe; /* bytes to send before `farness` is measured again */

    weft_copy_control *fetch_in;
    weft_copy_control *fetch_out;
    weft_costs costs[WEFT_SIZE_CLASSES];
    size_t timed_length; /* of the messages that now come in pieces, or 0 */
    size_t timed_bytes;  /* that have come of the latest */
    int loans_to_skip;
    int loans_ignored; /* in a row */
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
weft_lending weft_shm_lend(weft_channel *channel, const weft_header *header,
                           const weft_buffer *data, weft_deliver *deliver);
bool weft_shm_borrow(weft_channel *channel, const weft_buffer *into, bool sending);
bool weft_shm_offer_device(weft_channel *channel, const weft_header *header,
                           const weft_buffer *data);
bool weft_shm_fetch_device(weft_channel *channel, const void *payload, const weft_buffer *into,
                           weft_done *done, void *owner);
bool weft_shm_poll(weft_deliver *deliver);
const weft_header *weft_shm_peek(weft_channel *channel, const void **payload, size_t *length);
void weft_shm_pass(weft_channel *channel, size_t length);
void weft_shm_prepare_sleep(weft_wait_set *set);

/* shm_poll.c */
void weft_shm_poll_start(void);

/* wakeup.c. weft_shm_wake ends a rank's sleep, after a sequentially consistent store that the rank
 * looks at once it has said that it sleeps. */
int weft_shm_wakeup_open(weft_doorbell *own);
void weft_shm_wakeup_close(void);
void weft_shm_say_asleep(weft_doorbell *own, weft_wait_set *set);
WEFT_NOINLINE void weft_shm_wake(weft_doorbell *doorbell);

/* shm_send.c: reserves a record with no payload of its own, or gives NULL; and publishes it. */
weft_record *weft_shm_reserve(weft_channel *channel);
void weft_shm_publish(weft_channel *channel, weft_record *record, const weft_header *header,
                      size_t length, size_t page);
ptrdiff_t weft_shm_send_in_ring(weft_channel *channel, const weft_header *header,
                                const weft_buffer *data, size_t offset, size_t length);

/* shm_pieces.c: sends a piece of a long payload, and takes a record that names a page. */
ptrdiff_t weft_shm_send_piece(weft_channel *channel, const weft_header *header,
                              const weft_buffer *data, size_t offset);
bool weft_shm_take_piece(weft_channel *channel, const weft_record *record, weft_deliver *deliver);
void weft_shm_pieces_start(void);

/* Memcheck cannot see another process's writes, and objects to writing bytes that were never set.
 * So under valgrind no other process writes where this one does. */
extern bool weft_under_valgrind;

/* shm_fetch.c */
void weft_shm_identify(weft_identity *identity);
bool weft_shm_can_fetch(weft_channel *channel, const weft_buffer *into);
bool weft_shm_fetch_from(weft_channel *channel, const char *from, const weft_buffer *into,
                         bool sending);
void weft_shm_help(weft_channel *channel);

/* One turn of a wait for a local rank that is in the middle of a copy. False once it has died:
 * until then it may touch the buffer, whatever has become of other ranks. */
bool weft_shm_linger(const weft_channel *channel, unsigned turn);

/* shm_costs.c: whether to fetch a message; for how many more like it that is sure to be false, if
 * they are never asked about; and that a fetch has ended, or a piece of a timed message has come.
 */
bool weft_shm_should_fetch(weft_channel *channel, size_t bytes);
int weft_shm_skip_run(weft_channel *channel, size_t bytes);
void weft_shm_note_fetch(weft_channel *channel, size_t bytes, bool sending);
void weft_shm_note_piece(weft_channel *channel, size_t bytes);

/* shm_distance.c: whether the two cores seem to share no cache. Call it as `bytes` go to the rank:
 * now and then it measures again. */
bool weft_shm_is_far(weft_channel *channel, size_t bytes);
