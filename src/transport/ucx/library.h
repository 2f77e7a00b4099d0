/* UCX, loaded only when a job needs it. One build works with every UCX from 1.13 on. */
#pragma once

#include "base/wait_set.h"

#include <limits.h>
#include <ucp/api/ucp.h>
#include <ucs/config/global_opts.h>
#include <ucs/debug/debug.h>
#include <ucs/debug/log_def.h>

#define WEFT_UCX_LIBRARY "libucp.so.0"

/* Those of libucs, which the rest of UCX rests on. */
#define WEFT_UCS_FUNCTIONS(X)    \
    X(ucs_debug_disable_signal)  \
    X(ucs_global_opts_set_value) \
    X(ucs_log_cleanup)           \
    X(ucs_log_init)              \
    X(ucs_log_pop_handler)       \
    X(ucs_log_push_handler)      \
    X(ucs_status_string)

#define WEFT_UCP_FUNCTIONS(X)     \
    X(ucp_am_data_release)        \
    X(ucp_am_recv_data_nbx)       \
    X(ucp_am_send_nbx)            \
    X(ucp_atomic_op_nbx)          \
    X(ucp_cleanup)                \
    X(ucp_config_modify)          \
    X(ucp_config_read)            \
    X(ucp_config_release)         \
    X(ucp_context_print_info)     \
    X(ucp_context_query)          \
    X(ucp_dt_create_generic)      \
    X(ucp_dt_destroy)             \
    X(ucp_ep_close_nbx)           \
    X(ucp_ep_create)              \
    X(ucp_ep_flush_nbx)           \
    X(ucp_ep_rkey_unpack)         \
    X(ucp_get_nbx)                \
    X(ucp_init_version)           \
    X(ucp_mem_map)                \
    X(ucp_mem_query)              \
    X(ucp_mem_unmap)              \
    X(ucp_put_nbx)                \
    X(ucp_request_check_status)   \
    X(ucp_request_free)           \
    X(ucp_rkey_buffer_release)    \
    X(ucp_rkey_destroy)           \
    X(ucp_rkey_pack)              \
    X(ucp_tag_recv_nbx)           \
    X(ucp_tag_send_nbx)           \
    X(ucp_worker_arm)             \
    X(ucp_worker_create)          \
    X(ucp_worker_destroy)         \
    X(ucp_worker_get_address)     \
    X(ucp_worker_get_efd)         \
    X(ucp_worker_print_info)      \
    X(ucp_worker_progress)        \
    X(ucp_worker_release_address) \
    X(ucp_worker_set_am_recv_handler)

#define WEFT_UCX_POINTER(name) __typeof__(name) *(name);
typedef struct {
    WEFT_UCS_FUNCTIONS(WEFT_UCX_POINTER)
    WEFT_UCP_FUNCTIONS(WEFT_UCX_POINTER)
} weft_ucx_functions;

extern weft_ucx_functions weft_ucx;

/* The folder that UCX has been loaded from. */
void weft_ucx_folder(char folder[PATH_MAX]);

/* A worker with a context of its own, for one thread at a time, which takes one kind of active
 * message. */
typedef struct {
    const char *key;
    bool on_loopback;
    bool for_cuda;
    bool between_hosts; /* for hosts.h, whose few short messages need few buffers */
    bool on_rdma;
    bool may_register; /* the program's memory */
    bool listening;    /* to UCX's log */
    ucp_mem_h probed;  /* probe.c's */
    size_t rkey_bytes; /* rdma.c's: 0 until it has tried a registration */
    bool card_has_atomics;
    ucp_context_h context;
    ucp_worker_h worker;
    int events; /* the descriptor that an armed worker makes readable */
    ucp_address_t *address;
    size_t address_bytes;
} weft_ucx_worker;

enum {
    WEFT_MESSAGE_ID = 0
};

/* Opens a worker whose first four members are set, and loads UCX if need be. A worker with a `key`
 * publishes its address under that. One that is `on_loopback` uses TCP there and nothing else. One
 * `for_cuda` takes tagged messages in CUDA memory too; it needs another to be open, and a CUDA
 * context current. UCX chooses its transports by the number of `peers`. */
int weft_ucx_worker_open(weft_ucx_worker *self, int peers, ucp_am_recv_callback_t on_message);
void weft_ucx_worker_close(weft_ucx_worker *self);

/* Has the next event of a worker, if it is open, end a sleep on `set`. Its last poll must have
 * found nothing. */
void weft_ucx_worker_arm(const weft_ucx_worker *self, weft_wait_set *set);

/* The error, if any, for a status that UCX gave while a worker was being set up. */
int weft_ucx_worker_check(ucs_status_t status);

/* Registers host memory, or returns NULL. RDMA refuses memory that is read-only, some mapped files,
 * and whatever exceeds `ulimit -l`. UCX crashes if it meets those when it registers by itself. */
ucp_mem_h weft_ucx_worker_register(const weft_ucx_worker *self, const void *base, size_t bytes);

/* Begins to connect to a rank's worker: the one at `address`, or if that is NULL, the one of the
 * same key. If the connection fails later, `on_broken` is called with the rank as its pointer. */
int weft_ucx_worker_connect(weft_ucx_worker *self, int rank, const void *address,
                            ucp_err_handler_cb_t on_broken, ucp_ep_h *endpoint);

/* As weft_ucx_worker_connect, but without UCX's mode for failed peers, in which its newer protocols
 * have no atomics. Only closing the worker ends such a connection.
 *
 * UCX pairs two workers' connections by their order, and a pair must have one mode. So if two ranks
 * may ever have the other kind too, each must make that first. */
int weft_ucx_worker_connect_for_atomics(weft_ucx_worker *self, int rank, const void *address,
                                        ucp_err_handler_cb_t on_broken, ucp_ep_h *endpoint);

/* Begins to connect to the worker at `address`, in any process. */
ucs_status_t weft_ucx_worker_dial(weft_ucx_worker *self, const void *address,
                                  ucp_err_handler_t on_broken, ucp_ep_h *endpoint);

/* With no `self`, it does not wait, and later polls finish the work. */
void weft_ucx_worker_disconnect(weft_ucx_worker *self, ucp_ep_h endpoint);

/* The error for a rank to which no connection could be made. */
int weft_ucx_worker_unreachable(int rank, ucs_status_t status);
