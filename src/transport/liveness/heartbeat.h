/* Watches over the other hosts. Once a job with several has joined, the first rank of each keeps a
 * thread, asleep nearly always, with a connection to the next host's and one to the previous
 * host's.
 *
 * Those carry next to no data, so TCP's keepalive, which stops while data is waiting, or on RDMA
 * our probes, tell when the other end has gone. A ring of hosts crosses any cut in both directions.
 * A host that learns of a failure tells all the others.
 *
 * In a process that has not started the thread, the other functions do nothing. */
#pragma once

#include "transport/liveness/health.h"

/* Opening comes before the job's fence. Starting comes after it, and waits for the connections. */
int weft_heartbeat_open(void);
int weft_heartbeat_start(void);

/* Tells the previous host whether this process may end. Until that is acknowledged, it may not. */
void weft_heartbeat_set_quiescent(bool quiescent);
bool weft_heartbeat_is_acknowledged(void);

/* From now on other hosts may close, so failures are not passed on. */
void weft_heartbeat_mute(void);
void weft_heartbeat_stop(void);
