#include "transport/rdma.h"

#include "transport/shuffle.h"
#include "transport/transport.h"
#include "transport/ucx/endpoint.h"
#include "transport/ucx/library.h"

#include <stdlib.h>
#include <string.h>

/* A put that WEFT_SHUFFLE delays until the next flush, as a network with several paths might. */
typedef struct {
    uintptr_t to;
    size_t bytes;
    char data[];
} late_put;

struct weft_rkey {
    int rank; /* in the job */
    ucp_rkey_h key;
    late_put *late;
    late_put *flushed; /* UCX may be reading it until its flush ends */
};

weft_rdma_region weft_rdma_register(void *base, size_t bytes)
{
    const weft_ucx_worker *worker = weft_ucx_own_worker();
    ucp_mem_h handle = worker && bytes > 0 ? weft_ucx_worker_register(worker, base, bytes) : NULL;
    if (!handle) {
        return (weft_rdma_region){0};
    }
    ucp_context_h context = worker->context;
    weft_rdma_region made = {.handle = handle};
    if (weft_ucx.ucp_rkey_pack(context, handle, &made.packed_rkey, &made.rkey_bytes) != UCS_OK) {
        weft_ucx.ucp_mem_unmap(context, handle);
        return (weft_rdma_region){0};
    }
    return made;
}

void weft_rdma_deregister(const weft_rdma_region *registration)
{
    if (registration->handle) {
        weft_ucx.ucp_rkey_buffer_release(registration->packed_rkey);
        weft_ucx.ucp_mem_unmap(weft_ucx_own_worker()->context, registration->handle);
    }
}

weft_rkey *weft_rkey_unpack(weft_process owner, const void *packed)
{
    if (owner.job != WEFT_OWN_JOB || !weft_transport_is_network(owner) ||
        !weft_ucx_own_worker()->may_register) {
        return NULL;
    }
    ucp_ep_h endpoint = weft_ucx_endpoint(owner.rank);
    weft_rkey *rkey = endpoint ? calloc(1, sizeof *rkey) : NULL;
    if (!rkey || weft_ucx.ucp_ep_rkey_unpack(endpoint, packed, &rkey->key) != UCS_OK) {
        free(rkey);
        return NULL;
    }
    rkey->rank = owner.rank;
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

static void put(const weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner)
{
    const ucp_request_param_t operation =
        weft_ucx_begin_access(rkey->rank, true, &local, bytes, owner);
    weft_ucx_started(&operation, weft_ucx.ucp_put_nbx(weft_ucx_endpoint(rkey->rank), local, bytes,
                                                      remote, rkey->key, &operation));
}

void weft_rdma_put(weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner)
{
    if (weft_shuffle_once_in(WEFT_SHUFFLE_POSTPONE, 2) && !rkey->late &&
        (rkey->late = malloc(sizeof(late_put) + bytes))) {
        *rkey->late = (late_put){remote, bytes};
        memcpy(rkey->late->data, local, bytes);
    } else {
        put(rkey, remote, local, bytes, owner);
    }
}

void weft_rdma_get(weft_rkey *rkey, uintptr_t remote, void *local, size_t bytes, void *owner)
{
    const ucp_request_param_t operation =
        weft_ucx_begin_access(rkey->rank, false, &local, bytes, owner);
    weft_ucx_started(&operation, weft_ucx.ucp_get_nbx(weft_ucx_endpoint(rkey->rank), local, bytes,
                                                      remote, rkey->key, &operation));
}

void weft_rdma_flush(weft_rkey *rkey, void *owner)
{
    if (weft_unlikely(rkey->late)) {
        put(rkey, rkey->late->to, rkey->late->data, rkey->late->bytes, owner);
        free(rkey->flushed);
        rkey->flushed = rkey->late;
        rkey->late = NULL;
    }
    const ucp_request_param_t operation = weft_ucx_begin(rkey->rank, owner);
    weft_ucx_started(&operation,
                     weft_ucx.ucp_ep_flush_nbx(weft_ucx_endpoint(rkey->rank), &operation));
}
