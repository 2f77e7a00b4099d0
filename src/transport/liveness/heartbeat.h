/* Watches over the other hosts. Once a job with several has joined, the first rank of each keeps a
 * thread, asleep nearly always, with links (ucx/hosts.h) to the hosts beside it in a ring and in
 * the directory's tree, and to every host that one of its ranks talks to.
 *
 * Those carry next to no data, so TCP's keepalive, which stops while data is waiting, or on RDMA
 * our probes, tell when the other end has gone. A host that learns of a failure passes it on over
 * all of its links.
 *
 * In a process that has not started the thread, the other functions do nothing. */
#pragma once

#include "transport/liveness/health.h"

/* Opening comes before the job's fence, and starting after it. The thread then makes the directory
 * and connects the ring. It sets the control block's `mapped`, or its error, and wakes the ranks.
 */
int weft_heartbeat_open(void);
int weft_heartbeat_start(void);
int weft_heartbeat_start_error(void);

/* Tells the linked hosts whether this process may end. Until that is acknowledged, it may not. */
void weft_heartbeat_set_quiescent(bool quiescent);
bool weft_heartbeat_is_acknowledged(void);

/* From now on other hosts may close, so failures are not passed on. */
void weft_heartbeat_mute(void);
void weft_heartbeat_stop(void);
