/* Long payloads, which go a fragment at a time in bounce buffers or in the sender's pool. */
#include "transport/shm/shm.h"

#include "runtime/runtime.h"

enum {
    USUAL_FRAGMENT = 8192,
    FEWEST_FRAGMENTS = 3,
    FRAGMENTS_WHEN_NEAR = 12,
    FRAGMENTS_WHEN_FAR = 6,
    LONGEST_BOUNCED_WHEN_FAR = 8192,
    SHORTEST_LAP = 256 * 1024,
    MESSAGES_A_LAP = 32,
    PREFETCHED = 1024,
};

static weft_channel *own_channel(void)
{
    return &weft_shm.channels[weft_here.local_rank];
}

static char *address_of(size_t page, const weft_channel *writer, const weft_channel *reader)
{
    const weft_channel *owner = page & WEFT_READERS_PAGE ? reader : writer;
    return owner->pages + (page % WEFT_READERS_PAGE - 1) * WEFT_POOL_PAGE;
}

/* Short fragments let the reader copy one while we write the next, but each costs a cache miss. A
 * reader that is busy writing to us, or waiting for a core, gains nothing from them. */
static size_t fragment_length(const weft_channel *channel, size_t message_bytes)
{
    if (weft_host.crowded || weft_ring_peek(&channel->in)) {
        return WEFT_LONGEST_FRAGMENT;
    }
    const size_t fragments = channel->farness > 0 ? FRAGMENTS_WHEN_FAR : FRAGMENTS_WHEN_NEAR;
    const size_t fragment = weft_max(message_bytes / fragments,
                                     weft_min(message_bytes / FEWEST_FRAGMENTS, USUAL_FRAGMENT));
    return weft_min(weft_round_up(fragment, WEFT_POOL_PAGE), WEFT_LONGEST_FRAGMENT);
}

/* The first few peers to be sent long data are given bounce buffers, for good. */
static bool has_bounce_buffer(weft_channel *channel)
{
    if (channel->bounce_count == 0 && channel->bounces_given < WEFT_BOUNCE_BUFFERS_A_PEER &&
        weft_shm.bounces_given < WEFT_BOUNCE_BUFFERS) {
        channel->bounce_pages[channel->bounce_count++] =
            (uint16_t)(1 + WEFT_POOL_PAGES +
                       weft_shm.bounces_given++ * (WEFT_BOUNCE_BUFFER / WEFT_POOL_PAGE));
        channel->bounces_given++;
    }
    return channel->bounce_count > 0;
}

/* A bounce buffer is quick to fill only as far as it was last read, so unlike the pool's fragments,
 * these are the same whatever the reader is doing. */
static ptrdiff_t send_in_bounce_buffer(weft_channel *channel, const weft_header *header,
                                       const weft_buffer *data, size_t offset)
{
    const size_t fragments = weft_host.crowded ? 1 : FEWEST_FRAGMENTS;
    const size_t fragment = weft_round_up(data->bytes / fragments, WEFT_POOL_PAGE);
    const size_t length = weft_min(data->bytes - offset, weft_min(fragment, WEFT_BOUNCE_BUFFER));
    weft_record *record = weft_shm_reserve(channel);
    if (!record) {
        return WEFT_NO_ROOM;
    }
    const size_t page = channel->bounce_pages[--channel->bounce_count];
    weft_buffer_read(data, offset, length, address_of(page, own_channel(), channel));
    weft_shm_publish(channel, record, header, length, page);
    return (ptrdiff_t)length;
}

/* The first of these pages that is still in use, or WEFT_POOL_PAGES. */
static size_t find_used_page(size_t first, size_t pages)
{
    for (size_t page = first; page < first + pages; page++) {
        weft_channel *reader = weft_shm.uses[page].reader;
        if (reader && !weft_ring_consumed(&reader->out, (int64_t)weft_shm.uses[page].position)) {
            return page;
        }
    }
    return WEFT_POOL_PAGES;
}

/* Pages are best reused once they have left the reader's cache. But the first touch of one is
 * slow, so shorter messages make shorter laps, unless the first pages are still in use. */
static size_t pages_a_lap(size_t message_bytes)
{
    const size_t bytes = weft_max(MESSAGES_A_LAP * message_bytes, SHORTEST_LAP);
    return weft_min(bytes / WEFT_POOL_PAGE, WEFT_POOL_PAGES);
}

/* Page faults that were spread over a lap would spoil the timings of costs.c. */
static void touch_pages(size_t lap)
{
    for (; weft_shm.touched_pages < lap; weft_shm.touched_pages++) {
        (void)*(volatile char *)(own_channel()->pages + weft_shm.touched_pages * WEFT_POOL_PAGE);
    }
}

static ptrdiff_t send_in_pool(weft_channel *channel, const weft_header *header,
                              const weft_buffer *data, size_t offset, size_t length, bool streaming)
{
    const size_t pages = weft_round_up(length, WEFT_POOL_PAGE) / WEFT_POOL_PAGE;
    const size_t lap = pages_a_lap(data->bytes);
    touch_pages(lap);
    if (weft_shm.next_page + pages > WEFT_POOL_PAGES ||
        (weft_shm.next_page >= lap && find_used_page(0, pages) == WEFT_POOL_PAGES)) {
        weft_shm.next_page = 0;
    }
    const size_t used = find_used_page(weft_shm.next_page, pages);
    if (used < WEFT_POOL_PAGES && weft_shm.uses[used].reader != channel) {
        /* A third rank, which may be computing, must not hold up this pair. */
        weft_shm.next_page = used + 1;
        return weft_shm_send_in_ring(channel, header, data, offset,
                                     weft_min(length, weft_ring_most_payload(channel->out.size)));
    }
    weft_record *record = used < WEFT_POOL_PAGES ? NULL : weft_shm_reserve(channel);
    if (!record) {
        channel->stalled = true;
        return WEFT_NO_ROOM;
    }

    char *payload = address_of(1 + weft_shm.next_page, own_channel(), channel);
    if (streaming) {
        weft_buffer_stream(data, offset, length, payload);
        weft_move_fence();
    } else if (data->type->dense) {
        weft_move_claiming(payload, weft_dense_address(data, offset), length);
    } else {
        weft_buffer_read(data, offset, length, payload);
    }
    weft_shm_publish(channel, record, header, length, 1 + weft_shm.next_page);
    for (size_t i = 0; i < pages; i++, weft_shm.next_page++) {
        weft_shm.uses[weft_shm.next_page].reader = channel;
        weft_shm.uses[weft_shm.next_page].position = channel->out.position;
    }
    return (ptrdiff_t)length;
}

WEFT_NOINLINE ptrdiff_t weft_shm_send_fragment(weft_channel *channel, const weft_header *header,
                                               const weft_buffer *data, size_t offset)
{
    const size_t length = weft_min(data->bytes - offset, fragment_length(channel, data->bytes));
    const bool streaming = weft_shm_should_stream(channel, length);
    if ((!streaming || data->bytes <= LONGEST_BOUNCED_WHEN_FAR) && !weft_shm.under_valgrind &&
        has_bounce_buffer(channel)) {
        return send_in_bounce_buffer(channel, header, data, offset);
    }
    const weft_record *incoming = weft_ring_peek(&channel->in);
    if (incoming && incoming->page > WEFT_POOL_PAGES &&
        offset >= WEFT_BOUNCE_BUFFERS_A_PEER * WEFT_BOUNCE_BUFFER) {
        return WEFT_NO_ROOM; /* Reading that first will leave us a bounce buffer. */
    }
    return send_in_pool(channel, header, data, offset, length, streaming);
}

WEFT_NOINLINE bool weft_shm_take_fragment(weft_channel *channel, const weft_record *record,
                                          weft_deliver *deliver)
{
    const size_t page = record->page;
    if (page == WEFT_CALL_FOR_HELP) {
        weft_shm_help(channel);
        return false;
    }
    const char *payload = address_of(page, channel, own_channel());
    weft_each_line(weft_fetch_line, payload, weft_min(record->length, PREFETCHED));
    __builtin_prefetch(weft_ring_at(&channel->in, weft_ring_after(&channel->in, 0)));

    const bool awaited =
        deliver(&(weft_packet){channel->process, &record->header, payload, record->length});
    if (page > WEFT_POOL_PAGES) {
        channel->bounce_pages[channel->bounce_count++] = (uint16_t)(page ^ WEFT_READERS_PAGE);
    }
    return awaited;
}
