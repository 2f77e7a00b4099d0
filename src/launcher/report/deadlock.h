/* Proves that no rank of the job can ever go on, from the ranks' wait states (diag/wait_state.h).
 *
 * At one round every rank is stuck. At a later one each is still in the same idle period, has since
 * polled everything from start to end, and nothing is in transit. Then whatever was sent has been
 * seen, and no rank can be the first to move. No time limit comes into it, so a slow machine or a
 * stopped rank only delays the report. */
#pragma once

#include "launcher/report/exit_status.h"

typedef struct {
    uint64_t job;
    int size;
    struct rank_watch *ranks;
    bool suspected;      /* every rank has been stuck since the round that `ranks` record */
    int64_t next_round;  /* when deadlock_check has something to do */
    int64_t lost_since;  /* when some rank's wait state was first missed, or 0 */
    int64_t next_search; /* for a missing wait state */
} deadlock_watch;

deadlock_watch deadlock_watch_new(uint64_t job, int size);

/* Records a deadlock in `outcome`, if there is one. Most rounds read only one wait state. */
void deadlock_check(deadlock_watch *watch, job_exit_status *outcome);
