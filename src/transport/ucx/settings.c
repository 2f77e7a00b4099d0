#include "transport/ucx/settings.h"

#include "transport/ucx/interfaces.h"
#include "transport/ucx/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool file_sets(const char *folder, const char *file_name, const char *variable)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder ?: "", file_name);
    FILE *file = folder ? fopen(path, "re") : NULL;
    if (!file) {
        return false;
    }
    bool found = false;
    char name[64];
    while (!found && fscanf(file, " %63[^=: \t\n]", name) != EOF) {
        found = strcmp(name, variable) == 0;
        name[0] = '\0';
        if (fscanf(file, "%*[^\n]") == EOF) {
            break;
        }
    }
    fclose(file);
    return found;
}

/* UCX has no call that tells a setting from its own default, so this looks where UCX does. */
static bool is_set(const char *name)
{
    char variable[64];
    snprintf(variable, sizeof variable, "UCX_%s", name);
    char libraries[PATH_MAX];
    weft_ucx_folder(libraries);
    return getenv(variable) || file_sets("/etc/ucx", "ucx.conf", variable) ||
           file_sets(libraries, "../etc/ucx/ucx.conf", variable) ||
           file_sets(libraries, "../etc/ucx.conf", variable) ||
           file_sets(getenv("HOME"), "ucx.conf", variable) ||
           file_sets(getenv("UCX_CONFIG_DIR"), "ucx.conf", variable) ||
           file_sets(".", "ucx.conf", variable);
}

void weft_ucx_save_signals(weft_signal_handling *before)
{
    *before = (weft_signal_handling){0};
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &before->actions[number]);
    }
    sigaltstack(NULL, &before->stack);
}

static bool set_globally(const char *name, const char *value)
{
    return !is_set(name) && weft_ucx.ucs_global_opts_set_value(name, value) == UCS_OK;
}

/* UCX takes over SIGSEGV and its kin, on a stack of its own, and SIGHUP for its debug log. Only the
 * handler for errors has SA_SIGINFO. */
static void give_back_signals(const weft_signal_handling *before)
{
    const bool errors = set_globally("HANDLE_ERRORS", "none");
    const bool debugging = set_globally("DEBUG_SIGNO", "0");
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now = {0};
        sigaction(number, NULL, &now);
        if (now.sa_handler != before->actions[number].sa_handler &&
            (now.sa_flags & SA_SIGINFO ? errors : debugging)) {
            weft_ucx.ucs_debug_disable_signal(number);
        }
    }
    if (errors) {
        sigaltstack(&before->stack, NULL);
    }
}

void weft_ucx_tame(const weft_signal_handling *before)
{
    give_back_signals(before);
    /* It would write among the program's results. */
    if (set_globally("LOG_FILE", "stderr")) {
        weft_ucx.ucs_log_cleanup();
        weft_ucx.ucs_log_init();
    }
    /* These call the CUDA driver as they start, whatever UCX_TLS says. */
    set_globally("MODULES", "^cuda,gda");
    /* Weft says what memory it passes, and this cache would miss what was allocated before. */
    set_globally("MEMTYPE_CACHE", "n");
}

static void set(ucp_config_t *config, const char *name, const char *value)
{
    if (!is_set(name)) {
        weft_ucx.ucp_config_modify(config, name, value);
    }
}

/* In this call, older versions know TCP's settings only without their prefix, and newer ones only
 * with it. Each ignores the other form. */
static void set_for_tcp(ucp_config_t *config, const char *name, const char *value)
{
    if (!is_set(name)) {
        weft_ucx.ucp_config_modify(config, name, value);
        weft_ucx.ucp_config_modify(config, name + strlen("TCP_"), value);
    }
}

static void choose_devices(ucp_config_t *config)
{
    char *devices =
        is_set("NET_DEVICES") || is_set("TCP_BRIDGE_ENABLE") ? NULL : weft_ucx_list_devices();
    if (devices) {
        set(config, "NET_DEVICES", devices);
        set_for_tcp(config, "TCP_BRIDGE_ENABLE", "y");
        /* The list may name an RDMA port that is down, or that UCX has no transport for. */
        set(config, "WARN_INVALID_CONFIG", "n");
    }
    free(devices);
}

void weft_ucx_configure(ucp_config_t *config, bool pins)
{
    choose_devices(config);
    /* Weft has its own shared memory, and UCX's would fill a container's /dev/shm. */
    set(config, "TLS", "^posix,sysv");
    /* A blocking connect to a host that is cut off would last for minutes. */
    set_for_tcp(config, "TCP_CONN_NB", "y");
    /* With UCX's 10 s of silence and 2 s between probes, a cut link shows in 18 s. */
    set_for_tcp(config, "TCP_KEEPCNT", "4");
    /* Our longest packet, with its headers, in one system call. Both ends must agree on it. */
    set_for_tcp(config, "TCP_RX_SEG_SIZE", "272K");
    /* Software acknowledges RDMA's datagrams, so a process that is stopped would be taken for dead.
     * UCX has no word for never. Probes (probe.h) find the dead instead. */
    if (!is_set("UD_VERBS_TIMEOUT") && !is_set("UD_MLX5_TIMEOUT")) {
        set(config, "UD_TIMEOUT", "100000000s");
    }
    /* Where no card does them, a rank's atomics on itself would take the `self` transport, whose
     * bitwise ones are wrong in Debian 12's build. */
    set(config, "ATOMIC_MODE", "device");
    /* The cache of registrations hooks the allocator, which is slow to set up. */
    if (!pins) {
        set(config, "RCACHE_ENABLE", "n");
    }
}

void weft_ucx_configure_for_hosts(ucp_config_t *config)
{
    /* A try to connect then fails within 20 s where packets are lost, and not after minutes. UCX
     * 1.13 writes that number over the setting beside it too, which so needs its default again. */
    if (!is_set("TCP_TX_MAX_BUFS")) {
        set_for_tcp(config, "TCP_SYN_CNT", "3");
        set_for_tcp(config, "TCP_TX_MAX_BUFS", "-1");
    }
    /* By default, each RDMA transport pins thousands of buffers. */
    set(config, "IB_RX_QUEUE_LEN", "64");
    set(config, "IB_RX_BUFS_GROW", "80");
    set(config, "IB_TX_BUFS_GROW", "16");
}
