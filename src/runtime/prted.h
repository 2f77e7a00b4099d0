/* Aborting a job under PRRTE without hanging it.
 *
 * prted is PRRTE's daemon on each host but prterun's own. When a rank has called PMIx_Abort,
 * prterun tells prted to kill the ranks. If the output of the process that prted started for that
 * rank has closed by then, prted never counts it as ended, and prterun waits for ever. PRRTE 3.0.14
 * and 4.1 have this fault. So a rank that has called PMIx_Abort stays until it is killed, and one
 * whose output has already closed must not call it. */
#pragma once

/* Call before PMIx_Abort. If that would hang the job, this does not return: it ends the process
 * that prted started as a failure, which ends the job too. The failure has `status` if that is this
 * process and the status is not 0, and is otherwise a SIGKILL. */
void weft_prted_fail_if_output_is_closed(int status);

/* Call after PMIx_Abort. It returns only if the launcher has not killed this process in time. */
void weft_prted_await_kill(void);
