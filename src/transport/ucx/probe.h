/* Tests a connection over RDMA by reading a word of the peer's memory. Its network card answers by
 * itself, as the kernel does for TCP's keepalive, so a peer that is stopped passes. A probe that
 * gets no answer breaks the connection, which then reports that as usual. */
#pragma once

#include "base/clock.h"
#include "transport/ucx/library.h"

#define WEFT_PROBE_INTERVAL (5 * (int64_t)WEFT_SECOND)

/* What a peer needs to probe a worker. All zeros is a worker that takes no probes. */
typedef struct {
    uint64_t address;
    char key[504];
} weft_probe_target;

int weft_probe_allow(weft_ucx_worker *worker, weft_probe_target *target);

/* Starts a probe, if both workers use RDMA. Its own worker must have allowed them too. */
void weft_probe(const weft_ucx_worker *worker, ucp_ep_h endpoint, const weft_probe_target *target);
