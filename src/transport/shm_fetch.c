/* Fetches a long message straight from a local rank's memory, with one copy instead of two.
 *
 * Two ranks that write and read the pool at the same time beat that copy, which the kernel makes
 * slowly. It wins between far cores that both have work enough anyway, unless the data is fresh in
 * the sender's cache. Only timing can tell that. */
#include "transport/shm.h"

#include "core/clock.h"

#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SHORTEST_FETCH = 32 * 1024,
    POOL_NANOSECONDS_A_KIB = 250, /* what far cores spend on writing and then reading the pool */
    MOST_SLOW_FETCHES = 8,        /* the first few of any run find the caches cold */
    LONGEST_PAUSE = 512,          /* offers that are declined before fetching is tried again */
};

static uint64_t proof;

void weft_shm_identify(weft_identity *identity)
{
    if (getrandom(&proof, sizeof proof, GRND_NONBLOCK) == sizeof proof) {
        *identity = (weft_identity){getpid(), &proof, proof};
    }
}

static bool read_memory(const weft_channel *channel, char *to, char *from, size_t length)
{
    for (size_t done = 0; done < length;) {
        const struct iovec local = {to + done, length - done};
        const struct iovec remote = {from + done, length - done};
        const ssize_t read =
            process_vm_readv(channel->doorbell->identity.process, &local, 1, &remote, 1, 0);
        if (read <= 0) {
            return false;
        }
        done += read;
    }
    return true;
}

/* Containers often forbid the call, and in another PID namespace the id is another process's. */
static bool is_readable(weft_channel *channel)
{
    if (channel->memory == WEFT_UNTRIED) {
        const weft_identity *identity = &channel->doorbell->identity;
        uint64_t found;
        const bool proved =
            read_memory(channel, (char *)&found, (char *)identity->proof_address, sizeof found) &&
            found == identity->proof;
        channel->memory = proved ? WEFT_READABLE : WEFT_FORBIDDEN;
    }
    return channel->memory == WEFT_READABLE;
}

static bool is_worth_fetching(weft_channel *channel, size_t bytes, bool sending)
{
    if (weft_transport_crowded()) {
        return true; /* The sender need not run. */
    }
    if (channel->offers_to_decline > 0) {
        channel->offers_to_decline--;
        return false;
    }
    return sending && weft_shm_is_far(channel, bytes);
}

/* Each run of slow fetches that follows another makes a longer pause. */
static void judge(weft_channel *channel, int64_t nanoseconds, size_t bytes)
{
    const bool slow = nanoseconds > (int64_t)(bytes / 1024 * POOL_NANOSECONDS_A_KIB);
    channel->slow_fetches = slow ? channel->slow_fetches + 1 : 0;
    const size_t runs = channel->slow_fetches / MOST_SLOW_FETCHES;
    if (runs > 0 && channel->slow_fetches % MOST_SLOW_FETCHES == 0) {
        channel->offers_to_decline = (int)weft_min(runs * runs * runs, LONGEST_PAUSE);
        channel->slow_fetches -=
            channel->offers_to_decline == LONGEST_PAUSE ? MOST_SLOW_FETCHES : 0;
    }
}

bool weft_shm_offer(weft_channel *channel, const weft_header *header, const weft_buffer *data)
{
    const weft_offer offer = data->type->dense ? (uintptr_t)weft_dense_address(data, 0) : 0;
    const weft_buffer payload = weft_bytes(&offer, sizeof offer);
    return weft_shm_send_now(channel, header, &payload);
}

bool weft_shm_fetch(weft_channel *channel, weft_offer offer, const weft_buffer *into, bool sending)
{
    if (!into || !into->type->dense || into->bytes < SHORTEST_FETCH ||
        !is_worth_fetching(channel, into->bytes, sending) || !is_readable(channel)) {
        return false;
    }
    const int64_t start = weft_now();
    if (!read_memory(channel, weft_dense_address(into, 0), (char *)offer, into->bytes)) {
        channel->memory = WEFT_FORBIDDEN;
        return false;
    }
    judge(channel, weft_now() - start, into->bytes);
    return true;
}
