#include "transport/rdma.h"

#include "runtime/runtime.h"
#include "transport/shuffle.h"
#include "transport/ucx/endpoint.h"
#include "transport/ucx/pinning.h"

#include <stdlib.h>
#include <string.h>

/* On RDMA, a put or get of up to so many bytes is not worth a registration. */
enum {
    LONGEST_BOUNCED = 8 * 1024
};

static weft_ucx_worker *const worker = &weft_network.workers[WEFT_FAR];

/* A put that WEFT_SHUFFLE delays until the next flush, as a network with several paths might. */
typedef struct {
    uintptr_t to;
    size_t bytes;
    char data[];
} late_put;

struct weft_rkey {
    weft_process peer;
    ucp_rkey_h key;
    late_put *late;
    late_put *flushed; /* UCX may be reading it until its flush ends */
};

weft_rdma_region weft_rdma_register(void *base, size_t bytes)
{
    ucp_mem_h handle =
        weft_network.peers && bytes > 0 ? weft_ucx_worker_register(worker, base, bytes) : NULL;
    if (!handle) {
        return (weft_rdma_region){0};
    }
    weft_rdma_region made = {.handle = handle};
    if (weft_ucx.ucp_rkey_pack(worker->context, handle, &made.packed_rkey, &made.rkey_bytes) !=
        UCS_OK) {
        weft_ucx.ucp_mem_unmap(worker->context, handle);
        return (weft_rdma_region){0};
    }
    return made;
}

void weft_rdma_deregister(const weft_rdma_region *registration)
{
    if (registration->handle) {
        weft_ucx.ucp_rkey_buffer_release(registration->packed_rkey);
        weft_ucx.ucp_mem_unmap(worker->context, registration->handle);
    }
}

weft_rkey *weft_rkey_unpack(weft_process owner, const void *packed)
{
    if (owner.job != WEFT_OWN_JOB || !weft_transport_is_network(owner) || !worker->may_register) {
        return NULL;
    }
    weft_ucx_has_room(owner); /* It needs the connection, but no room. */
    ucp_ep_h endpoint = weft_ucx_peer_of(owner)->endpoint;
    weft_rkey *rkey = endpoint ? calloc(1, sizeof *rkey) : NULL;
    if (!rkey || weft_ucx.ucp_ep_rkey_unpack(endpoint, packed, &rkey->key) != UCS_OK) {
        free(rkey);
        return NULL;
    }
    rkey->peer = owner;
    return rkey;
}

void weft_rkey_free(weft_rkey *rkey)
{
    if (rkey) {
        weft_ucx.ucp_rkey_destroy(rkey->key);
        free(rkey->flushed);
        free(rkey);
    }
}

/* Where UCX cannot use the memory at `local`, the data goes through a bounce buffer. */
static void transfer(const weft_rkey *rkey, bool puts, uintptr_t remote, void *local, size_t bytes,
                     void *owner)
{
    const bool registers = worker->on_rdma && bytes > LONGEST_BOUNCED;
    ucp_mem_h registration = registers ? weft_ucx_worker_register(worker, local, bytes) : NULL;
    const bool bounces = worker->on_rdma && !registration;
    weft_ucx_op *op = weft_ucx_begin(rkey->peer, false, bounces ? bytes : 0, owner);
    op->registration = registration;
    if (bounces) {
        op->data = weft_bytes(local, bytes);
        op->length = bytes;
        op->unpacks = !puts;
        local = puts ? memcpy(op->packed, local, bytes) : op->packed;
    }
    if (bounces && registers &&
        !(op->registration = weft_ucx_worker_register(worker, local, bytes))) {
        weft_runtime_die(weft_pinning_is_limited() ? weft_pinning_failure()
                                                   : weft_fail_memory(bytes));
    }
    ucp_ep_h endpoint = weft_ucx_peer_of(rkey->peer)->endpoint;
    const ucp_request_param_t how = weft_ucx_parameters(op);
    weft_ucx_started(op,
                     puts ? weft_ucx.ucp_put_nbx(endpoint, local, bytes, remote, rkey->key, &how)
                          : weft_ucx.ucp_get_nbx(endpoint, local, bytes, remote, rkey->key, &how));
}

void weft_rdma_put(weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner)
{
    if (weft_shuffle_once_in(WEFT_SHUFFLE_POSTPONE, 2) && !rkey->late &&
        (rkey->late = malloc(sizeof(late_put) + bytes))) {
        *rkey->late = (late_put){remote, bytes};
        memcpy(rkey->late->data, local, bytes);
    } else {
        transfer(rkey, true, remote, local, bytes, owner);
    }
}

void weft_rdma_get(weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner)
{
    transfer(rkey, false, remote, local, bytes, owner);
}

void weft_rdma_flush(weft_rkey *rkey, void *owner)
{
    if (weft_unlikely(rkey->late)) {
        transfer(rkey, true, rkey->late->to, rkey->late->data, rkey->late->bytes, owner);
        free(rkey->flushed);
        rkey->flushed = rkey->late;
        rkey->late = NULL;
    }
    weft_ucx_op *op = weft_ucx_begin(rkey->peer, false, 0, owner);
    const ucp_request_param_t how = weft_ucx_parameters(op);
    weft_ucx_started(op, weft_ucx.ucp_ep_flush_nbx(weft_ucx_peer_of(rkey->peer)->endpoint, &how));
}
