/* How a process leaves its peers, for good or until it opens another session.
 *
 * A *quiescent* process may end at any moment, in any way, and neither the other ranks nor its
 * launcher take that for a failure. To become so, it sends all that it has left, says farewell
 * (transport/liveness/farewell.h), and waits until that is answered.
 *
 * Every function is called with the lock. */
#pragma once

#include "base/base.h"

/* It gives up, with no error, if another thread calls weft_resume during its waits. */
int weft_quiesce(void);
bool weft_is_quiescent(void);

/* Undoes weft_quiesce, but for the launcher (runtime/runtime.h). It waits for no other rank. */
void weft_resume(void);

/* Waits until every greeting and farewell of this process's has been answered. */
int weft_await_answers(void);

/* Before the transports stop, waits until no other process needs them. That is collective over the
 * job, unless this process is quiescent. */
int weft_leave_peers(void);
