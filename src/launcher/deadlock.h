/* Finds that no rank of the job can ever go on, from their notices (diag/wait_state.h).
 *
 * At one round every rank is stuck. At a later one each is still in the same spell, has since
 * looked for work from start to end, and nothing is in transit. Then whatever was sent has been
 * seen, and no rank can be the first to move. No time limit comes into it, so a slow machine or a
 * stopped rank only delays the report. */
#pragma once

#include "launcher/verdict.h"

typedef struct {
    uint64_t job;
    int size;
    struct rank_watch *ranks;
    bool suspected;      /* every rank has been stuck since the round that `ranks` record */
    int64_t next_round;  /* when deadlock_look has something to do */
    int64_t lost_since;  /* when some rank's notice was first missed, or 0 */
    int64_t next_search; /* for it */
} deadlock_watch;

deadlock_watch deadlock_watch_new(uint64_t job, int size);

/* Tells the verdict if there is a deadlock. Most rounds read only one notice. */
void deadlock_look(deadlock_watch *watch, job_verdict *verdict);
