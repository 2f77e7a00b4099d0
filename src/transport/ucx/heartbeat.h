/* Watches over the other hosts. The first rank of each host in a job that has several keeps a
 * sentry: a thread, asleep nearly always, with a connection to the next host's.
 *
 * That connection carries no data, so TCP's keepalive, which stops while data is waiting, or on
 * RDMA our probes (probe.h), tell when the other end has gone. A ring of hosts crosses any cut in
 * both directions. A sentry whose host learns of a failure tells all the others. */
#pragma once

#include "base/base.h"

/* Before the runtime's exchange, and after joining the host. Starting waits for the connection. */
int weft_heartbeat_open(void);
int weft_heartbeat_start(void);

/* Tells the sentry that watches this one whether this process may end. Until that is acknowledged,
 * it may not. */
void weft_heartbeat_set_quiescent(bool may_end);
bool weft_heartbeat_is_acknowledged(void);

/* From now on other hosts may close, so failures are not passed on. */
void weft_heartbeat_mute(void);
void weft_heartbeat_stop(void);
