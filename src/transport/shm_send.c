/* Writes packets to a local rank: short payloads in its ring, and long ones in our pool. */
#include "transport/shm.h"

#include "core/settings.h"
#include "runtime/runtime.h"

enum {
    LONGEST_IN_RING = 1024,
    USUAL_PIECE = 8192,
    LONGEST_PIECE = 32 * 1024,
    PIECES_WHEN_NEAR = 12,
    PIECES_WHEN_FAR = 6,
    SHORTEST_LAP = 256 * 1024,
    MESSAGES_A_LAP = 32,
};

/* A page of the pool is free once the reader has consumed the record that named it. */
static struct {
    weft_channel *reader;
    uint64_t position;
} loans[WEFT_POOL_PAGES];
static size_t next_page;

WEFT_APART static void ring_doorbell(weft_doorbell *doorbell)
{
    const int me = weft_here.local_rank;
    /* Sequentially consistent, as is the sleeper's side: it sees this bit, or we see it asleep. */
    atomic_fetch_or(&doorbell->rung[me / 64], (uint64_t)1 << me % 64);
    weft_shm_wake(doorbell);
}

static inline void publish(weft_channel *channel, weft_record *record, const weft_header *header,
                           size_t length, size_t page)
{
    record->length = (uint16_t)length;
    record->page = (uint16_t)page;
    record->header = *header;
    weft_ring_publish(&channel->out, record, page ? 0 : length);

    /* A fence here would cost every message a cache miss. Without one, this load can overtake the
     * stamp just as the reader stops watching, so the reader goes on sweeping such rings. */
    atomic_signal_fence(memory_order_seq_cst);
    if (weft_unlikely(
            !atomic_load_explicit(&channel->out.control->watched, memory_order_relaxed))) {
        ring_doorbell(channel->doorbell);
    }
}

static ptrdiff_t refuse(weft_channel *channel)
{
    channel->stalled = true;
    return WEFT_NO_ROOM;
}

static inline ptrdiff_t send_in_ring(weft_channel *channel, const weft_header *header,
                                     const weft_buffer *data, size_t offset, size_t length)
{
    weft_record *record = weft_ring_reserve(&channel->out, length);
    if (weft_unlikely(!record)) {
        return refuse(channel);
    }
    weft_ring_clear_next(&channel->out, length);
    weft_buffer_read(data, offset, length, weft_record_payload(record, length));
    publish(channel, record, header, length, 0);
    return (ptrdiff_t)length;
}

/* Ordinary stores are twice as fast between cores that share a cache, and streaming stores are
 * twice as fast between others. */
static bool should_stream(weft_channel *channel, size_t length)
{
    return weft_settings.stores == WEFT_STORES_AUTO ? weft_shm_is_far(channel, length)
                                                    : weft_settings.stores == WEFT_STORES_STREAMING;
}

/* Short pieces let the reader copy one while we write the next, but each costs a cache miss. A
 * reader that is busy writing to us gains nothing from them. */
static size_t piece_length(const weft_channel *channel, size_t message_bytes)
{
    if (weft_ring_peek(&channel->in)) {
        return LONGEST_PIECE;
    }
    const size_t pieces = channel->farness > 0 ? PIECES_WHEN_FAR : PIECES_WHEN_NEAR;
    const size_t piece = weft_max(message_bytes / pieces, weft_min(message_bytes / 3, USUAL_PIECE));
    return weft_min(weft_round_up(piece, WEFT_POOL_PAGE), LONGEST_PIECE);
}

/* The first of these pages that is still lent, or WEFT_POOL_PAGES. */
static size_t find_lent_page(size_t first, size_t pages)
{
    for (size_t page = first; page < first + pages; page++) {
        weft_channel *reader = loans[page].reader;
        if (reader && !weft_ring_consumed(&reader->out, (int64_t)loans[page].position)) {
            return page;
        }
    }
    return WEFT_POOL_PAGES;
}

/* Pages are best reused once they have left the reader's cache. But the first touch of one is
 * slow, so shorter messages make shorter laps, unless the first pages are still lent. */
static bool should_wrap(size_t pages, size_t message_bytes)
{
    const size_t lap = weft_max(MESSAGES_A_LAP * message_bytes, SHORTEST_LAP) / WEFT_POOL_PAGE;
    return next_page + pages > WEFT_POOL_PAGES ||
           (next_page >= lap && find_lent_page(0, pages) == WEFT_POOL_PAGES);
}

WEFT_APART static ptrdiff_t send_long(weft_channel *channel, const weft_header *header,
                                      const weft_buffer *data, size_t offset)
{
    const size_t length = weft_min(data->bytes - offset, piece_length(channel, data->bytes));
    const size_t pages = weft_round_up(length, WEFT_POOL_PAGE) / WEFT_POOL_PAGE;
    if (should_wrap(pages, data->bytes)) {
        next_page = 0;
    }

    const size_t lent = find_lent_page(next_page, pages);
    if (lent < WEFT_POOL_PAGES && loans[lent].reader != channel) {
        /* A third rank, which may be computing, must not hold up these two. */
        next_page = lent + 1;
        return send_in_ring(channel, header, data, offset,
                            weft_min(length, weft_ring_most_payload(channel->out.size)));
    }
    weft_record *record = lent < WEFT_POOL_PAGES ? NULL : weft_ring_reserve(&channel->out, 0);
    if (!record) {
        return refuse(channel);
    }

    weft_ring_clear_next(&channel->out, 0);
    char *payload = weft_channels[weft_here.local_rank].pool + next_page * WEFT_POOL_PAGE;
    if (should_stream(channel, length)) {
        weft_buffer_stream(data, offset, length, payload);
    } else {
        weft_buffer_read(data, offset, length, payload);
    }
    publish(channel, record, header, length, 1 + next_page);
    for (size_t i = 0; i < pages; i++, next_page++) {
        loans[next_page].reader = channel;
        loans[next_page].position = channel->out.position;
    }
    return (ptrdiff_t)length;
}

bool weft_shm_send_now(weft_channel *channel, const weft_header *header, const weft_buffer *data)
{
    return send_in_ring(channel, header, data, 0, data->bytes) != WEFT_NO_ROOM;
}

ptrdiff_t weft_shm_send(weft_channel *channel, const weft_header *header, const weft_buffer *data,
                        size_t offset)
{
    const size_t length = data->bytes - offset;
    if (length <= weft_min(LONGEST_IN_RING, weft_ring_most_payload(channel->out.size))) {
        return send_in_ring(channel, header, data, offset, length);
    }
    return send_long(channel, header, data, offset);
}
