/* Loans: a sender lets a receiver that is waiting fetch a message which is short enough to buffer.
 *
 * The site's `loan` is one of the states below, or else the position in the ring of the record that
 * the data is lent with. Both ranks try to change that with a compare-and-swap, and so one of them
 * decides whether the data is fetched or follows in pieces. */
#include "transport/shm/shm.h"

#include "base/clock.h"

enum {
    WITHDRAWN = 1,
    BORROWED,
    FETCHED,
    DECLINED,                 /* with, above the state, how many more loans are not worth making */
    STATES = WEFT_CACHE_LINE, /* of which a position is a multiple */

    TERM = 2 * WEFT_MICROSECOND,
    MOST_RENEWALS = 16,
    MOST_IGNORED = 8,
    SKIPPED_IF_USELESS = 256,
};

/* Sequentially consistent, like every change of state: the receiver's reads come before FETCHED. */
static bool change(weft_copy_control *site, uint64_t from, uint64_t to)
{
    return atomic_compare_exchange_strong(&site->loan, &from, to);
}

/* A receiver that is still sending to us will come soon, so what arrives renews the term. */
static uint64_t await_answer(weft_channel *channel, uint64_t position, weft_deliver *deliver)
{
    weft_copy_control *site = channel->fetch_out;
    int64_t end = weft_now() + TERM;
    int renewals = 0;
    for (unsigned turn = 0;; turn++) {
        const uint64_t state = atomic_load(&site->loan);
        if (state != position && state != BORROWED) {
            return state;
        }
        if (state == position && weft_now() > end && change(site, position, WITHDRAWN)) {
            return WITHDRAWN;
        }
        if (weft_shm_poll(deliver)) {
            end = renewals++ < MOST_RENEWALS ? weft_now() + TERM : end;
        } else if (!weft_shm_linger(channel, turn)) {
            return WITHDRAWN;
        }
    }
}

weft_lending weft_shm_lend(weft_channel *channel, const weft_header *header,
                           const weft_buffer *data, weft_deliver *deliver)
{
    if (data->bytes < WEFT_SHORTEST_FETCH || !data->type->dense || weft_transport_crowded()) {
        return WEFT_NOT_LENT;
    }
    if (channel->loans_to_skip > 0 && !weft_shuffling()) {
        channel->loans_to_skip--;
        return WEFT_NOT_LENT;
    }
    weft_record *record = weft_shm_reserve(channel);
    if (!record) {
        return WEFT_NOT_LENT;
    }
    weft_copy_control *site = channel->fetch_out;
    const uint64_t position = channel->out.position;
    site->lent = weft_dense_address(data, 0);
    /* Relaxed: the record's stamp releases both. */
    atomic_store_explicit(&site->loan, position, memory_order_relaxed);
    weft_shm_publish(channel, record, header, 0, 0);
    weft_shuffle_stall(2);

    const uint64_t answer = await_answer(channel, position, deliver);
    channel->loans_ignored =
        answer == WITHDRAWN ? (int)weft_min(channel->loans_ignored + 1, MOST_IGNORED) : 0;
    channel->loans_to_skip = (int)(answer / STATES) + (1 << channel->loans_ignored) / 2;
    return answer == FETCHED ? WEFT_TAKEN : WEFT_RETURNED;
}

bool weft_shm_borrow(weft_channel *channel, const weft_buffer *into, bool sending)
{
    weft_copy_control *site = channel->fetch_in;
    if (!change(site, channel->in.position, BORROWED)) {
        return false;
    }
    weft_shuffle_stall(4);
    uint64_t answer = DECLINED + STATES * SKIPPED_IF_USELESS;
    if (weft_shm_can_fetch(channel, into)) {
        if (!weft_shm_should_fetch(channel, into->bytes)) {
            answer = DECLINED + STATES * weft_shm_skip_run(channel, into->bytes);
        } else if (weft_shm_fetch_from(channel, site->lent, into, sending)) {
            answer = FETCHED;
        }
    }
    atomic_store(&site->loan, answer);
    return answer == FETCHED;
}
