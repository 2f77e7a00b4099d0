/* Gets a long message straight from a local rank's memory, with one copy instead of two.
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

void weft_shm_identify(weft_identity *identity)
{
    if (getrandom(&weft_shm.proof, sizeof weft_shm.proof, GRND_NONBLOCK) == sizeof weft_shm.proof) {
        *identity = (weft_identity){getpid(), &weft_shm.proof, weft_shm.proof};
    }
    const char *preloaded = getenv("LD_PRELOAD");
    weft_shm.under_valgrind = preloaded && strstr(preloaded, "/vgpreload_");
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

/* One turn of a wait for a local rank that is in the middle of a copy. False once it has died:
 * until then it may touch the buffer, whatever has become of other ranks. */
static bool await_helper(const weft_channel *channel, unsigned turn)
{
    weft_relax();
    if (turn < SPINS) {
        return true;
    }
    sched_yield();
    return !weft_health_has_died((int)(channel - weft_shm.channels));
}

/* Acquires the control's description, which stays as it is until the part is done. */
static bool claim_part(weft_copy_control *control)
{
    int unclaimed = atomic_load_explicit(&control->unclaimed, memory_order_relaxed);
    while (unclaimed > 0 &&
           !atomic_compare_exchange_weak(&control->unclaimed, &unclaimed, unclaimed - 1)) {
    }
    return unclaimed > 0;
}

static size_t start_of(int part, int parts, size_t bytes)
{
    return part == parts ? bytes : bytes / parts / WEFT_CACHE_LINE * WEFT_CACHE_LINE * part;
}

void weft_shm_help(weft_channel *channel)
{
    weft_copy_control *control = channel->get_out;
    while (!weft_shm.under_valgrind && is_readable(channel) && claim_part(control)) {
        weft_shuffle_stall(4);
        const int helped = atomic_load_explicit(&control->helped, memory_order_relaxed);
        const size_t start = start_of(control->parts - helped - 1, control->parts, control->bytes);
        const size_t end = start_of(control->parts - helped, control->parts, control->bytes);
        if (!copy(process_vm_writev, channel, control->from + start, control->to + start,
                  end - start)) {
            control->help_failed = true;
            channel->memory = WEFT_FORBIDDEN;
        }
        /* Release: the part, or the word that it failed, comes before the count. */
        atomic_store_explicit(&control->helped, helped + 1, memory_order_release);
    }
}

static bool read_range(weft_channel *channel, char *to, const char *from, size_t start, size_t end)
{
    if (!copy(process_vm_readv, channel, to + start, from + start, end - start)) {
        channel->memory = WEFT_FORBIDDEN;
    }
    return channel->memory == WEFT_READABLE;
}

static bool read_together(weft_channel *channel, weft_record *call, char *to, const char *from,
                          size_t bytes)
{
    weft_copy_control *control = channel->get_in;
    const int parts = (int)weft_round_up(1 + bytes / LONGEST_PART, 2);
    control->parts = parts;
    control->bytes = bytes;
    control->from = (char *)from;
    control->to = to;
    control->help_failed = false;
    atomic_store_explicit(&control->helped, 0, memory_order_relaxed);
    /* Release: pairs with claim_part. The first part is ours already. */
    atomic_store_explicit(&control->unclaimed, parts - 1, memory_order_release);
    weft_shm_publish(channel, call, &(weft_header){0}, 0, WEFT_CALL_FOR_HELP);
    weft_shuffle_stall(2);

    int own = 0;
    bool read = true;
    do {
        read = read && read_range(channel, to, from, start_of(own, parts, bytes),
                                  start_of(own + 1, parts, bytes));
        own++;
    } while (claim_part(control));
    /* Acquire: pairs with weft_shm_help. */
    for (unsigned turn = 0;
         own + atomic_load_explicit(&control->helped, memory_order_acquire) < parts; turn++) {
        if (!await_helper(channel, turn)) {
            return false;
        }
    }
    return read && (!control->help_failed ||
                    read_range(channel, to, from, start_of(own, parts, bytes), bytes));
}

static bool read_message(weft_channel *channel, const char *from, const weft_buffer *into,
                         bool sending)
{
    char *to = weft_dense_address(into, 0);
    const bool alone = sending || into->bytes < SHORTEST_SHARED || weft_transport_crowded() ||
                       weft_shm.under_valgrind;
    weft_record *call = alone ? NULL : weft_shm_reserve(channel);
    if (!(call ? read_together(channel, call, to, from, into->bytes)
               : read_range(channel, to, from, 0, into->bytes))) {
        return false;
    }
    weft_shm_time_get(channel, into->bytes, sending);
    return true;
}

bool weft_shm_get(weft_channel *channel, weft_descriptor descriptor, const weft_buffer *into,
                  bool sending, weft_done *done, void *owner)
{
    const bool got = into && into->bytes >= WEFT_SHORTEST_GET && is_readable(channel) &&
                     weft_shm_should_get(channel, into->bytes) &&
                     read_message(channel, (const char *)descriptor.address, into, sending);
    if (got) {
        done(owner, MPI_SUCCESS);
    }
    return got;
}
