#include "transport/ucx/device.h"
#include "transport/ucx/endpoint.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "base/rank_table.h"
#include "base/settings.h"
#include "buffer/pipeline.h"
#include "buffer/scratch.h"
#include "runtime/runtime.h"
#include "transport/ucx/errors.h"
#include "transport/ucx/library.h"
#include "transport/ucx/pinning.h"
#include "transport/ucx/ucx.h"

#include <stdlib.h>

enum {
    LONGEST_ADDRESS = 16 * 1024,
    LONGEST_LANDING = 32 * 1024 * 1024, /* Longer data comes in chunks, which are no longer. */
    IDLE_POLL_INTERVAL = 2 * WEFT_MICROSECOND,
    LONGEST_SLEEP = 250 * WEFT_MILLISECOND, /* A fault in the device's context ends no sleep. */
};

typedef struct {
    weft_descriptor head;
    char address[LONGEST_ADDRESS]; /* only as long as it is */
} cuda_descriptor;

/* What the receiver asks for. */
typedef struct {
    uintptr_t data;
    size_t bytes;
    ucp_tag_t tag;
} get_request;

/* A get of this process's, or the send that serves another's. */
typedef struct {
    weft_link link;
    get_request wanted;
    ucp_ep_h receiver; /* set until the data has been handed to UCX */
    void *request;     /* UCX's */
    weft_buffer into;
    weft_buffer landing; /* `into`, or else scratch to unpack from */
    weft_scratch *scratch;
    weft_done *done;
    void *owner;
} transfer;

static struct {
    bool tried;
    weft_device *served; /* NULL unless the worker is open */
    weft_ucx_worker worker;
    weft_rank_table endpoints;
    weft_list transfers;
    ucp_tag_t last_tag;
    int64_t next_poll;
} self;

static const ucp_request_param_t in_cuda_memory = {
    .op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE,
    .memory_type = UCS_MEMORY_TYPE_CUDA,
};

static ucs_status_t on_request(void *unused, const void *header, size_t header_length, void *data,
                               size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    (void)data;
    (void)length;
    transfer *reply = weft_insist_on_memory(sizeof *reply);
    *reply = (transfer){.receiver = attributes->reply_ep};
    memcpy(&reply->wanted, header, weft_min(header_length, sizeof reply->wanted));
    weft_list_append(&self.transfers, &reply->link);
    return UCS_OK;
}

static bool open_worker(void)
{
    self.worker.for_cuda = true;
    if (weft_ucx_worker_open(&self.worker, weft_here.size, on_request) != MPI_SUCCESS) {
        return false;
    }
    if (self.worker.address_bytes > LONGEST_ADDRESS) {
        weft_ucx_worker_close(&self.worker);
        return false;
    }
    weft_rank_table_start(&self.endpoints, sizeof(ucp_ep_h));
    return true;
}

bool weft_ucx_device_open(weft_device *device)
{
    if (!self.tried) {
        self.tried = true;
        const bool wanted = weft_settings.gpu_path == WEFT_GPU_PATH_DIRECT || weft_has_rdma();
        if (wanted && weft_device_enter(device) == MPI_SUCCESS) {
            self.served = open_worker() ? device : NULL;
            weft_device_leave();
        }
    }
    return weft_same_device(self.served, device);
}

/* After a reset, UCX would call the driver with handles that are gone, so it is left as it is. */
void weft_ucx_device_close(void)
{
    if (self.served && weft_device_enter(self.served) == MPI_SUCCESS) {
        WEFT_FOR_EACH_RANK(entry, &self.endpoints) {
            const ucp_ep_h *endpoint = (ucp_ep_h *)entry->record;
            if (*endpoint) {
                weft_ucx_worker_disconnect(&self.worker, *endpoint);
            }
        }
        weft_ucx_worker_close(&self.worker);
        weft_device_leave();
    }
    weft_rank_table_stop(&self.endpoints);
    self.served = NULL;
    self.tried = false;
}

bool weft_ucx_describe_device(weft_process to, const weft_header *header,
                              weft_descriptor descriptor, void *owner)
{
    cuda_descriptor ours;
    ours.head = descriptor;
    memcpy(ours.address, self.worker.address, self.worker.address_bytes);
    return weft_ucx_send_copy(
        to, header, &ours, offsetof(cuda_descriptor, address) + self.worker.address_bytes, owner);
}

/* What was asked of UCX is checked at the next poll. */
static void ask(int from, ucp_ep_h endpoint, transfer *get)
{
    const ucp_request_param_t with_reply = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
        .flags = UCP_AM_SEND_FLAG_REPLY | UCP_AM_SEND_FLAG_EAGER,
    };
    get_request *wanted = &get->wanted;
    get->request =
        weft_ucx.ucp_tag_recv_nbx(self.worker.worker, weft_dense_address(&get->landing, 0),
                                  wanted->bytes, wanted->tag, UINT64_MAX, &in_cuda_memory);
    ucs_status_ptr_t asking = weft_ucx.ucp_am_send_nbx(endpoint, WEFT_MESSAGE_ID, wanted,
                                                       sizeof *wanted, NULL, 0, &with_reply);
    if (UCS_PTR_IS_ERR(asking)) {
        weft_ucx_report(from, UCS_PTR_STATUS(asking));
    } else if (asking) {
        weft_ucx.ucp_request_free(asking);
    }
    weft_list_append(&self.transfers, &get->link);
}

/* A network card writes only to dense memory that can be exported. */
static bool find_landing(transfer *get)
{
    const weft_buffer *into = &get->into;
    if (into->type->dense && !weft_is_unordered(into->device) &&
        weft_find_exportable(weft_dense_address(into, 0), into->bytes,
                             &(weft_allocation_name){0})) {
        get->landing = *into;
        return true;
    }
    get->landing = weft_bytes(NULL, into->bytes);
    return into->bytes <= LONGEST_LANDING &&
           !weft_scratch_from_pool(&get->scratch, self.served, WEFT_POOL_DEVICE, &get->landing);
}

bool weft_ucx_get_device(int from, const void *descriptor, const weft_buffer *into, weft_done *done,
                         void *owner)
{
    transfer *get = malloc(sizeof *get);
    if (!get || weft_device_enter(self.served) != MPI_SUCCESS) {
        free(get);
        return false;
    }
    *get = (transfer){
        .wanted = {.bytes = into->bytes, .tag = ++self.last_tag},
        .into = *into,
        .done = done,
        .owner = owner,
    };
    memcpy(&get->wanted.data, (const char *)descriptor + offsetof(weft_descriptor, address),
           sizeof get->wanted.data);
    const void *address = (const char *)descriptor + offsetof(cuda_descriptor, address);
    ucp_ep_h *endpoint = weft_rank_table_get(&self.endpoints, from);
    const bool possible = endpoint &&
                          (*endpoint || !weft_ucx_worker_connect(&self.worker, from, address,
                                                                 weft_ucx_on_broken, endpoint)) &&
                          find_landing(get);
    if (possible) {
        ask(from, *endpoint, get);
    } else {
        free(get);
    }
    weft_device_leave();
    return possible;
}

static ucs_status_t advance(transfer *under_way)
{
    const get_request *wanted = &under_way->wanted;
    if (under_way->receiver) {
        under_way->request = weft_ucx.ucp_tag_send_nbx(under_way->receiver, (void *)wanted->data,
                                                       wanted->bytes, wanted->tag, &in_cuda_memory);
        under_way->receiver = NULL;
    }
    if (!UCS_PTR_IS_PTR(under_way->request)) {
        return UCS_PTR_STATUS(under_way->request);
    }
    const ucs_status_t status = weft_ucx.ucp_request_check_status(under_way->request);
    if (status != UCS_INPROGRESS) {
        weft_ucx.ucp_request_free(under_way->request);
    }
    return status;
}

static int failure_of(ucs_status_t status)
{
    return weft_fail(MPI_ERR_OTHER,
                     "UCX could not move device data between hosts: %s. Set WEFT_GPU_PATH=staged "
                     "to send it through the host's memory.",
                     weft_ucx.ucs_status_string(status));
}

static void end_get(void *owner, int error)
{
    transfer *get = owner;
    weft_scratch_free(get->scratch);
    get->done(get->owner, error);
    free(get);
}

static void finish(transfer *over, int error)
{
    weft_list_remove(&self.transfers, &over->link);
    if (!over->done) {
        weft_insist(error);
        free(over);
    } else if (error) {
        end_get(over, error);
    } else {
        weft_pipeline_copy(&over->into, &over->landing, end_get, over);
    }
}

/* To enter the device would slow every poll, so an idle worker is looked at only now and then. */
static bool is_due(void)
{
    const int64_t now = weft_now();
    const bool due = self.transfers.first || now >= self.next_poll;
    self.next_poll = due ? now + IDLE_POLL_INTERVAL : self.next_poll;
    return due;
}

bool weft_ucx_device_poll(void)
{
    if (!self.served || !is_due()) {
        return false;
    }
    const int lost = weft_device_enter(self.served);
    bool moved = !lost && weft_ucx.ucp_worker_progress(self.worker.worker) > 0;
    for (weft_link *link = self.transfers.first, *next; link; link = next) {
        next = link->next;
        transfer *under_way = weft_container_of(link, transfer, link);
        const ucs_status_t status = lost ? UCS_OK : advance(under_way);
        if (status != UCS_INPROGRESS) {
            finish(under_way, status == UCS_OK ? lost : failure_of(status));
            moved = true;
        }
    }
    if (lost) {
        self.served = NULL;
    } else {
        weft_device_leave();
    }
    return moved;
}

/* The last poll may have been skipped. UCX then refuses to arm, if it had anything to find. */
void weft_ucx_device_arm(weft_wait_set *set)
{
    if (self.served && weft_device_enter(self.served) == MPI_SUCCESS) {
        weft_ucx_worker_arm(&self.worker, set);
        weft_device_leave();
        self.next_poll = 0;
    }
    if (self.transfers.first) {
        weft_wait_set_limit(set, LONGEST_SLEEP);
    }
}

bool weft_ucx_device_busy(void)
{
    return self.transfers.first;
}
