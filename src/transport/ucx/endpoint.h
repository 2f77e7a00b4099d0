/* What ucx.c shares with the rest of this folder: the state of a peer, and its operations. */
#pragma once

#include "object/group.h"
#include "transport/liveness/farewell.h"
#include "transport/ucx/library.h"

/* All zeros is a peer that has not been talked to. */
typedef struct {
    ucp_ep_h endpoint;
    uint32_t sent;
    uint32_t delivered;
    uint16_t unfinished;
    bool near; /* is a process of another job on this machine */
    weft_connection use;
} weft_ucx_peer;

/* ucx.c */

/* Opens the worker for other jobs on this machine, or the one for the network. */
int weft_ucx_worker_for_jobs(bool near, weft_ucx_worker **opened);

/* Drops the connection. With `wait`, it is gone when the call returns. */
void weft_ucx_hang_up(weft_ucx_peer *peer, bool wait);

/* Sends a signal behind the packets that were sent before it. Not from inside UCX's calls. */
void weft_ucx_signal(weft_process to, weft_signal signal);

/* Takes the failure of a connection to a rank of this job, or of a packet that no request needs. */
void weft_ucx_on_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status);

/* For this job's own ranks. Each is NULL where there is none. */
const weft_ucx_worker *weft_ucx_own_worker(void);
ucp_ep_h weft_ucx_endpoint(int rank);

/* Gives the parameters for an operation that holds `owner`, and takes what UCX returned for it. */
ucp_request_param_t weft_ucx_begin(int rank, void *owner);
void weft_ucx_started(const ucp_request_param_t *parameters, ucs_status_ptr_t result);

/* Begins a put from `*local`, or a get into it. Where UCX cannot use that memory, it points
 * `*local` at a bounce buffer. */
ucp_request_param_t weft_ucx_begin_access(int rank, bool puts, void **local, size_t bytes,
                                          void *owner);

/* jobs.c */

weft_ucx_peer *weft_jobs_peer_of(weft_process process);

/* Whether this process has the address of a rank of a named job. If so, gives its process. */
bool weft_jobs_find(uint64_t job, int rank, weft_process *process);

void weft_jobs_connect(weft_process process);
void weft_jobs_stop(void);

/* Closes the connections that have broken, which cannot be done inside UCX's calls. */
void weft_jobs_tend(void);

/* A connection or an operation has failed. `needed` says that a request was waiting for it. */
void weft_jobs_lose(weft_process process, bool needed);
