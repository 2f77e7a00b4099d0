/* What this folder's files share: the peers that UCX reaches, and the operations under way. */
#pragma once

#include "base/list.h"
#include "base/rank_table.h"
#include "transport/liveness/farewell.h"
#include "transport/transport.h"
#include "transport/ucx/probe.h"

/* All zeros is a peer that has not been talked to. */
typedef struct {
    ucp_ep_h endpoint;
    void *fetch;               /* of its address, while that is under way (connect.c) */
    ucp_ep_h atomics_endpoint; /* rdma.c's */
    uint32_t sent;
    uint32_t delivered;
    uint16_t unfinished;
    bool near; /* is a process of another job on this machine */
    weft_connection use;
} weft_ucx_peer;

/* UCX does not promise that active messages arrive in order, so they are numbered. */
typedef struct {
    weft_header header;
    int32_t from;
    uint32_t number;

    /* Sent only to other jobs, and in signals */
    uint64_t job;
    uint64_t signal;
} weft_ucx_header;

/* A send or a get that UCX may finish later, and what must last until then. */
typedef struct {
    weft_link link; /* while it is a signal that waits for its connection */
    weft_process peer;
    bool is_packet;
    void *owner;
    ucp_mem_h registration;
    weft_buffer data; /* what UCX packs from, or where `packed` goes after a bounced get */
    size_t offset;    /* of the packet in `data` */
    size_t length;
    bool unpacks;
    bool has_front; /* `packed` is a packet of its own, which is sent with `head` */
    weft_ucx_header head;
    char packed[];
} weft_ucx_op;

/* The workers, as a peer's `near` chooses. The near one listens on loopback alone. */
enum {
    WEFT_FAR,
    WEFT_NEAR
};

typedef struct {
    weft_ucx_worker workers[2];
    ucp_datatype_t packed_by_us;
    weft_ownership owners;
    weft_rank_table peers; /* of this job; all zeros if UCX reaches none */
    weft_list fetches;
    weft_list arrivals;
    uint32_t
        unfinished; /* operations and fetches, less the descriptors sent, plus those answered */
    size_t unsent_signals;
    int64_t nap;              /* the next sleep's length, if the event files are of no use */
    weft_deliver *delivering; /* set while UCX may call us */
} weft_ucx_state;

extern weft_ucx_state weft_network;

static inline bool weft_ucx_reaches_own_job(void)
{
    return weft_network.peers.buckets;
}

/* Begins to connect if need be, but not from inside one of UCX's own calls. */
bool weft_ucx_has_room(weft_process to);

/* Drops the connection. With `wait`, it is gone when the call returns. */
void weft_ucx_hang_up(weft_ucx_peer *peer, bool wait);

/* Takes the failure of a connection to a rank of this job, or of a packet that no request needs. */
void weft_ucx_on_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status);

/* An operation holds `owner` from when it begins until it is done. Its parameters are passed to
 * UCX, and what UCX returns is passed to weft_ucx_started. */
weft_ucx_op *weft_ucx_begin(weft_process peer, bool is_packet, size_t packed_bytes, void *owner);
ucp_request_param_t weft_ucx_parameters(weft_ucx_op *op);
void weft_ucx_started(weft_ucx_op *op, ucs_status_ptr_t result);
void weft_ucx_on_done(void *request, ucs_status_t status, void *op);

/* ucx.c */

/* Opens the worker that reaches a peer, unless it is open. */
int weft_ucx_open_for(const weft_ucx_peer *peer);

/* Sends a signal behind the packets that were sent before it. Not from inside UCX's calls. */
void weft_ucx_signal(weft_process to, weft_signal signal);

/* Sends an operation that weft_ucx_signal has made. */
void weft_ucx_send_signal(weft_ucx_op *op);

/* connect.c, for ranks of this job. None may be called from inside UCX's calls. */

/* Leaves the peer with an endpoint, or with a fetch that later polls finish. */
void weft_ucx_connect(int rank);

/* Waits for the endpoint, which needs nothing of the rank. It is NULL once the job has failed. */
ucp_ep_h weft_ucx_connect_now(int rank);

/* Keeps a signal for a peer that has a fetch, until that is over. */
void weft_ucx_defer_signal(weft_ucx_op *op);

/* Polling returns whether any is over. */
bool weft_ucx_fetches_poll(void);
void weft_ucx_fetches_arm(weft_wait_set *set);
void weft_ucx_fetches_stop(void);

/* jobs.c */

weft_ucx_peer *weft_jobs_peer_of(weft_process process);

/* Whether this process has the address of a rank of a named job. Gives its process, whose
 * `job` is negative if that job is not known. */
bool weft_jobs_find(uint64_t job, int rank, weft_process *process);

void weft_jobs_connect(weft_process process);
void weft_jobs_stop(void);

/* Closes the connections that have broken, which cannot be done inside UCX's calls. */
void weft_jobs_tend(void);

/* A connection or an operation has failed. `needed` says that a request was waiting for it. */
void weft_jobs_lose(weft_process process, bool needed);

/* The slow path of weft_ucx_peer_of. */
weft_ucx_peer *weft_ucx_peer_find(weft_process process);

static inline weft_ucx_peer *weft_ucx_peer_of(weft_process process)
{
    if (weft_likely(process.job == WEFT_OWN_JOB)) {
        weft_rank_entry *entry = weft_rank_table_guess(&weft_network.peers, process.rank);
        if (weft_likely(entry->rank == process.rank)) {
            return (weft_ucx_peer *)entry->record;
        }
    }
    return weft_ucx_peer_find(process);
}

static inline weft_ucx_worker *weft_ucx_worker_of(weft_process process)
{
    return &weft_network.workers[weft_ucx_peer_of(process)->near];
}
