/* The connections between hosts for liveness/heartbeat.c, on a UCX worker of their own. */
#pragma once

#include "base/wait_set.h"

/* All zeros is a greeting. */
typedef struct {
    uint64_t failure;
    uint32_t phase;        /* the sender's, for the previous host */
    uint32_t acknowledged; /* the receiver's phase, for the next host */
} weft_host_news;

/* Publishes the worker's address. `is_failure` is asked when the connection to a rank breaks. */
int weft_ucx_hosts_open(void (*hear)(const weft_host_news *news), bool (*is_failure)(int rank));
void weft_ucx_hosts_close(void);

/* Waits for the connections to the first ranks of the two neighbouring hosts. */
int weft_ucx_hosts_connect(int next, int previous);

/* `news` must last until the worker is closed. A failure to send breaks the connection. */
void weft_ucx_hosts_send(int rank, const weft_host_news *news);

/* Takes what has come, or else sleeps on `set` and the worker. It may probe the next host too. */
void weft_ucx_hosts_sleep(weft_wait_set *set, bool probes);
