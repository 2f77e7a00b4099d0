#include "transport/ucx_library.h"

#include "core/error.h"
#include "core/threads.h"
#include "runtime/runtime.h"
#include "transport/health.h"
#include "transport/host.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    DESCRIPTORS_TO_START = 12
};

weft_ucx_functions weft_ucx;

/* UCX reads these from the environment, some of them as it is loaded. They are there only while it
 * starts, and only where the user has not set them. */
static const struct {
    const char *name;
    const char *value;
    enum {
        ALWAYS,
        WITH_RDMA,
        WITHOUT_RDMA
    } when;
} defaults[] = {
    /* It would take over SIGSEGV and SIGHUP. */
    {"UCX_HANDLE_ERRORS", "none", ALWAYS},
    {"UCX_DEBUG_SIGNO", "0", ALWAYS},
    /* It would write among the program's results. */
    {"UCX_LOG_FILE", "stderr", ALWAYS},
    /* These call the CUDA driver as they start, whatever UCX_TLS says. */
    {"UCX_MODULES", "^cuda,gda", ALWAYS},
    /* Weft has its own shared memory, and UCX's would fill a container's /dev/shm. */
    {"UCX_TLS", "^posix,sysv", ALWAYS},
    /* Weft says what memory it passes, and this cache would miss what was allocated before. */
    {"UCX_MEMTYPE_CACHE", "n", ALWAYS},
    /* Hooking the allocator is slow, and only RDMA's registration cache needs it. */
    {"UCX_MEM_EVENTS", "no", WITHOUT_RDMA},
    /* A blocking connect to a host that is cut off would last for minutes. */
    {"UCX_TCP_CONN_NB", "y", ALWAYS},
    /* With UCX's 10 s of silence and 2 s between probes, a cut link shows in 18 s. */
    {"UCX_TCP_KEEPCNT", "4", ALWAYS},
    /* Our longest packet, with its headers, in one system call. Both ends must agree on it. */
    {"UCX_TCP_RX_SEG_SIZE", "272K", ALWAYS},
    /* Where TCP is not used, UCX would warn of those three. */
    {"UCX_WARN_UNUSED_ENV_VARS", "n", WITH_RDMA},
};

bool weft_has_rdma(void)
{
    glob_t devices;
    const bool found = glob("/sys/class/infiniband/*", 0, NULL, &devices) == 0;
    globfree(&devices);
    return found;
}

/* Only once, since the sentry's thread may be using the functions by the second port. */
static int load(void)
{
    static bool complete;
    if (complete) {
        return MPI_SUCCESS;
    }
    void *library = dlopen(WEFT_UCX_LIBRARY, RTLD_NOW);
    complete = library != NULL;
#define FIND(name) complete = complete && (weft_ucx.name = dlsym(library, #name));
    WEFT_UCX_FUNCTIONS(FIND)
    if (!complete) {
        return weft_fail(MPI_ERR_OTHER,
                         "this job needs UCX, which cannot be loaded: %s. Install UCX 1.13 or "
                         "later on every host (Debian's libucx0, or conda-forge's ucx), or add its "
                         "lib folder to LD_LIBRARY_PATH.",
                         dlerror());
    }
    return MPI_SUCCESS;
}

static int check(ucs_status_t status)
{
    if (status == UCS_OK) {
        return MPI_SUCCESS;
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

static int start(weft_port *port, uint64_t features)
{
    WEFT_TRY(check_descriptors());
    WEFT_TRY(load());
    ucp_config_t *config;
    WEFT_TRY(check(weft_ucx.ucp_config_read(NULL, NULL, &config)));
    if (port->on_loopback) {
        weft_ucx.ucp_config_modify(config, "TLS", "tcp");
        weft_ucx.ucp_config_modify(config, "NET_DEVICES", "lo");
    }
    const ucp_params_t wanted = {
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
        .features = features,
        .estimated_num_eps = weft_here.size,
    };
    const ucs_status_t status =
        weft_ucx.ucp_init_version(UCP_API_MAJOR, 13, &wanted, config, &port->context);
    weft_ucx.ucp_config_release(config);
    WEFT_TRY(check(status));

    const ucp_worker_params_t mode = {
        .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
        .thread_mode = UCS_THREAD_MODE_SERIALIZED,
    };
    return check(weft_ucx.ucp_worker_create(port->context, &mode, &port->worker));
}

static int start_with_defaults(weft_port *port, uint64_t features)
{
    const unsigned unwanted = weft_has_rdma() ? WITHOUT_RDMA : WITH_RDMA;
    bool ours[weft_length_of(defaults)];
    for (size_t i = 0; i < weft_length_of(defaults); i++) {
        ours[i] = !getenv(defaults[i].name) && defaults[i].when != unwanted;
        if (ours[i]) {
            setenv(defaults[i].name, defaults[i].value, false);
        }
    }
    const weft_thread_traits traits = weft_helpers_begin();
    const int error = start(port, features);
    weft_helpers_end(&traits);
    for (size_t i = 0; i < weft_length_of(defaults); i++) {
        if (ours[i]) {
            unsetenv(defaults[i].name);
        }
    }
    return error;
}

static int open_port(weft_port *port, uint64_t features, ucp_am_recv_callback_t on_message)
{
    WEFT_TRY(start_with_defaults(port, features));
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB,
        .id = WEFT_MESSAGE_ID,
        .cb = on_message,
    };
    WEFT_TRY(check(weft_ucx.ucp_worker_set_am_recv_handler(port->worker, &handler)));
    return check(
        weft_ucx.ucp_worker_get_address(port->worker, &port->address, &port->address_bytes));
}

int weft_port_open(weft_port *port, const char *key, ucp_am_recv_callback_t on_message)
{
    *port = (weft_port){.key = key};
    WEFT_TRY(open_port(port, UCP_FEATURE_AM | UCP_FEATURE_RMA, on_message));
    return weft_runtime_publish(key, port->address, port->address_bytes);
}

int weft_port_open_for_guests(weft_port *port, bool on_loopback, ucp_am_recv_callback_t on_message)
{
    *port = (weft_port){.on_loopback = on_loopback};
    const int error = open_port(port, UCP_FEATURE_AM, on_message);
    if (error) {
        weft_port_close(port);
    }
    return error;
}

/* UCX looks for modules only once, and was told to leave these out. They lie in a folder beside it,
 * and join it as they are loaded. */
static int load_module(const char *name)
{
    Dl_info ucp;
    dladdr(weft_ucx.ucp_init_version, &ucp);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/ucx/%s.so.0",
             (int)(strrchr(ucp.dli_fname, '/') - ucp.dli_fname), ucp.dli_fname, name);
    if (!dlopen(path, RTLD_LAZY | RTLD_NODELETE)) {
        return weft_fail(MPI_ERR_OTHER, "UCX has no CUDA support: %s.", dlerror());
    }
    return MPI_SUCCESS;
}

static int check_for_cuda(const weft_port *port)
{
    ucp_context_attr_t abilities = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    WEFT_TRY(check(weft_ucx.ucp_context_query(port->context, &abilities)));
    return check(abilities.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA) ? UCS_OK
                                                                        : UCS_ERR_UNSUPPORTED);
}

int weft_port_open_for_cuda(weft_port *port, ucp_am_recv_callback_t on_message)
{
    *port = (weft_port){0};
    WEFT_TRY(load_module("libucm_cuda"));
    WEFT_TRY(load_module("libuct_cuda"));
    int error = open_port(port, UCP_FEATURE_AM | UCP_FEATURE_TAG, on_message);
    error = error ? error : check_for_cuda(port);
    if (error) {
        weft_port_close(port);
    }
    return error;
}

void weft_port_close(weft_port *port)
{
    if (port->address) {
        weft_ucx.ucp_worker_release_address(port->worker, port->address);
    }
    if (port->worker) {
        weft_ucx.ucp_worker_destroy(port->worker);
    }
    if (port->context) {
        weft_ucx.ucp_cleanup(port->context);
    }
    *port = (weft_port){0};
}

static void on_rank_lost(void *rank, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    (void)status;
    weft_health_report(weft_failure_of((int)(intptr_t)rank, WEFT_UNREACHABLE));
}

int weft_port_unreachable(int rank, ucs_status_t status)
{
    char host[MPI_MAX_PROCESSOR_NAME];
    weft_host_name_of(rank, host);
    return weft_fail(
        MPI_ERR_OTHER,
        "UCX cannot connect to rank %d on %s: %s. Set UCX_NET_DEVICES on each host to a "
        "device on a network that they share (`ucx_info -d` lists them), and check "
        "UCX_TLS, ulimit -n and any firewall.",
        rank, host, weft_ucx.ucs_status_string(status));
}

ucs_status_t weft_port_dial(weft_port *port, const void *address, ucp_err_handler_t on_broken,
                            ucp_ep_h *endpoint)
{
    const ucp_ep_params_t parameters = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = address,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = on_broken,
    };
    return weft_ucx.ucp_ep_create(port->worker, &parameters, endpoint);
}

int weft_port_connect_to(weft_port *port, int rank, const void *address, ucp_ep_h *endpoint)
{
    const ucp_err_handler_t report = {on_rank_lost, (void *)(intptr_t)rank};
    const ucs_status_t status = weft_port_dial(port, address, report, endpoint);
    return status == UCS_OK ? MPI_SUCCESS : weft_port_unreachable(rank, status);
}

int weft_port_connect(weft_port *port, int rank, ucp_ep_h *endpoint)
{
    void *address;
    size_t length;
    WEFT_TRY(weft_runtime_lookup(rank, port->key, &address, &length));
    const int error = weft_port_connect_to(port, rank, address, endpoint);
    free(address);
    return error;
}

void weft_port_disconnect(weft_port *port, ucp_ep_h endpoint)
{
    /* A forced close needs nothing from the other side, which may have gone. */
    const ucp_request_param_t force = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
        .flags = UCP_EP_CLOSE_FLAG_FORCE,
    };
    ucs_status_ptr_t closing = weft_ucx.ucp_ep_close_nbx(endpoint, &force);
    if (UCS_PTR_IS_PTR(closing)) {
        while (port && weft_ucx.ucp_request_check_status(closing) == UCS_INPROGRESS) {
            weft_ucx.ucp_worker_progress(port->worker);
        }
        weft_ucx.ucp_request_free(closing);
    }
}
