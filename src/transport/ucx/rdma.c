#include "transport/rdma.h"

#include "base/settings.h"
#include "runtime/runtime.h"
#include "transport/shuffle.h"
#include "transport/ucx/endpoint.h"
#include "transport/ucx/pinning.h"

#include <stdio.h>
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
    ucp_ep_h endpoint;
    ucp_rkey_h key;
    late_put *late;
    late_put *flushed; /* UCX may be reading it until its flush ends */
};

weft_rdma_region weft_rdma_register(void *base, size_t bytes)
{
    ucp_mem_h handle = weft_ucx_reaches_own_job() && bytes > 0
                           ? weft_ucx_worker_register(worker, base, bytes)
                           : NULL;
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

/* UCX gives a worker's atomics to one card, and only to one that has all six operations on both
 * sizes. Otherwise the target's processor does them, in messages. Only this report tells which. */
static bool card_has_atomics(void)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) {
        return false;
    }
    weft_ucx.ucp_worker_print_info(worker->worker, stream);
    char *line = fclose(stream) == 0 ? strstr(text, " atomics: ") : NULL;
    const bool found = line && weft_names_rdma_device(strsep(&line, "\n"));
    free(text);
    return found;
}

/* A key names the cards that the memory is registered with, which are the same for all of it. */
size_t weft_rdma_rkey_bytes(void)
{
    static char trial[WEFT_CACHE_LINE];
    if (!worker->rkey_bytes) {
        const weft_rdma_region region = weft_rdma_register(trial, sizeof trial);
        worker->rkey_bytes = region.rkey_bytes;
        worker->card_has_atomics = region.handle && worker->on_rdma && card_has_atomics();
        weft_rdma_deregister(&region);
    }
    return worker->rkey_bytes;
}

weft_rdma_ability weft_rdma_offload(void)
{
    if (weft_rdma_rkey_bytes() == 0) {
        return WEFT_RDMA_NOTHING;
    }
    switch (weft_settings.rma_offload) {
    case WEFT_OFFLOAD_NONE:
        return WEFT_RDMA_NOTHING;
    case WEFT_OFFLOAD_PUTS:
        return WEFT_RDMA_PUTS;
    case WEFT_OFFLOAD_ATOMICS:
        return WEFT_RDMA_ATOMICS;
    default:
        return worker->card_has_atomics ? WEFT_RDMA_ATOMICS
               : worker->on_rdma        ? WEFT_RDMA_PUTS
                                        : WEFT_RDMA_NOTHING;
    }
}

size_t weft_rdma_own_address(const void **address)
{
    *address = worker->address;
    return worker->address_bytes;
}

static weft_rkey *unpack_on(ucp_ep_h endpoint, weft_process owner, const void *packed)
{
    weft_rkey *rkey = endpoint ? calloc(1, sizeof *rkey) : NULL;
    if (!rkey || weft_ucx.ucp_ep_rkey_unpack(endpoint, packed, &rkey->key) != UCS_OK) {
        free(rkey);
        return NULL;
    }
    rkey->peer = owner;
    rkey->endpoint = endpoint;
    return rkey;
}

weft_rkey *weft_rkey_unpack(weft_process owner, const void *packed)
{
    if (owner.job != WEFT_OWN_JOB || !worker->may_register) {
        return NULL;
    }
    return unpack_on(weft_ucx_connect_now(owner.rank), owner, packed);
}

weft_rkey *weft_rkey_unpack_for_atomics(weft_process owner, const void *address, const void *packed)
{
    if (weft_transport_is_network(owner) && !weft_ucx_connect_now(owner.rank)) {
        return NULL;
    }
    ucp_ep_h *endpoint = &weft_ucx_peer_of(owner)->atomics_endpoint;
    if (!*endpoint) {
        weft_insist(weft_ucx_worker_connect_for_atomics(worker, owner.rank, address,
                                                        weft_ucx_on_broken, endpoint));
    }
    return unpack_on(*endpoint, owner, packed);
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
    ucp_ep_h endpoint = rkey->endpoint;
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
    weft_ucx_started(op, weft_ucx.ucp_ep_flush_nbx(rkey->endpoint, &how));
}

void weft_rdma_atomic(weft_rkey *rkey, weft_rdma_operation what, uintptr_t remote,
                      const void *operand, void *found, size_t bytes, void *owner)
{
    static const ucp_atomic_op_t operations[] = {
        [WEFT_RDMA_ADD] = UCP_ATOMIC_OP_ADD,   [WEFT_RDMA_AND] = UCP_ATOMIC_OP_AND,
        [WEFT_RDMA_OR] = UCP_ATOMIC_OP_OR,     [WEFT_RDMA_XOR] = UCP_ATOMIC_OP_XOR,
        [WEFT_RDMA_SWAP] = UCP_ATOMIC_OP_SWAP, [WEFT_RDMA_COMPARE_AND_SWAP] = UCP_ATOMIC_OP_CSWAP,
    };
    weft_ucx_op *op = weft_ucx_begin(rkey->peer, false, 0, owner);
    ucp_request_param_t how = weft_ucx_parameters(op);
    how.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    how.datatype = ucp_dt_make_contig(bytes);
    how.reply_buffer = found;
    weft_ucx_started(op, weft_ucx.ucp_atomic_op_nbx(rkey->endpoint, operations[what], operand, 1,
                                                    remote, rkey->key, &how));
}
