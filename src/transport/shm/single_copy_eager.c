/* Revocable descriptors: a receiver that is waiting may get a message which is short enough to be
 * sent eagerly, and one that is elsewhere does not hold up the sender.
 *
 * The pair's `revocable` word is one of this file's states, or else the position in the ring of the
 * record that has the descriptor. Both ranks try to change that with a compare-and-swap, and so one
 * of them decides whether the data is read or follows in fragments. */
#include "transport/shm/shm.h"

enum {
    REVOKED = 1,
    CLAIMED,
    READ,
    DECLINED,                 /* with, above the state, how many more are not worth sending */
    STATES = WEFT_CACHE_LINE, /* of which a position is a multiple */

    MOST_IGNORED = 8,
};

/* Sequentially consistent, like every change of state: the receiver's reads come before READ. */
static bool change(weft_copy_control *control, uint64_t from, uint64_t to)
{
    return atomic_compare_exchange_strong(&control->revocable, &from, to);
}

bool weft_shm_may_revoke(weft_channel *channel, const weft_buffer *data)
{
    if (data->bytes < WEFT_SHORTEST_GET || !weft_is_plain_memory(data) || weft_host.crowded) {
        return false;
    }
    const bool skips = channel->revocables_to_skip > 0 && !weft_shuffling();
    channel->revocables_to_skip -= skips;
    return !skips;
}

bool weft_shm_describe_revocable(weft_channel *channel, const weft_header *header,
                                 weft_descriptor descriptor)
{
    channel->revocable_at = channel->out.position;
    /* Relaxed: the record's stamp releases it. */
    atomic_store_explicit(&channel->get_out->revocable, channel->revocable_at,
                          memory_order_relaxed);
    const bool sent = weft_shm_send_bytes(channel, header, &descriptor, sizeof descriptor);
    weft_shuffle_stall(2);
    return sent;
}

weft_get_state weft_shm_get_state(weft_channel *channel, bool revoke)
{
    if (revoke) {
        change(channel->get_out, channel->revocable_at, REVOKED);
    }
    const uint64_t state = atomic_load(&channel->get_out->revocable);
    if (state == channel->revocable_at || state == CLAIMED) {
        channel->stalled = true; /* so that a sleep ends when the receiver passes the record */
        return state == CLAIMED ? WEFT_GET_BEGUN : WEFT_GET_AWAITED;
    }
    channel->revocables_ignored =
        state == REVOKED ? (int)weft_min(channel->revocables_ignored + 1, MOST_IGNORED) : 0;
    channel->revocables_to_skip = (int)(state / STATES) + (1 << channel->revocables_ignored) / 2;
    return state == READ ? WEFT_GET_DONE : WEFT_GET_NEVER;
}

bool weft_shm_claim(weft_channel *channel)
{
    const bool claimed = change(channel->get_in, channel->in.position, CLAIMED);
    weft_shuffle_stall(4);
    return claimed;
}

void weft_shm_answer(weft_channel *channel, bool got, int skip)
{
    atomic_store(&channel->get_in->revocable, got ? READ : DECLINED + (uint64_t)STATES * skip);
}
