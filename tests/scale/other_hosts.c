#include "scale/other_hosts.h"

#include "runtime/protocol.h"
#include "scale/stand_ins.h"
#include "transport/ucx/hosts.h"

#include <sys/stat.h>

static int job_size;

/* UCX. An endpoint is its peer's rank, which is never 0, and is negated for a link. */

static ucp_worker_h links_worker;

static ucs_status_t set_handler(ucp_worker_h worker, const ucp_am_handler_param_t *handler)
{
    links_worker = worker;
    links_open(handler->cb);
    return UCS_OK;
}

static ucs_status_t connect_to(ucp_worker_h worker, const ucp_ep_params_t *parameters,
                               ucp_ep_h *endpoint)
{
    void *peer = parameters->err_handler.arg;
    if (worker == links_worker) {
        *endpoint = (ucp_ep_h)(intptr_t) - ((const weft_host_link *)peer)->rank;
    } else {
        *endpoint = peer;
        network_traffic.connections++;
    }
    return UCS_OK;
}

static ucs_status_ptr_t disconnect(ucp_ep_h endpoint, const ucp_request_param_t *parameters)
{
    (void)endpoint;
    (void)parameters;
    return NULL;
}

static ucs_status_ptr_t send_to(ucp_ep_h endpoint, unsigned id, const void *header,
                                size_t header_bytes, const void *data, size_t count,
                                const ucp_request_param_t *parameters)
{
    (void)id;
    (void)header_bytes;
    (void)data;
    (void)count;
    (void)parameters;
    const int rank = (int)(intptr_t)endpoint;
    (rank < 0 ? link_take : rank_take)(abs(rank), header);
    return NULL;
}

static unsigned progress(ucp_worker_h worker)
{
    return worker == links_worker ? links_answer() : ranks_answer();
}

/* An answer is given as the worker is armed, since no event will announce it. */
static ucs_status_t arm(ucp_worker_h worker)
{
    return worker == links_worker && links_answer() > 0 ? UCS_ERR_BUSY : UCS_OK;
}

/* The launcher */

/* The first thing that a rank publishes is its worker's address. So UCX has been loaded by then,
 * and the next worker to be opened is that of the links. */
static int publish(const char *key, const void *value, size_t length)
{
    if (weft_ucx.ucp_ep_create != connect_to) {
        weft_ucx.ucp_worker_set_am_recv_handler = set_handler;
        weft_ucx.ucp_ep_create = connect_to;
        weft_ucx.ucp_ep_close_nbx = disconnect;
        weft_ucx.ucp_am_send_nbx = send_to;
        weft_ucx.ucp_worker_progress = progress;
        weft_ucx.ucp_worker_arm = arm;
    }
    return weft_pmix.publish(key, value, length);
}

static int start(int *starts)
{
    WEFT_TRY(weft_pmix.start(starts));
    weft_here.size = job_size;
    return MPI_SUCCESS;
}

/* Any address will do, since no connection is made to it. */
static int look_up(int rank, const char *key, void **value, size_t *length)
{
    (void)rank;
    (void)key;
    *value = calloc(1, *length = 1);
    return MPI_SUCCESS;
}

static char answered;

static int probe(int rank, const char *key, void (*wake)(void), weft_runtime_call **call)
{
    (void)rank;
    (void)key;
    (void)wake;
    *call = (weft_runtime_call *)&answered;
    return MPI_SUCCESS;
}

static bool call_is_over(const void *call)
{
    return call == &answered || weft_pmix.call_is_over(call);
}

static int call_end(weft_runtime_call *call, int wait_error, bool *found)
{
    if (call != (void *)&answered) {
        return weft_pmix.call_end(call, wait_error, found);
    }
    *found = true;
    return wait_error;
}

void pretend_job_of(int ranks)
{
    static weft_protocol launcher;
    launcher = weft_pmix;
    launcher.start = start;
    launcher.lookup = look_up;
    launcher.probe = probe;
    launcher.call_is_over = call_is_over;
    launcher.call_end = call_end;
    launcher.publish = publish;
    weft_launcher_protocol = &launcher;
    job_size = ranks;
}

size_t bytes_shared_on_host(void)
{
    struct stat file;
    return fstat(weft_host.file, &file) == 0 ? 512 * (size_t)file.st_blocks : 0;
}
