#include "transport/ucx/probe.h"

#include <string.h>

static int pack_key(const weft_ucx_worker *worker, weft_probe_target *target)
{
    void *key;
    size_t bytes;
    WEFT_TRY(weft_ucx_worker_check(
        weft_ucx.ucp_rkey_pack(worker->context, worker->probed, &key, &bytes)));
    const bool fits = bytes <= sizeof target->key;
    memcpy(target->key, key, fits ? bytes : 0);
    weft_ucx.ucp_rkey_buffer_release(key);
    return weft_ucx_worker_check(fits ? UCS_OK : UCS_ERR_EXCEEDS_LIMIT);
}

static void *word_of(const weft_ucx_worker *worker)
{
    ucp_mem_attr_t memory = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    weft_ucx.ucp_mem_query(worker->probed, &memory);
    return memory.address;
}

int weft_probe_allow(weft_ucx_worker *worker, weft_probe_target *target)
{
    *target = (weft_probe_target){0};
    if (!worker->on_rdma) {
        return MPI_SUCCESS;
    }
    const ucp_mem_map_params_t word = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
        .length = sizeof(uint64_t),
        .flags = UCP_MEM_MAP_ALLOCATE,
    };
    if (!worker->probed) {
        WEFT_TRY(
            weft_ucx_worker_check(weft_ucx.ucp_mem_map(worker->context, &word, &worker->probed)));
    }
    target->address = (uintptr_t)word_of(worker);
    return pack_key(worker, target);
}

static void on_answer(void *request, ucs_status_t status, void *key)
{
    (void)status;
    weft_ucx.ucp_rkey_destroy(key);
    weft_ucx.ucp_request_free(request);
}

void weft_probe(const weft_ucx_worker *worker, ucp_ep_h endpoint, const weft_probe_target *target)
{
    ucp_rkey_h key;
    if (!worker->probed || !target->address ||
        weft_ucx.ucp_ep_rkey_unpack(endpoint, target->key, &key) != UCS_OK) {
        return;
    }
    const ucp_request_param_t parameters = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_answer,
        .user_data = key,
    };
    if (!UCS_PTR_IS_PTR(weft_ucx.ucp_get_nbx(endpoint, word_of(worker), sizeof(uint64_t),
                                             target->address, key, &parameters))) {
        weft_ucx.ucp_rkey_destroy(key);
    }
}
