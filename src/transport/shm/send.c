/* Writes records to a local rank's ring, with short payloads behind them. */
#include "transport/shm/shm.h"

#include "runtime/runtime.h"

enum {
    LONGEST_IN_RING = 1024,
    LONGEST_YIELDED = 512,
    STREAM_AHEAD = 2 * WEFT_CACHE_LINE,
};

WEFT_NOINLINE static void ring_doorbell(weft_doorbell *doorbell)
{
    const int me = weft_here.local_rank;
    /* Sequentially consistent, as is the sleeper's side: it sees this bit, or we see it asleep. */
    atomic_fetch_or(&doorbell->rung[me / 64], (uint64_t)1 << me % 64);
    weft_shm_wake(doorbell);
}

void weft_shm_publish(weft_channel *channel, weft_record *record, const weft_header *header,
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

static inline weft_record *reserve(weft_channel *channel, size_t length)
{
    weft_record *record = weft_ring_reserve(&channel->out, length);
    if (weft_unlikely(!record)) {
        channel->stalled = true;
        return NULL;
    }
    weft_ring_clear_next(&channel->out, length);
    return record;
}

weft_record *weft_shm_reserve(weft_channel *channel)
{
    return reserve(channel, 0);
}

/* If the reader has said nothing since our last record, more are likely to follow this one. */
static inline void publish_line(weft_channel *channel, weft_record *record,
                                const weft_header *header, size_t length)
{
    weft_shm_publish(channel, record, header, length, 0);
    if (channel->heard == channel->in.position) {
        weft_claim_line((char *)weft_ring_at(&channel->out, channel->out.position + STREAM_AHEAD));
    }
    channel->heard = channel->in.position;
}

/* The payload's lines cost the reader a second miss, which is shorter if they have left our cache.
 * The next message is likely to be as long, so its lines are claimed while this one travels. */
WEFT_NOINLINE static void publish_lines(weft_channel *channel, weft_record *record,
                                        const weft_header *header, size_t length)
{
    weft_each_line(weft_yield_line, record + 1, length <= LONGEST_YIELDED ? length : 0);
    weft_shm_publish(channel, record, header, length, 0);
    weft_each_line(weft_claim_line, weft_ring_at(&channel->out, channel->out.position) + 1,
                   weft_min(length, LONGEST_IN_RING) + WEFT_CACHE_LINE);
}

ptrdiff_t weft_shm_send_in_ring(weft_channel *channel, const weft_header *header,
                                const weft_buffer *data, size_t offset, size_t length)
{
    weft_record *record = reserve(channel, length);
    if (weft_unlikely(!record)) {
        return WEFT_NO_ROOM;
    }
    weft_buffer_read(data, offset, length, weft_record_payload(record, length));
    if (length <= sizeof record->short_payload) {
        publish_line(channel, record, header, length);
    } else {
        publish_lines(channel, record, header, length);
    }
    return (ptrdiff_t)length;
}

bool weft_shm_send_now(weft_channel *channel, const weft_header *header, const weft_buffer *data)
{
    return weft_shm_send_in_ring(channel, header, data, 0, data->bytes) != WEFT_NO_ROOM;
}

ptrdiff_t weft_shm_send(weft_channel *channel, const weft_header *header, const weft_buffer *data,
                        size_t offset)
{
    const size_t length = data->bytes - offset;
    if (length <= weft_min(LONGEST_IN_RING, weft_ring_most_payload(channel->out.size))) {
        return weft_shm_send_in_ring(channel, header, data, offset, length);
    }
    return weft_shm_send_fragment(channel, header, data, offset);
}
