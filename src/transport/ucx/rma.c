#include "transport/ucx/rma.h"

#include "transport/shuffle.h"
#include "transport/transport.h"
#include "transport/ucx/endpoint.h"
#include "transport/ucx/library.h"

#include <stdlib.h>
#include <string.h>

/* A put that WEFT_SHUFFLE keeps back until the next flush, as a network with several paths might.
 */
typedef struct {
    uintptr_t to;
    size_t bytes;
    char data[];
} late_put;

struct weft_reach {
    int rank; /* in the job */
    ucp_rkey_h key;
    late_put *late;
    late_put *flushed; /* UCX may be reading it until its flush ends */
};

weft_exposure weft_expose(void *base, size_t bytes)
{
    const weft_ucx_worker *port = weft_ucx_own_worker();
    ucp_mem_h registration = port && bytes > 0 ? weft_ucx_worker_register(port, base, bytes) : NULL;
    if (!registration) {
        return (weft_exposure){0};
    }
    ucp_context_h context = port->context;
    weft_exposure made = {.registration = registration};
    if (weft_ucx.ucp_rkey_pack(context, registration, &made.key, &made.key_bytes) != UCS_OK) {
        weft_ucx.ucp_mem_unmap(context, registration);
        return (weft_exposure){0};
    }
    return made;
}

void weft_unexpose(const weft_exposure *exposure)
{
    if (exposure->registration) {
        weft_ucx.ucp_rkey_buffer_release(exposure->key);
        weft_ucx.ucp_mem_unmap(weft_ucx_own_worker()->context, exposure->registration);
    }
}

weft_reach *weft_reach_open(weft_process owner, const void *key)
{
    if (owner.job != WEFT_OWN_JOB || !weft_transport_is_network(owner) ||
        !weft_ucx_own_worker()->may_register) {
        return NULL;
    }
    ucp_ep_h endpoint = weft_ucx_endpoint(owner.rank);
    weft_reach *reach = endpoint ? calloc(1, sizeof *reach) : NULL;
    if (!reach || weft_ucx.ucp_ep_rkey_unpack(endpoint, key, &reach->key) != UCS_OK) {
        free(reach);
        return NULL;
    }
    reach->rank = owner.rank;
    return reach;
}

void weft_reach_close(weft_reach *reach)
{
    if (reach) {
        weft_ucx.ucp_rkey_destroy(reach->key);
        free(reach->flushed);
        free(reach);
    }
}

static void put(const weft_reach *reach, uintptr_t to, const void *from, size_t bytes, void *owner)
{
    void *local = (void *)from;
    const ucp_request_param_t operation =
        weft_ucx_begin_access(reach->rank, true, &local, bytes, owner);
    weft_ucx_started(&operation, weft_ucx.ucp_put_nbx(weft_ucx_endpoint(reach->rank), local, bytes,
                                                      to, reach->key, &operation));
}

void weft_reach_put(weft_reach *reach, uintptr_t to, const void *from, size_t bytes, void *owner)
{
    if (weft_shuffle_once_in(WEFT_SHUFFLE_POSTPONE, 2) && !reach->late &&
        (reach->late = malloc(sizeof(late_put) + bytes))) {
        *reach->late = (late_put){to, bytes};
        memcpy(reach->late->data, from, bytes);
    } else {
        put(reach, to, from, bytes, owner);
    }
}

void weft_reach_get(const weft_reach *reach, void *to, uintptr_t from, size_t bytes, void *owner)
{
    const ucp_request_param_t operation =
        weft_ucx_begin_access(reach->rank, false, &to, bytes, owner);
    weft_ucx_started(&operation, weft_ucx.ucp_get_nbx(weft_ucx_endpoint(reach->rank), to, bytes,
                                                      from, reach->key, &operation));
}

void weft_reach_flush(weft_reach *reach, void *owner)
{
    if (weft_unlikely(reach->late)) {
        put(reach, reach->late->to, reach->late->data, reach->late->bytes, owner);
        free(reach->flushed);
        reach->flushed = reach->late;
        reach->late = NULL;
    }
    const ucp_request_param_t operation = weft_ucx_begin(reach->rank, owner);
    weft_ucx_started(&operation,
                     weft_ucx.ucp_ep_flush_nbx(weft_ucx_endpoint(reach->rank), &operation));
}
