#include "transport/ucx/endpoint.h"

#include "runtime/runtime.h"
#include "transport/ucx/errors.h"

/* Packets for one peer, which bounds the memory that they hold. */
enum {
    MOST_UNFINISHED = 8
};

weft_ucx_state weft_network;

/* An owner whose operation has failed is never released, so its wait ends with the failure. */
static void finish(weft_ucx_op *op, ucs_status_t status)
{
    weft_ucx_peer_of(op->peer)->unfinished -= op->is_packet;
    weft_network.unfinished -= op->peer.job == WEFT_OWN_JOB;
    weft_network.unsent_signals -= op->head.signal != WEFT_SIGNAL_NONE;
    if (op->registration) {
        weft_ucx.ucp_mem_unmap(weft_ucx_worker_of(op->peer)->context, op->registration);
    }
    if (status == UCS_OK) {
        if (op->unpacks) {
            weft_buffer_write(&op->data, 0, op->length, op->packed);
        }
    } else if (op->peer.job == WEFT_OWN_JOB && (op->is_packet || op->head.signal) && !op->owner) {
        weft_ucx_on_broken((void *)(intptr_t)op->peer.rank, NULL, status);
    } else if (op->peer.job == WEFT_OWN_JOB) {
        weft_ucx_report(op->peer.rank, status);
    } else if (!weft_ucx_failed_here(status)) {
        weft_jobs_lose(op->peer, op->owner != NULL);
    }
    weft_network.owners.release(status == UCS_OK ? op->owner : NULL);
    weft_job_references[op->peer.job]--;
    free(op);
}

void weft_ucx_on_done(void *request, ucs_status_t status, void *op)
{
    weft_ucx.ucp_request_free(request);
    finish(op, status);
}

weft_ucx_op *weft_ucx_begin(weft_process peer, bool is_packet, size_t packed_bytes, void *owner)
{
    weft_ucx_op *op = weft_insist_on_memory(sizeof *op + packed_bytes);
    *op = (weft_ucx_op){.peer = peer, .is_packet = is_packet, .owner = owner};
    weft_ucx_peer_of(peer)->unfinished += is_packet;
    weft_network.unfinished += peer.job == WEFT_OWN_JOB;
    weft_job_references[peer.job]++;
    weft_network.owners.hold(owner);
    return op;
}

void weft_ucx_started(weft_ucx_op *op, ucs_status_ptr_t result)
{
    if (!UCS_PTR_IS_PTR(result)) {
        finish(op, UCS_PTR_STATUS(result));
    }
}

ucp_request_param_t weft_ucx_parameters(weft_ucx_op *op)
{
    return (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                        (op->registration ? UCP_OP_ATTR_FIELD_MEMH : 0),
        .cb.send = weft_ucx_on_done,
        .user_data = op,
        .memh = op->registration,
    };
}

weft_ucx_peer *weft_ucx_peer_find(weft_process process)
{
    if (process.job != WEFT_OWN_JOB) {
        return weft_jobs_peer_of(process);
    }
    weft_ucx_peer *peer = weft_rank_table_get(&weft_network.peers, process.rank);
    if (!peer) {
        weft_runtime_die(weft_fail_memory(sizeof *peer));
    }
    return peer;
}

bool weft_ucx_has_room(weft_process to)
{
    weft_ucx_peer *peer = weft_ucx_peer_of(to);
    if (!peer->endpoint && !peer->use.gone && !weft_network.delivering) {
        if (to.job == WEFT_OWN_JOB) {
            weft_ucx_connect(to.rank);
        } else {
            weft_jobs_connect(to);
        }
    }
    return peer->use.gone || (peer->endpoint && peer->unfinished < MOST_UNFINISHED);
}

void weft_ucx_on_broken(void *rank, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    const weft_process peer = {WEFT_OWN_JOB, (int)(intptr_t)rank};
    if (weft_farewell_break(&weft_ucx_peer_of(peer)->use)) {
        weft_ucx_report(peer.rank, status);
    }
}

void weft_ucx_hang_up(weft_ucx_peer *peer, bool wait)
{
    if (peer->endpoint) {
        weft_ucx_worker_disconnect(wait ? &weft_network.workers[peer->near] : NULL, peer->endpoint);
        peer->endpoint = NULL;
    }
}
