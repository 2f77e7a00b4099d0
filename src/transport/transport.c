/* Starts the transports, and gives each packet to the one that reaches its peer. */
#include "transport/transport.h"

#include "base/error.h"
#include "base/settings.h"
#include "runtime/runtime.h"
#include "transport/jobs.h"
#include "transport/liveness/health.h"
#include "transport/liveness/heartbeat.h"
#include "transport/shm/shm.h"
#include "transport/shuffle.h"
#include "transport/ucx/device.h"
#include "transport/ucx/ucx.h"

enum {
    SPINS = 4096,
    SPINS_WITH_NETWORK = 128, /* whose poll may be a system call */
};

static struct {
    bool networked;
    bool forced; /* to use the network within this host too */
} self;

/* NULL for a process that is reached through UCX. */
static inline weft_channel *channel_to(weft_process process)
{
    if (weft_unlikely(process.job | self.forced) &&
        weft_process_order(process, weft_this_process())) {
        return NULL;
    }
    const int local_rank = weft_local_rank_of(process.rank);
    return weft_likely(local_rank >= 0) ? &weft_shm.channels[local_rank] : NULL;
}

static inline bool polls_network(void)
{
    return self.networked | weft_jobs_connected;
}

int weft_transport_start(weft_ownership ownership)
{
    if (weft_here.local_size > WEFT_MOST_LOCAL_RANKS) {
        return weft_fail(MPI_ERR_OTHER, "this host has %d ranks. Start at most %d on each host.",
                         weft_here.local_size, WEFT_MOST_LOCAL_RANKS);
    }
    self.forced = weft_settings.transport == WEFT_TRANSPORT_UCX && weft_here.size > 1;
    self.networked = self.forced || weft_spans_hosts();
    weft_shuffle_start();
    weft_ucx_start(ownership);
    WEFT_TRY(self.networked ? weft_ucx_open() : MPI_SUCCESS);
    WEFT_TRY(weft_host_attach(weft_shm_bytes()));
    return weft_shm_start();
}

bool weft_transport_is_networked(void)
{
    return self.networked;
}

void weft_transport_stop(void)
{
    weft_ucx_device_close();
    weft_ucx_close();
    weft_heartbeat_stop();
    weft_runtime_disconnect(WEFT_STOPPING); /* Its thread may be waking this process until then. */
    weft_shm_stop();
    weft_host_detach();
}

static int local_rank_of(weft_process process)
{
    return process.job == WEFT_OWN_JOB ? weft_local_rank_of(process.rank) : -1;
}

void weft_transport_expect(weft_process waiter, weft_process expected, int change)
{
    if (local_rank_of(waiter) >= 0 && local_rank_of(expected) >= 0) {
        weft_host.control->expected[local_rank_of(expected)] += change;
    }
}

bool weft_transport_send_now(weft_process to, const weft_header *header, const weft_buffer *data)
{
    weft_channel *channel = channel_to(to);
    return channel ? weft_shm_send_now(channel, header, data) : weft_ucx_send_now(to, header, data);
}

static inline ptrdiff_t send_packet(weft_process to, const weft_header *header,
                                    const weft_buffer *data, size_t offset, void *owner)
{
    weft_channel *channel = channel_to(to);
    return channel ? weft_shm_send(channel, header, data, offset)
                   : weft_ucx_send(to, header, data, offset, owner);
}

WEFT_COLD static ptrdiff_t send_shuffled(weft_process to, const weft_header *header,
                                         const weft_buffer *data, size_t offset, void *owner)
{
    weft_shuffle_stall(64);
    if (weft_shuffle_once_in(WEFT_SHUFFLE_REFUSE, 4)) {
        return WEFT_NO_ROOM;
    }
    const size_t lines = 1 + weft_shuffle_draw(WEFT_SHUFFLE_CUT, (data->bytes - offset) / 32);
    const weft_buffer front = weft_slice(*data, 0, offset + lines * WEFT_CACHE_LINE);
    return send_packet(to, header, &front, offset, owner);
}

ptrdiff_t weft_transport_send(weft_process to, const weft_header *header, const weft_buffer *data,
                              size_t offset, void *owner)
{
    return weft_shuffling() ? send_shuffled(to, header, data, offset, owner)
                            : send_packet(to, header, data, offset, owner);
}

bool weft_transport_reaches_device(weft_process to, weft_device *device)
{
    return weft_settings.gpu_path != WEFT_GPU_PATH_STAGED && to.job == WEFT_OWN_JOB &&
           (channel_to(to) || weft_ucx_device_open(device));
}

weft_descriptor_type weft_transport_descriptor_for(weft_process to, const weft_buffer *data)
{
    weft_channel *channel = channel_to(to);
    if (weft_is_plain_memory(data)) {
        return channel ? WEFT_DESCRIPTOR_ADDRESS : WEFT_DESCRIPTOR_UCX;
    }
    if (weft_is_exportable(data) && weft_transport_reaches_device(to, data->device)) {
        return channel ? WEFT_DESCRIPTOR_CUDA_IPC : WEFT_DESCRIPTOR_CUDA_UCX;
    }
    return WEFT_DESCRIPTOR_NONE;
}

bool weft_transport_describe(weft_process to, const weft_header *header, weft_descriptor_type type,
                             const weft_buffer *data, void *owner)
{
    weft_channel *channel = channel_to(to);
    const weft_descriptor descriptor = {type, type ? (uintptr_t)weft_dense_address(data, 0) : 0};
    switch (type) {
    case WEFT_DESCRIPTOR_CUDA_IPC:
        return weft_shm_describe_device(channel, header, descriptor, data);
    case WEFT_DESCRIPTOR_CUDA_UCX:
        return weft_ucx_describe_device(to, header, descriptor, owner);
    default:
        return channel ? weft_shm_send_bytes(channel, header, &descriptor, sizeof descriptor)
                       : weft_ucx_describe(to, header, type ? data : NULL, owner);
    }
}

bool weft_transport_get(weft_process from, const void *descriptor, const weft_buffer *into,
                        bool sending, weft_done *done, void *owner)
{
    weft_channel *channel = channel_to(from);
    weft_descriptor head;
    memcpy(&head, descriptor, sizeof head);
    const bool on_device = into && into->device;
    const weft_buffer *plain = into && weft_is_plain_memory(into) ? into : NULL;
    switch (head.type) {
    case WEFT_DESCRIPTOR_ADDRESS:
        return weft_shm_get(channel, head, plain, sending, done, owner);
    case WEFT_DESCRIPTOR_UCX:
        return weft_ucx_get(from, head, plain, done, owner);
    case WEFT_DESCRIPTOR_CUDA_IPC:
        return on_device && weft_transport_reaches_device(from, into->device) &&
               weft_shm_get_device(channel, descriptor, into, done, owner);
    case WEFT_DESCRIPTOR_CUDA_UCX:
        return on_device && weft_transport_reaches_device(from, into->device) &&
               weft_ucx_get_device(from.rank, descriptor, into, done, owner);
    default:
        return false;
    }
}

bool weft_transport_network_reads(weft_process from, const void *descriptor)
{
    weft_descriptor head;
    memcpy(&head, descriptor, sizeof head);
    return head.type == WEFT_DESCRIPTOR_UCX && weft_ucx_reads_memory(from);
}

void weft_transport_expect_parts(const weft_buffer *whole)
{
    if (self.networked && whole->type && weft_is_plain_memory(whole)) {
        weft_ucx_register_ahead(whole);
    }
}

bool weft_transport_may_get_chunks(weft_process from, const void *descriptor, weft_device *device)
{
    weft_descriptor head;
    memcpy(&head, descriptor, sizeof head);
    const bool on_host = head.type == WEFT_DESCRIPTOR_ADDRESS || head.type == WEFT_DESCRIPTOR_UCX;
    const bool refused = head.type == WEFT_DESCRIPTOR_CUDA_IPC && channel_to(from)->ipc_is_refused;
    return !on_host && !refused && weft_transport_reaches_device(from, device);
}

void weft_transport_time_packets(weft_process from, size_t bytes)
{
    weft_channel *channel = channel_to(from);
    if (channel) {
        weft_shm_time_fragments(channel, bytes);
    }
}

WEFT_NOINLINE static bool poll_network(weft_deliver *deliver)
{
    const bool found = weft_ucx_poll(deliver);
    return weft_ucx_device_poll() || found;
}

bool weft_transport_poll(weft_deliver *deliver)
{
    const bool found = weft_shm_poll(deliver);
    return (polls_network() && poll_network(deliver)) || found;
}

const weft_header *weft_transport_peek(weft_process from, const void **payload, size_t *length)
{
    weft_channel *channel = channel_to(from);
    return channel ? weft_shm_peek(channel, payload, length) : NULL;
}

void weft_transport_pass(weft_process from, size_t length)
{
    weft_shm_pass(&weft_shm.channels[weft_local_rank_of(from.rank)], length);
}

size_t weft_transport_eager_limit(weft_process to, bool busy)
{
    /* A busy rank may be spared the copy if the receiver gets the data instead. */
    if (channel_to(to)) {
        return weft_settings.eager_limit / (busy || weft_host.crowded ? 4 : 1);
    }
    return weft_settings.eager_limit / (busy && weft_ucx_reads_memory(to) ? 8 : 1);
}

int weft_transport_check(void)
{
    WEFT_TRY(weft_health_check());
    return weft_jobs_check();
}

bool weft_transport_is_network(weft_process process)
{
    return !channel_to(process);
}

weft_host_info weft_transport_host_of(weft_process process)
{
    return process.job == WEFT_OWN_JOB ? weft_host_of(process.rank) : weft_jobs_host_of(process);
}

bool weft_transport_crowded(void)
{
    return weft_host.crowded;
}

unsigned weft_transport_spins(void)
{
    return weft_host.crowded ? 0 : polls_network() ? SPINS_WITH_NETWORK : SPINS;
}

void weft_transport_prepare_sleep(weft_wait_set *set, bool for_slots)
{
    weft_shm_prepare_sleep(set, for_slots);
}

void weft_transport_arm(weft_wait_set *set)
{
    if (polls_network()) {
        weft_ucx_arm(set);
        weft_ucx_device_arm(set);
    }
}

void weft_transport_wake(void)
{
    weft_shm_wake(weft_shm.channels[weft_here.local_rank].doorbell);
}
