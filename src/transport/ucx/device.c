#include "transport/ucx/device.h"
#include "transport/ucx/farewell.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"
#include "base/settings.h"
#include "buffer/scratch.h"
#include "runtime/runtime.h"
#include "transport/ucx/errors.h"
#include "transport/ucx/library.h"
#include "transport/ucx/pinning.h"
#include "transport/ucx/ucx.h"

#include <stdlib.h>

enum {
    LONGEST_ADDRESS = 16 * 1024,
    IDLE_POLL_INTERVAL = 2 * WEFT_MICROSECOND,
};

typedef struct {
    uintptr_t data;
    char address[LONGEST_ADDRESS]; /* only as long as it is */
} device_offer;

/* What the receiver asks for. */
typedef struct {
    uintptr_t data;
    size_t bytes;
    ucp_tag_t tag;
} order;

/* An order that this process has placed, or is filling. */
typedef struct {
    weft_link link;
    order order;
    ucp_ep_h customer; /* set until the data has been handed to UCX */
    void *request;     /* UCX's */
    weft_buffer into;
    weft_buffer landing; /* `into`, or else scratch to unpack from */
    weft_scratch *scratch;
    weft_done *done;
    void *owner;
} transfer;

static bool tried;
static weft_device *served; /* NULL unless the port is open */
static weft_ucx_worker port;
static ucp_ep_h *endpoints;
static weft_list transfers;
static ucp_tag_t orders_placed;

static const ucp_request_param_t in_cuda_memory = {
    .op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE,
    .memory_type = UCS_MEMORY_TYPE_CUDA,
};

static ucs_status_t on_order(void *unused, const void *header, size_t header_length, void *data,
                             size_t length, const ucp_am_recv_param_t *attributes)
{
    (void)unused;
    (void)data;
    (void)length;
    transfer *sale = calloc(1, sizeof *sale);
    if (!sale) {
        weft_runtime_die(weft_fail_memory(sizeof *sale)); /* There is no call to give it to. */
    }
    memcpy(&sale->order, header, weft_min(header_length, sizeof sale->order));
    sale->customer = attributes->reply_ep;
    weft_list_append(&transfers, &sale->link);
    return UCS_OK;
}

static bool open_port(void)
{
    if (weft_ucx_worker_open_for_cuda(&port, on_order) != MPI_SUCCESS) {
        return false;
    }
    if (port.address_bytes <= LONGEST_ADDRESS) {
        endpoints = calloc(weft_here.size, sizeof(ucp_ep_h));
    }
    if (!endpoints) {
        weft_ucx_worker_close(&port);
    }
    return endpoints != NULL;
}

bool weft_ucx_device_open(weft_device *device)
{
    if (!tried) {
        tried = true;
        const bool wanted = weft_settings.gpu_path == WEFT_GPU_PATH_DIRECT || weft_has_rdma();
        if (wanted && weft_device_enter(device) == MPI_SUCCESS) {
            served = open_port() ? device : NULL;
            weft_device_leave();
        }
    }
    return served == device;
}

/* After a reset, UCX would call the driver with handles that are gone, so it is left as it is. */
void weft_ucx_device_close(void)
{
    if (served && weft_device_enter(served) == MPI_SUCCESS) {
        for (int rank = 0; rank < weft_here.size; rank++) {
            if (endpoints[rank]) {
                weft_ucx_worker_disconnect(&port, endpoints[rank]);
            }
        }
        weft_ucx_worker_close(&port);
        weft_device_leave();
    }
    free(endpoints);
    endpoints = NULL;
    served = NULL;
    tried = false;
}

bool weft_ucx_offer_device(int to, const weft_header *header, const weft_buffer *data)
{
    device_offer offer;
    offer.data = (uintptr_t)weft_dense_address(data, 0);
    memcpy(offer.address, port.address, port.address_bytes);
    return weft_ucx_send_copy((weft_process){WEFT_OWN_JOB, to}, header, &offer,
                              offsetof(device_offer, address) + port.address_bytes);
}

/* What was asked of UCX is checked at the next poll. */
static void place(int from, transfer *purchase)
{
    const ucp_request_param_t with_reply = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
        .flags = UCP_AM_SEND_FLAG_REPLY | UCP_AM_SEND_FLAG_EAGER,
    };
    order *wanted = &purchase->order;
    purchase->request =
        weft_ucx.ucp_tag_recv_nbx(port.worker, weft_dense_address(&purchase->landing, 0),
                                  wanted->bytes, wanted->tag, UINT64_MAX, &in_cuda_memory);
    ucs_status_ptr_t asking = weft_ucx.ucp_am_send_nbx(endpoints[from], WEFT_MESSAGE_ID, wanted,
                                                       sizeof *wanted, NULL, 0, &with_reply);
    if (UCS_PTR_IS_ERR(asking)) {
        weft_ucx_report(from, UCS_PTR_STATUS(asking));
    } else if (asking) {
        weft_ucx.ucp_request_free(asking);
    }
    weft_list_append(&transfers, &purchase->link);
}

/* A network card writes only to dense memory that can be exported. */
static bool find_landing(transfer *purchase)
{
    const weft_buffer *into = &purchase->into;
    purchase->landing = *into;
    return (into->type->dense &&
            weft_device_can_export(weft_dense_address(into, 0), into->bytes)) ||
           weft_scratch_borrow(&purchase->scratch, served, false, into->bytes,
                               &purchase->landing) == MPI_SUCCESS;
}

bool weft_ucx_fetch_device(int from, const void *payload, const weft_buffer *into, weft_done *done,
                           void *owner)
{
    transfer *purchase = malloc(sizeof *purchase);
    if (!purchase || weft_device_enter(served) != MPI_SUCCESS) {
        free(purchase);
        return false;
    }
    *purchase = (transfer){
        .order = {.bytes = into->bytes, .tag = ++orders_placed},
        .into = *into,
        .done = done,
        .owner = owner,
    };
    memcpy(&purchase->order.data, payload, sizeof purchase->order.data);
    const void *address = (const char *)payload + offsetof(device_offer, address);
    const bool possible =
        (endpoints[from] || !weft_ucx_worker_connect_to(
                                &port, from, address, weft_farewell_on_broken, &endpoints[from])) &&
        find_landing(purchase);
    if (possible) {
        place(from, purchase);
    } else {
        free(purchase);
    }
    weft_device_leave();
    return possible;
}

static ucs_status_t advance(transfer *under_way)
{
    const order *wanted = &under_way->order;
    if (under_way->customer) {
        under_way->request = weft_ucx.ucp_tag_send_nbx(under_way->customer, (void *)wanted->data,
                                                       wanted->bytes, wanted->tag, &in_cuda_memory);
        under_way->customer = NULL;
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

static void finish(transfer *over, int error)
{
    weft_list_remove(&transfers, &over->link);
    if (over->done) {
        over->done(over->owner, error ? error : weft_buffer_copy(&over->into, &over->landing));
        weft_scratch_free(over->scratch);
    } else if (error) {
        weft_runtime_die(error); /* The receiver would wait for ever, and so would our send. */
    }
    free(over);
}

/* To enter the device would slow every poll, so an idle port is looked at only now and then. */
static bool is_due(void)
{
    static int64_t next;
    const int64_t now = weft_now();
    const bool due = transfers.first || now >= next;
    next = due ? now + IDLE_POLL_INTERVAL : next;
    return due;
}

bool weft_ucx_device_poll(void)
{
    if (!served || !is_due()) {
        return false;
    }
    const int lost = weft_device_enter(served);
    bool moved = !lost && weft_ucx.ucp_worker_progress(port.worker) > 0;
    for (weft_link *link = transfers.first, *next; link; link = next) {
        next = link->next;
        transfer *under_way = weft_container_of(link, transfer, link);
        const ucs_status_t status = lost ? UCS_OK : advance(under_way);
        if (status != UCS_INPROGRESS) {
            finish(under_way, status == UCS_OK ? lost : failure_of(status));
            moved = true;
        }
    }
    if (lost) {
        served = NULL;
    } else {
        weft_device_leave();
    }
    return moved;
}

bool weft_ucx_device_busy(void)
{
    return transfers.first;
}
