/* Fetches a long message straight from a local rank's memory, with one copy instead of two.
 *
 * A receiver with nothing else to do cuts the message into parts, and calls on the sender for help.
 * It reads parts from the front, and the sender, if it hears in time, writes parts from the back.
 */
#include "transport/shm/shm.h"

#include "transport/liveness/health.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SHORTEST_SHARED = 24 * 1024,
    LONGEST_PART = 512 * 1024,
    SPINS = 4096,
};

static uint64_t proof;
bool weft_under_valgrind;

void weft_shm_identify(weft_identity *identity)
{
    if (getrandom(&proof, sizeof proof, GRND_NONBLOCK) == sizeof proof) {
        *identity = (weft_identity){getpid(), &proof, proof};
    }
    const char *preloaded = getenv("LD_PRELOAD");
    weft_under_valgrind = preloaded && strstr(preloaded, "/vgpreload_");
}

/* `call` is process_vm_readv or process_vm_writev. */
static bool copy(__typeof__(process_vm_readv) *call, const weft_channel *channel, const char *here,
                 const char *there, size_t length)
{
    for (size_t done = 0; done < length;) {
        const struct iovec local = {(char *)here + done, length - done};
        const struct iovec remote = {(char *)there + done, length - done};
        const ssize_t copied = call(channel->doorbell->identity.process, &local, 1, &remote, 1, 0);
        if (copied <= 0) {
            return false;
        }
        done += copied;
    }
    return true;
}

/* Containers often forbid the call, and in another PID namespace the id is another process's. */
static bool is_readable(weft_channel *channel)
{
    if (channel->memory == WEFT_UNTRIED) {
        const weft_identity *identity = &channel->doorbell->identity;
        uint64_t found = 0;
        const bool proved = copy(process_vm_readv, channel, (char *)&found,
                                 (char *)identity->proof_address, sizeof found) &&
                            found == identity->proof;
        channel->memory = proved ? WEFT_READABLE : WEFT_FORBIDDEN;
    }
    return channel->memory == WEFT_READABLE;
}

bool weft_shm_linger(const weft_channel *channel, unsigned turn)
{
    weft_relax();
    if (turn < SPINS) {
        return true;
    }
    sched_yield();
    return !weft_health_has_died((int)(channel - weft_channels));
}

/* Acquires the site's description, which stays as it is until the part is done. */
static bool claim_part(weft_copy_control *site)
{
    int unclaimed = atomic_load_explicit(&site->unclaimed, memory_order_relaxed);
    while (unclaimed > 0 &&
           !atomic_compare_exchange_weak(&site->unclaimed, &unclaimed, unclaimed - 1)) {
    }
    return unclaimed > 0;
}

static size_t start_of(int part, int parts, size_t bytes)
{
    return part == parts ? bytes : bytes / parts / WEFT_CACHE_LINE * WEFT_CACHE_LINE * part;
}

void weft_shm_help(weft_channel *channel)
{
    weft_copy_control *site = channel->fetch_out;
    while (!weft_under_valgrind && is_readable(channel) && claim_part(site)) {
        weft_shuffle_stall(4);
        const int helped = atomic_load_explicit(&site->helped, memory_order_relaxed);
        const size_t start = start_of(site->parts - helped - 1, site->parts, site->bytes);
        const size_t end = start_of(site->parts - helped, site->parts, site->bytes);
        if (!copy(process_vm_writev, channel, site->from + start, site->to + start, end - start)) {
            site->botched = true;
            channel->memory = WEFT_FORBIDDEN;
        }
        /* Release: the part, or the word that it failed, comes before the count. */
        atomic_store_explicit(&site->helped, helped + 1, memory_order_release);
    }
}

static bool read_range(weft_channel *channel, char *to, const char *from, size_t start, size_t end)
{
    if (!copy(process_vm_readv, channel, to + start, from + start, end - start)) {
        channel->memory = WEFT_FORBIDDEN;
    }
    return channel->memory == WEFT_READABLE;
}

static bool fetch_together(weft_channel *channel, weft_record *call, char *to, const char *from,
                           size_t bytes)
{
    weft_copy_control *site = channel->fetch_in;
    const int parts = (int)weft_round_up(1 + bytes / LONGEST_PART, 2);
    site->parts = parts;
    site->bytes = bytes;
    site->from = (char *)from;
    site->to = to;
    site->botched = false;
    atomic_store_explicit(&site->helped, 0, memory_order_relaxed);
    /* Release: pairs with claim_part. The first part is ours already. */
    atomic_store_explicit(&site->unclaimed, parts - 1, memory_order_release);
    weft_shm_publish(channel, call, &(weft_header){0}, 0, WEFT_CALL_FOR_HELP);
    weft_shuffle_stall(2);

    int own = 0;
    bool read = true;
    do {
        read = read && read_range(channel, to, from, start_of(own, parts, bytes),
                                  start_of(own + 1, parts, bytes));
        own++;
    } while (claim_part(site));
    /* Acquire: pairs with weft_shm_help. */
    for (unsigned turn = 0; own + atomic_load_explicit(&site->helped, memory_order_acquire) < parts;
         turn++) {
        if (!weft_shm_linger(channel, turn)) {
            return false;
        }
    }
    return read &&
           (!site->botched || read_range(channel, to, from, start_of(own, parts, bytes), bytes));
}

bool weft_shm_can_fetch(weft_channel *channel, const weft_buffer *into)
{
    return into && into->type->dense && into->bytes >= WEFT_SHORTEST_FETCH && is_readable(channel);
}

bool weft_shm_fetch_from(weft_channel *channel, const char *from, const weft_buffer *into,
                         bool sending)
{
    char *to = weft_dense_address(into, 0);
    const bool alone =
        sending || into->bytes < SHORTEST_SHARED || weft_transport_crowded() || weft_under_valgrind;
    weft_record *call = alone ? NULL : weft_shm_reserve(channel);
    if (!(call ? fetch_together(channel, call, to, from, into->bytes)
               : read_range(channel, to, from, 0, into->bytes))) {
        return false;
    }
    weft_shm_note_fetch(channel, into->bytes, sending);
    return true;
}

bool weft_shm_offer(weft_channel *channel, const weft_header *header, const weft_buffer *data)
{
    const weft_offer offer = data->type->dense ? (uintptr_t)weft_dense_address(data, 0) : 0;
    const weft_buffer payload = weft_bytes(&offer, sizeof offer);
    return weft_shm_send_now(channel, header, &payload);
}

bool weft_shm_fetch(weft_channel *channel, weft_offer offer, const weft_buffer *into, bool sending)
{
    return weft_shm_can_fetch(channel, into) && weft_shm_should_fetch(channel, into->bytes) &&
           weft_shm_fetch_from(channel, (const char *)offer, into, sending);
}
