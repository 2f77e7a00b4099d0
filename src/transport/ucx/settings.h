/* Weft's defaults for UCX. Each holds only where neither the environment nor a ucx.conf has that
 * setting. UCX may be loaded while other threads read the environment, so none goes through it. */
#pragma once

#include "base/base.h"

#include <signal.h>
#include <ucp/api/ucp.h>

/* How the process handled signals before UCX was loaded. */
typedef struct {
    struct sigaction actions[NSIG];
    stack_t stack;
} weft_signal_handling;

void weft_ucx_save_signals(weft_signal_handling *before);

/* Once, as soon as Weft has loaded libucs: undoes what that did, and sets what holds for the whole
 * process. */
void weft_ucx_tame(const weft_signal_handling *before);

/* Sets what holds for one context. `pins` says that registering memory may really pin it. */
void weft_ucx_configure(ucp_config_t *config, bool pins);

/* Sets what holds besides for the links between hosts (hosts.h). */
void weft_ucx_configure_for_hosts(ucp_config_t *config);
