/* Aborting a job under PRRTE without hanging it.
 *
 * prted is PRRTE's daemon on each host but prterun's own. When a rank has called PMIx_Abort,
 * prterun tells prted to kill the ranks. If prted has seen the end of that rank's output by then,
 * it never counts the rank as ended, and prterun waits for ever. PRRTE 3.0.14 has this fault, and
 * the code is the same in 4.1. So the rank stays until prted begins to kill, and if its output has
 * already ended, it must not call PMIx_Abort. */
#pragma once

#include "base/base.h"

/* Call before PMIx_Abort. Returns whether weft_prted_await_kill must follow that. From then on, the
 * process exits with `status` when prted begins to kill.
 *
 * If the rank's output has ended, this does not return. The process that prted started fails
 * instead, which by default ends the job too. It has `status` if it is this process and the status
 * is not 0, and is otherwise killed. */
bool weft_prted_prepare_abort(int status);

/* Returns only if prted has not begun to kill in time. */
void weft_prted_await_kill(void);
