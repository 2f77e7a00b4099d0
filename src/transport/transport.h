/* Moving packets to a peer. Packets from one process to another arrive once and in order. */
#pragma once

#include "base/wait_set.h"
#include "buffer/buffer.h"
#include "object/group.h"
#include "transport/host.h"

/* What a packet says besides its payload. Its kind (engine/am.h) gives the other fields their
 * meaning. */
typedef struct {
    uint32_t context;
    int32_t source;
    int32_t tag;
    uint32_t transfer;
    uint64_t kind : 8;
    uint64_t size : 56;
} weft_header;

enum {
    WEFT_NO_ROOM = -1,
    WEFT_SHORT_PACKET = 128,
    WEFT_LATER_PACKET = 0,
    WEFT_REPEATED_PACKET = 254,
    /* The one kind of packet that may be sent to a peer that is quiescent or has exited. */
    WEFT_DISPENSABLE_PACKET = 255,
    WEFT_PACKET_KINDS = 256,
};

/* The kind of the packet that continues the data of one of `kind`. */
static inline uint8_t weft_kind_after(uint8_t kind)
{
    return kind == WEFT_REPEATED_PACKET ? kind : WEFT_LATER_PACKET;
}

/* A transport may go on working after a call has returned, with the call's buffer still in use. It
 * then holds the call's `owner`, which may be NULL, and releases it when it has finished. */
typedef struct {
    void (*hold)(void *owner);
    void (*release)(void *owner);
} weft_ownership;

/* Neither waits for another rank. Stop only once no other process needs this one (comm/leave.h). */
int weft_transport_start(weft_ownership ownership);
void weft_transport_stop(void);

/* Whether the network reaches some of this job's ranks. */
bool weft_transport_is_networked(void);

/* Whether the farewells and their answers (liveness/farewell.h) have all been sent. */
bool weft_transport_signals_have_left(void);

/* Whether the launcher has yet to give some peer's address. */
bool weft_transport_is_connecting(void);

/* A process that another has begun a collective call with must resume and do its part, so its end
 * is a failure even while it is quiescent. Across hosts, the broken connection shows that. On one,
 * the waiter counts 1, and the expected process counts -1 when it has done its part. */
void weft_transport_expect(weft_process waiter, weft_process expected, int change);

/* A packet's data is in host memory. Only a descriptor may be of a device's. */

/* Sends one packet with all of `data`, which is at most WEFT_SHORT_PACKET bytes, if that can be
 * finished at once. Returns whether it could. */
bool weft_transport_send_now(weft_process to, const weft_header *header, const weft_buffer *data);

/* Sends one packet, with as much of `data` from `offset` on as suits the transport: all of the
 * rest, or a multiple of 64 bytes. Returns how much that was, or WEFT_NO_ROOM. It may arrive as
 * two, cut at a multiple of 64 bytes, of which the second has the kind that weft_kind_after gives.
 */
ptrdiff_t weft_transport_send(weft_process to, const weft_header *header, const weft_buffer *data,
                              size_t offset, void *owner);

/* A descriptor tells a receiver how to get a whole message from its sender's memory. It is a
 * packet's payload, where it may be unaligned, and some types have more bytes behind it. */
typedef enum {
    WEFT_DESCRIPTOR_NONE,    /* The data can only come in packets. */
    WEFT_DESCRIPTOR_ADDRESS, /* for process_vm_readv */
    WEFT_DESCRIPTOR_UCX,     /* UCX's own rendezvous */
    WEFT_DESCRIPTOR_CUDA_IPC,
    WEFT_DESCRIPTOR_CUDA_UCX,
} weft_descriptor_type;

typedef struct {
    uint64_t type;
    uint64_t address;
} weft_descriptor;

/* Whether a peer may be able to get dense, exportable memory of a device. */
bool weft_transport_reaches_device(weft_process to, weft_device *device);

/* The type of descriptor that suits `data`, which may be on a device. */
weft_descriptor_type weft_transport_descriptor_for(weft_process to, const weft_buffer *data);

/* Sends one packet with a descriptor of `data`, and returns whether there was room. If the memory
 * cannot be registered or exported after all, the descriptor is of no type. */
bool weft_transport_describe(weft_process to, const weft_header *header, weft_descriptor_type type,
                             const weft_buffer *data, void *owner);

/* Starts to get the whole message to `into`, unless that is NULL, or packets are the only way or
 * the quicker one. Returns whether it has. It then calls `done`, perhaps at once, when the sender
 * may be answered: the get is over, or the transport holds the owners on both sides until it is.
 *
 * Every descriptor must be given to this once. `sending` says that this process
 * has long messages of its own under way. */
bool weft_transport_get(weft_process from, const void *descriptor, const weft_buffer *into,
                        bool sending, weft_done *done, void *owner);

/* Whether a get would be a read of the sender's memory by the network, and so quicker than packets
 * even if the data has to be copied afterwards. */
bool weft_transport_network_reads(weft_process from, const void *descriptor);

/* Says that parts of a long buffer are about to cross the network, one after another. A buffer with
 * no type is ignored. */
void weft_transport_expect_parts(const weft_buffer *whole);

/* Whether a device might get copies of a message's parts from its sender's ring, where
 * weft_transport_get has not got the whole. */
bool weft_transport_may_get_chunks(weft_process from, const void *descriptor, weft_device *device);

/* Says that a message which weft_transport_get did not get has now come in packets. */
void weft_transport_time_packets(weft_process from, size_t bytes);

typedef struct {
    weft_process from;
    const weft_header *header;
    const void *payload;
    size_t length;
} weft_packet;

/* Takes one packet, which is valid during the call. Returns true if somebody may have been waiting
 * for it, so that the packets behind it had better stay where they are for now. */
typedef bool weft_deliver(const weft_packet *packet);

/* Delivers some of the packets that have arrived. Returns whether anything happened. */
bool weft_transport_poll(weft_deliver *deliver);

/* The next packet from one process, if it is short and comes within about a microsecond through
 * shared memory. Otherwise NULL. It is the next until it is passed. */
const weft_header *weft_transport_peek(weft_process from, const void **payload, size_t *length);
void weft_transport_pass(weft_process from, size_t length);

/* The longest message worth sending before its receive is known to be posted. `busy` says that this
 * process may have other transfers to attend to. */
size_t weft_transport_eager_limit(weft_process to, bool busy);

/* Fails if some rank of the job, or of a connected one, has died or is cut off. Call it now and
 * then while waiting. */
int weft_transport_check(void);

/* Whether UCX is what reaches a process. */
bool weft_transport_is_network(weft_process process);

/* Where a process runs. Processes have the same `first_rank` if they share memory, which those of
 * different jobs never do. */
weft_host_info weft_transport_host_of(weft_process process);

/* Whether this host has more ranks than processors for them. Its ranks all get the same answer. */
bool weft_transport_crowded(void);

/* How many empty polls in a row are worth making before the core is offered to others. */
unsigned weft_transport_spins(void);

/* To sleep: prepare, poll and send once more, arm, and then sleep on `set` without the lock. The
 * sleep ends when a packet arrives, a refused one has room, or an operation ends. With
 * `for_slots`, it also ends when a slot is written for this rank or released (shm/slots.h). */
void weft_transport_prepare_sleep(weft_wait_set *set, bool for_slots);
void weft_transport_arm(weft_wait_set *set);

/* Ends this process's sleep, once it has been prepared. Any thread may call it. */
void weft_transport_wake(void);
