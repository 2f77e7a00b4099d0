/* Writes packets to a local rank: short payloads in its ring, and long ones in our pool. */
#include "transport/shm.h"

#include "core/clock.h"
#include "core/settings.h"
#include "runtime/runtime.h"

enum {
    LONGEST_IN_RING = 4096,
    SHORTEST_PIECE = 4096,
    LONGEST_PIECE = 32 * 1024,
    PROBE_INTERVAL = 128 * 1024,
    FAR_NANOSECONDS = 70,
    MOST_FARNESS = 2,
};

/* A page of the pool is free once the reader has consumed the record that named it. */
static struct {
    weft_channel *reader;
    uint64_t position;
} loans[WEFT_POOL_PAGES];
static size_t next_page;

__attribute__((noinline)) static void ring_doorbell(weft_doorbell *doorbell)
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

/* Times the fetch of a line that the reader has written since we last saw it. A virtual machine
 * hides which cores share a cache, and moves them, so nothing but timing can tell. */
static void probe_distance(weft_channel *channel)
{
    const int64_t start = weft_now();
    const int64_t before = weft_now();
    /* Acquire: as in weft_ring_consumed. */
    const uint64_t consumed =
        atomic_load_explicit(&channel->out.control->consumed, memory_order_acquire);
    const int64_t fetch = weft_now() - before - (before - start);

    if (consumed != channel->out.consumed) {
        channel->out.consumed = consumed;
        const int vote = fetch > FAR_NANOSECONDS ? 1 : -1;
        channel->farness += channel->farness == vote * MOST_FARNESS ? 0 : vote;
    }
}

/* Ordinary stores are twice as fast between cores that share a cache, and streaming stores are
 * twice as fast between others. */
static bool should_stream(weft_channel *channel, size_t length)
{
    if (weft_settings.stores != WEFT_STORES_AUTO) {
        return weft_settings.stores == WEFT_STORES_STREAMING;
    }
    if (channel->until_probe < length) {
        channel->until_probe = PROBE_INTERVAL;
        probe_distance(channel);
    }
    channel->until_probe -= length;
    return channel->farness > 0;
}

/* The first of `pages` pages from next_page on that is still lent, or WEFT_POOL_PAGES. */
static size_t find_lent_page(size_t pages)
{
    for (size_t page = next_page; page < next_page + pages; page++) {
        weft_channel *reader = loans[page].reader;
        if (reader && !weft_ring_consumed(&reader->out, (int64_t)loans[page].position)) {
            return page;
        }
    }
    return WEFT_POOL_PAGES;
}

__attribute__((noinline)) static ptrdiff_t
send_long(weft_channel *channel, const weft_header *header, const weft_buffer *data, size_t offset)
{
    /* Several pieces let the reader copy one while we write the next. */
    const size_t piece = weft_round_up(data->bytes / 6, WEFT_POOL_PAGE);
    const size_t length =
        weft_min(data->bytes - offset, weft_min(weft_max(piece, SHORTEST_PIECE), LONGEST_PIECE));
    const size_t pages = weft_round_up(length, WEFT_POOL_PAGE) / WEFT_POOL_PAGE;
    if (next_page + pages > WEFT_POOL_PAGES) {
        next_page = 0;
    }

    const size_t lent = find_lent_page(pages);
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

ptrdiff_t weft_transport_send(weft_process to, const weft_header *header, const weft_buffer *data,
                              size_t offset)
{
    weft_channel *channel = &weft_channels[weft_here.local_ranks[to.rank]];
    const size_t length = data->bytes - offset;
    if (length <= WEFT_NEVER_CUT ||
        length <= weft_min(LONGEST_IN_RING, weft_ring_most_payload(channel->out.size))) {
        return send_in_ring(channel, header, data, offset, length);
    }
    return send_long(channel, header, data, offset);
}
