/* Tells this process's own troubles with UCX from the loss of a peer.
 *
 * UCX often gives the same status for both, and gives none when it cannot get buffers to receive
 * in. Only its log says more, so Weft listens to that. */
#pragma once

#include "base/base.h"

#include <ucs/type/status.h>

/* Each worker listens from before it opens until after it has closed. */
void weft_ucx_listen(void);
void weft_ucx_stop_listening(void);

/* Between a call with true and one with false, a lack of buffers ends the job. */
void weft_ucx_making_worker(bool making);

/* Between a call with true and one with false, the errors that this thread causes are expected, and
 * are neither printed nor counted. */
void weft_ucx_expect_errors(bool expected);

/* Takes the status of a failed connection or operation. If the cause is in this process, reports
 * that to health.h and returns true. Any thread may call it. */
bool weft_ucx_failed_here(ucs_status_t status);

/* Reports such a status for a rank of this job, which is unreachable unless the cause is here. */
void weft_ucx_report(int rank, ucs_status_t status);

/* Whether UCX has just run into `ulimit -l`. */
bool weft_ucx_failed_to_pin(void);
