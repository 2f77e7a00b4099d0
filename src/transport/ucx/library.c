#include "transport/ucx/library.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/threads.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/liveness/health.h"
#include "transport/ucx/errors.h"
#include "transport/ucx/hooks.h"
#include "transport/ucx/pinning.h"
#include "transport/ucx/settings.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    DESCRIPTORS_TO_START = 12
};

weft_ucx_functions weft_ucx;

#define FIND(name) found = found && (weft_ucx.name = dlsym(library, #name));

/* It comes before libucp, so that it has the program's signals for as short a time as can be. If
 * the program has loaded it already, it is left as the program has it. */
static bool load_ucs(bool pins, bool starting)
{
    static const char name[] = "libucs.so.0";
    static weft_signal_handling before;
    weft_ucx_save_signals(&before);
    void *theirs = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    if (!theirs && pins) { /* Otherwise libucs might take the one on the program's RPATH. */
        dlopen("libucm.so.0", RTLD_LAZY);
    }
    void *library =
        theirs || pins ? dlopen(name, RTLD_NOW) : weft_ucs_open_without_hooks(name, starting);
    bool found = library != NULL;
    WEFT_UCS_FUNCTIONS(FIND)
    if (found && !theirs) {
        weft_ucx_tame(&before);
    }
    return found;
}

void weft_ucx_folder(char folder[PATH_MAX])
{
    Dl_info ucs;
    dladdr(weft_ucx.ucs_status_string, &ucs);
    snprintf(folder, PATH_MAX, "%.*s", (int)(strrchr(ucs.dli_fname, '/') - ucs.dli_fname),
             ucs.dli_fname);
}

/* UCX's libraries must be of one release. Left to itself, the loader may find some through the
 * program's RPATH, as in a conda environment, and the others in the system's folders. */
static void *open_beside_ucs(const char *name, int flags)
{
    char path[PATH_MAX];
    weft_ucx_folder(path);
    snprintf(path + strlen(path), sizeof path - strlen(path), "/%s", name);
    return dlopen(path, flags);
}

static bool load_ucp(void)
{
    void *library = open_beside_ucs("libuct.so.0", RTLD_NOW)
                        ? open_beside_ucs(WEFT_UCX_LIBRARY, RTLD_NOW)
                        : NULL;
    bool found = library != NULL;
    WEFT_UCP_FUNCTIONS(FIND)
    return found;
}

/* Only once, since the heartbeat's thread may be using the functions by the second worker. */
static int load(bool pins, bool starting)
{
    static bool complete;
    complete = complete || (load_ucs(pins, starting) && load_ucp());
    if (!complete) {
        return weft_fail(MPI_ERR_OTHER,
                         "this job needs UCX, which cannot be loaded: %s. Install UCX 1.13 or "
                         "later on every host (Debian's libucx0, or conda-forge's ucx), or add its "
                         "lib folder to LD_LIBRARY_PATH.",
                         dlerror());
    }
    return MPI_SUCCESS;
}

int weft_ucx_worker_check(ucs_status_t status)
{
    if (status == UCS_OK) {
        return MPI_SUCCESS;
    }
    if (weft_ucx_failed_to_pin()) {
        return weft_pinning_failure();
    }
    return weft_fail(MPI_ERR_OTHER,
                     "UCX cannot start: %s. Check the UCX_ settings: UCX_NET_DEVICES and UCX_TLS "
                     "must allow a device that `ucx_info -d` lists on this host.",
                     weft_ucx.ucs_status_string(status));
}

/* UCX aborts if it runs out of them as it starts. */
static int check_descriptors(void)
{
    int taken[DESCRIPTORS_TO_START];
    int count = 0;
    while (count < DESCRIPTORS_TO_START && (taken[count] = eventfd(0, EFD_CLOEXEC)) >= 0) {
        count++;
    }
    for (int i = 0; i < count; i++) {
        close(taken[i]);
    }
    if (count < DESCRIPTORS_TO_START) {
        return weft_fail(MPI_ERR_OTHER,
                         "UCX needs %d more open files to start, and more for each peer, "
                         "but this process may open only %d more. Raise ulimit -n.",
                         DESCRIPTORS_TO_START, count);
    }
    return MPI_SUCCESS;
}

static bool uses_rdma(ucp_context_h context)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) {
        return true;
    }
    weft_ucx.ucp_context_print_info(context, stream);
    const bool found = fclose(stream) != 0 || weft_names_rdma_device(text);
    free(text);
    return found;
}

static uint64_t features_for_windows(void)
{
    const bool atomics = weft_settings.rma_offload == WEFT_OFFLOAD_ATOMICS ||
                         (weft_settings.rma_offload == WEFT_OFFLOAD_AUTO && weft_has_rdma());
    return UCP_FEATURE_RMA | (atomics ? UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 : 0);
}

static int start(weft_ucx_worker *self, int peers)
{
    WEFT_TRY(check_descriptors());
    const bool may_use_rdma = !self->on_loopback && weft_has_rdma();
    const bool pins = may_use_rdma || self->for_cuda;
    WEFT_TRY(load(pins, self->key != NULL)); /* Only MPI's start opens a worker with a key. */
    weft_ucx_listen();
    self->listening = true;
    if (may_use_rdma) {
        weft_pinning_raise_limit();
    }
    ucp_config_t *config;
    WEFT_TRY(weft_ucx_worker_check(weft_ucx.ucp_config_read(NULL, NULL, &config)));
    weft_ucx_configure(config, pins);
    if (self->between_hosts) {
        weft_ucx_configure_for_hosts(config);
    }
    if (self->on_loopback) {
        weft_ucx.ucp_config_modify(config, "TLS", "tcp");
        weft_ucx.ucp_config_modify(config, "NET_DEVICES", "lo");
    }
    const ucp_params_t wanted = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP | (self->for_cuda ? UCP_FEATURE_TAG : 0) |
                    (self->for_cuda || self->on_loopback ? 0 : features_for_windows()),
        .estimated_num_eps = peers,
    };
    const ucs_status_t status =
        weft_ucx.ucp_init_version(UCP_API_MAJOR, 13, &wanted, config, &self->context);
    weft_ucx.ucp_config_release(config);
    WEFT_TRY(weft_ucx_worker_check(status));
    self->on_rdma = may_use_rdma && uses_rdma(self->context);
    self->may_register = !self->on_rdma || weft_pinning_has_room();

    const ucp_worker_params_t mode = {
        .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
        .thread_mode = UCS_THREAD_MODE_SERIALIZED,
    };
    weft_ucx_making_worker(true);
    const ucs_status_t made = weft_ucx.ucp_worker_create(self->context, &mode, &self->worker);
    weft_ucx_making_worker(false);
    return weft_ucx_worker_check(made);
}

/* UCX looks for modules only once, and was told to leave these out. They lie in a folder beside it,
 * and join it as they are loaded. */
static int load_module(const char *name)
{
    char file[NAME_MAX];
    snprintf(file, sizeof file, "ucx/%s.so.0", name);
    if (!open_beside_ucs(file, RTLD_LAZY | RTLD_NODELETE)) {
        return weft_fail(MPI_ERR_OTHER, "UCX has no CUDA support: %s.", dlerror());
    }
    return MPI_SUCCESS;
}

static int check_for_cuda(const weft_ucx_worker *self)
{
    ucp_context_attr_t abilities = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    WEFT_TRY(weft_ucx_worker_check(weft_ucx.ucp_context_query(self->context, &abilities)));
    return weft_ucx_worker_check(
        abilities.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA) ? UCS_OK : UCS_ERR_UNSUPPORTED);
}

static int open_worker(weft_ucx_worker *self, int peers, ucp_am_recv_callback_t on_message)
{
    WEFT_TRY(self->for_cuda ? load_module("libucm_cuda") : MPI_SUCCESS);
    WEFT_TRY(self->for_cuda ? load_module("libuct_cuda") : MPI_SUCCESS);
    const weft_thread_traits traits = weft_helpers_begin();
    const int error = start(self, peers);
    weft_helpers_end(&traits);
    WEFT_TRY(error);
    WEFT_TRY(weft_ucx_worker_check(weft_ucx.ucp_worker_get_efd(self->worker, &self->events)));
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB,
        .id = WEFT_MESSAGE_ID,
        .cb = on_message,
    };
    WEFT_TRY(
        weft_ucx_worker_check(weft_ucx.ucp_worker_set_am_recv_handler(self->worker, &handler)));
    WEFT_TRY(weft_ucx_worker_check(
        weft_ucx.ucp_worker_get_address(self->worker, &self->address, &self->address_bytes)));
    WEFT_TRY(self->for_cuda ? check_for_cuda(self) : MPI_SUCCESS);
    return self->key ? weft_runtime_publish(self->key, self->address, self->address_bytes)
                     : MPI_SUCCESS;
}

int weft_ucx_worker_open(weft_ucx_worker *self, int peers, ucp_am_recv_callback_t on_message)
{
    const int error = open_worker(self, peers, on_message);
    if (error && !self->key) { /* One with a key is MPI's own, whose failure ends the process. */
        weft_ucx_worker_close(self);
    }
    return error;
}

void weft_ucx_worker_close(weft_ucx_worker *self)
{
    if (self->address) {
        weft_ucx.ucp_worker_release_address(self->worker, self->address);
    }
    if (self->worker) {
        weft_ucx.ucp_worker_destroy(self->worker);
    }
    if (self->probed) {
        weft_ucx.ucp_mem_unmap(self->context, self->probed); /* No probe can come any more. */
    }
    if (self->context) {
        weft_ucx.ucp_cleanup(self->context);
    }
    if (self->listening) {
        weft_ucx_stop_listening();
    }
    *self = (weft_ucx_worker){0};
}

void weft_ucx_worker_arm(const weft_ucx_worker *self, weft_wait_set *set)
{
    if (self->worker && weft_ucx.ucp_worker_arm(self->worker) == UCS_OK) {
        weft_wait_set_add(set, self->events, POLLIN);
    } else if (self->worker) {
        weft_wait_set_limit(set, 0); /* An event has come since the poll. */
    }
}

ucp_mem_h weft_ucx_worker_register(const weft_ucx_worker *self, const void *base, size_t bytes)
{
    const ucp_mem_map_params_t memory = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
        .address = (void *)base,
        .length = bytes,
    };
    ucp_mem_h registration;
    weft_ucx_expect_errors(true);
    const bool done =
        self->may_register && weft_ucx.ucp_mem_map(self->context, &memory, &registration) == UCS_OK;
    weft_ucx_expect_errors(false);
    return done ? registration : NULL;
}

int weft_ucx_worker_unreachable(int rank, ucs_status_t status)
{
    if (weft_ucx_failed_to_pin()) {
        return weft_pinning_failure();
    }
    char host[MPI_MAX_PROCESSOR_NAME];
    weft_host_name_of(rank, host);
    return weft_fail(
        MPI_ERR_OTHER,
        "UCX cannot connect to rank %d on %s: %s. Set UCX_NET_DEVICES on each host to a "
        "device on a network that they share (`ucx_info -d` lists them), and check "
        "UCX_TLS, ulimit -n and any firewall.",
        rank, host, weft_ucx.ucs_status_string(status));
}

static ucs_status_t dial(weft_ucx_worker *self, const void *address, ucp_err_handling_mode_t mode,
                         ucp_err_handler_t on_broken, ucp_ep_h *endpoint)
{
    const ucp_ep_params_t parameters = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = address,
        .err_mode = mode,
        .err_handler = on_broken,
    };
    return weft_ucx.ucp_ep_create(self->worker, &parameters, endpoint);
}

ucs_status_t weft_ucx_worker_dial(weft_ucx_worker *self, const void *address,
                                  ucp_err_handler_t on_broken, ucp_ep_h *endpoint)
{
    return dial(self, address, UCP_ERR_HANDLING_MODE_PEER, on_broken, endpoint);
}

static int connect_to(weft_ucx_worker *self, int rank, const void *address,
                      ucp_err_handling_mode_t mode, ucp_err_handler_cb_t on_broken,
                      ucp_ep_h *endpoint)
{
    void *found = NULL;
    WEFT_TRY(address ? MPI_SUCCESS : weft_runtime_lookup(rank, self->key, &found, &(size_t){0}));
    const ucp_err_handler_t report = {on_broken, (void *)(intptr_t)rank};
    const ucs_status_t status = dial(self, address ?: found, mode, report, endpoint);
    free(found);
    return status == UCS_OK ? MPI_SUCCESS : weft_ucx_worker_unreachable(rank, status);
}

int weft_ucx_worker_connect(weft_ucx_worker *self, int rank, const void *address,
                            ucp_err_handler_cb_t on_broken, ucp_ep_h *endpoint)
{
    return connect_to(self, rank, address, UCP_ERR_HANDLING_MODE_PEER, on_broken, endpoint);
}

int weft_ucx_worker_connect_for_atomics(weft_ucx_worker *self, int rank, const void *address,
                                        ucp_err_handler_cb_t on_broken, ucp_ep_h *endpoint)
{
    return connect_to(self, rank, address, UCP_ERR_HANDLING_MODE_NONE, on_broken, endpoint);
}

void weft_ucx_worker_disconnect(weft_ucx_worker *self, ucp_ep_h endpoint)
{
    /* A forced close needs nothing from the other side, which may have gone. */
    const ucp_request_param_t force = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
        .flags = UCP_EP_CLOSE_FLAG_FORCE,
    };
    ucs_status_ptr_t closing = weft_ucx.ucp_ep_close_nbx(endpoint, &force);
    if (UCS_PTR_IS_PTR(closing)) {
        while (self && weft_ucx.ucp_request_check_status(closing) == UCS_INPROGRESS) {
            weft_ucx.ucp_worker_progress(self->worker);
        }
        weft_ucx.ucp_request_free(closing);
    }
}
