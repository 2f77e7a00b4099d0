/* Finds the packets that local ranks have written to this one. */
#include "transport/shm/shm.h"

#include "base/clock.h"
#include "runtime/runtime.h"
#include "transport/shm/slots.h"

enum {
    PEEKS = 48,
    LONGEST_POLLED =
        256,    /* payload; a longer one loses more by its lines being taken from its writer */
    BATCH = 16, /* records from one watched ring in one poll */
    EVICTION_INTERVAL = 32, /* doorbells between changes to a full set of watched rings */
    SWEEP_INTERVAL = 256,   /* polls between looks at a ring that was once watched */

    /* A peer stores a record, its place in a ring, or a slot's stamp or release, and then reads our
     * flag with no fence between. So each can miss the other's store, but only for as long as that
     * is on its way. */
    SECOND_LOOK = 200 * WEFT_MICROSECOND,
};

static weft_doorbell *own_doorbell(void)
{
    return weft_shm.channels[weft_here.local_rank].doorbell;
}

/* A payload's own lines come while the envelope is being matched. If it has none, that time serves
 * to take from the sender the line on which it awaits our answer. */
static inline const void *payload_in_ring(const weft_channel *channel, weft_record *record)
{
    weft_shm.latest = channel;
    weft_shm.latest_bytes = 0;
    if (record->length > sizeof record->short_payload) {
        weft_shm.latest_bytes = record->length <= LONGEST_POLLED ? record->length : 0;
        weft_each_line(weft_fetch_line, record + 1, record->length);
    } else {
        weft_claim_line((char *)weft_ring_at(&channel->out, channel->out.position));
    }
    return weft_record_payload(record, record->length);
}

/* The next payload is likely to be as long as the last, and from the same rank. If its lines are
 * polled along with the stamp's, they come at the same time, and not a whole crossing later. */
static inline void fetch_ahead(void)
{
    if (weft_shm.latest_bytes > 0) {
        const weft_ring *ring = &weft_shm.latest->in;
        weft_each_line(weft_fetch_line, weft_ring_at(ring, ring->position) + 1,
                       weft_shm.latest_bytes);
    }
}

const weft_header *weft_shm_peek(weft_channel *channel, const void **payload, size_t *length)
{
    weft_record *record;
    for (int turn = 0; !(record = weft_ring_peek(&channel->in)); turn++) {
        if (turn == PEEKS || weft_host.crowded) {
            return NULL;
        }
        weft_relax();
        fetch_ahead();
    }
    if (record->page) {
        return NULL;
    }
    *length = record->length;
    *payload = payload_in_ring(channel, record);
    return &record->header;
}

void weft_shm_pass(weft_channel *channel, size_t length)
{
    weft_ring_consume(&channel->in, length);

    /* Relaxed, and with no fence: a writer that we miss takes a second look. */
    _Atomic bool *writer_asleep = &channel->in.control->writer_asleep;
    if (weft_unlikely(atomic_load_explicit(writer_asleep, memory_order_relaxed))) {
        atomic_store(writer_asleep, false);
        weft_shm_wake(channel->doorbell);
    }
}

/* Returns what `deliver` does. */
static inline bool take(weft_channel *channel, weft_record *record, weft_deliver *deliver)
{
    const size_t length = record->page ? 0 : record->length;
    bool awaited;
    if (weft_unlikely(record->page)) {
        awaited = weft_shm_take_fragment(channel, record, deliver);
    } else {
        /* Another record may be waiting behind this one. */
        weft_fetch_line((char *)weft_ring_at(&channel->in, weft_ring_after(&channel->in, length)));
        awaited = deliver(&(weft_packet){channel->process, &record->header,
                                         payload_in_ring(channel, record), length});
    }
    weft_shm_pass(channel, length);
    return awaited;
}

/* Takes all that an unwatched ring held, since nothing will ring for it again. */
static bool drain(weft_channel *channel, weft_deliver *deliver)
{
    const uint64_t start = channel->in.position;
    weft_record *record;
    while (channel->in.position - start < channel->in.size &&
           (record = weft_ring_peek(&channel->in))) {
        take(channel, record, deliver);
    }
    return channel->in.position != start;
}

static void set_watched(weft_channel *channel, bool value)
{
    channel->watched = value;
    channel->unwatched = !value;
    /* Sequentially consistent: comes before our next look at the ring. */
    atomic_store(&channel->in.control->watched, value);
}

static void answer(weft_channel *channel, weft_deliver *deliver)
{
    if (channel->watched) {
        return;
    }
    if (weft_shuffling() && !weft_shuffle_once_in(WEFT_SHUFFLE_POSTPONE, 8)) {
        weft_shuffle_stall(128);
        const ptrdiff_t rank = channel - weft_shm.channels;
        atomic_fetch_or(&own_doorbell()->rung[rank / 64], (uint64_t)1 << rank % 64);
    } else if (!weft_shm.is_drowsy &&
               weft_shm.watched_count < (weft_shuffling() ? 1 : WEFT_MOST_WATCHED)) {
        weft_shm.watched[weft_shm.watched_count++] = channel;
        set_watched(channel, true);
    } else if (!weft_shm.is_drowsy && ++weft_shm.doorbells % EVICTION_INTERVAL == 0) {
        weft_channel **place =
            &weft_shm.watched[weft_shm.doorbells / EVICTION_INTERVAL % weft_shm.watched_count];
        set_watched(*place, false);
        drain(*place, deliver);
        *place = channel;
        set_watched(channel, true);
    } else {
        drain(channel, deliver);
    }
}

WEFT_NOINLINE static void answer_word(int word, weft_deliver *deliver)
{
    /* Acquires the records that were published before these bits were set. */
    uint64_t bits = atomic_exchange(&own_doorbell()->rung[word], 0);
    for (; bits; bits &= bits - 1) {
        answer(&weft_shm.channels[word * 64 + __builtin_ctzll(bits)], deliver);
    }
}

/* Looks for records that were published just as their ring ceased to be watched. */
WEFT_NOINLINE static bool sweep(weft_deliver *deliver)
{
    const int first =
        weft_shm.sweep_all ? 0 : (int)(weft_shm.polls / SWEEP_INTERVAL % weft_here.local_size);
    const int end = weft_shm.sweep_all ? weft_here.local_size : first + 1;
    weft_shm.sweep_all = false;
    bool found = false;
    for (weft_channel *channel = weft_shm.channels + first; channel < weft_shm.channels + end;
         channel++) {
        if (channel->unwatched && weft_ring_peek(&channel->in)) {
            answer(channel, deliver);
            found = true;
        }
    }
    return found;
}

bool weft_shm_poll(weft_deliver *deliver)
{
    bool found = false;
    weft_doorbell *doorbell = own_doorbell();
    for (int word = 0; word * 64 < weft_here.local_size; word++) {
        /* Sequentially consistent: pairs with ring_doorbell. */
        if (weft_unlikely(atomic_load(&doorbell->rung[word]))) {
            answer_word(word, deliver);
            weft_shm.is_drowsy = false;
            found = true;
        }
    }
    if (weft_unlikely(++weft_shm.polls % SWEEP_INTERVAL == 0 || weft_shm.sweep_all)) {
        found |= sweep(deliver);
    }
    fetch_ahead();
    for (int i = 0; i < weft_shm.watched_count; i++) {
        for (int taken = 0; taken < BATCH; taken++) {
            weft_record *record = weft_ring_peek(&weft_shm.watched[i]->in);
            found |= record != NULL;
            if (!record || take(weft_shm.watched[i], record, deliver)) {
                break;
            }
        }
    }
    return found;
}

void weft_shm_prepare_sleep(weft_wait_set *set, bool for_slots)
{
    weft_shm_say_asleep(own_doorbell(), set);
    bool changed = weft_shm.watched_count > 0;
    while (weft_shm.watched_count > 0) {
        set_watched(weft_shm.watched[--weft_shm.watched_count], false);
    }
    weft_shm.sweep_all = true;
    weft_shm.is_drowsy = weft_host.crowded;
    for (int rank = 0; rank < weft_here.local_size; rank++) {
        if (weft_shm.channels[rank].stalled) {
            weft_shm.channels[rank].stalled = false;
            /* Sequentially consistent: comes before our next look for room. */
            changed |= !atomic_exchange(&weft_shm.channels[rank].out.control->writer_asleep, true);
        }
    }
    /* Sequentially consistent: comes before our next look at the slots. */
    changed |= for_slots && !atomic_exchange(&weft_slots.sleepers[weft_slots.own_rank], true);
    const int64_t now = weft_now();
    weft_shm.second_look = changed ? now + SECOND_LOOK : weft_shm.second_look;
    if (weft_shm.second_look > now) {
        weft_wait_set_limit(set, weft_shm.second_look - now);
    }
}
