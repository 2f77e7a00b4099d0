/* How the ranks of a job find each other.
 *
 * Starting the library is local, so a rank knows at first of no other. The ranks *join* in their
 * first call that is collective over the whole job: MPI_Init, or the making of a communicator with
 * all of them. Their hosts then learn where every rank runs, and begin to watch each other.
 * Until then, a rank waits for just those that it needs, and asks the launcher about each.
 *
 * Every function is called with the lock. */
#pragma once

#include "object/group.h"

/* Follows the start of the transports. `joining` promises that weft_join_job comes next. */
int weft_join_start(bool joining);

/* Is collective over the job the first time, and does nothing later. */
int weft_join_job(void);
bool weft_job_has_joined(void);

/* Waits until a message can be sent to a rank of this job. */
int weft_await_start(int rank);

/* Each member calls this before a communicator is made from a group of this job's ranks. */
int weft_await_group(const weft_group *group);
