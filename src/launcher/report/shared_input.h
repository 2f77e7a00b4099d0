/* Which ranks get mpirun's stdin, and the copying of it to several. */
#pragma once

#include "launcher/job.h"

bool shared_input_is_for(const job_description *job, int rank);

/* Whether --stdin names more than one rank. */
bool shared_input_has_several(const job_description *job);

/* What srun and prterun are told: all, none or one rank. The monitors of ranks that should have no
 * input take it away. */
const char *shared_input_for_launcher(const job_description *job);

/* Quits if --stdin names a rank that a job of this size lacks. */
void shared_input_check(const job_description *job, int size);

/* Makes /dev/null this process's stdin. */
void shared_input_give_up(void);

/* Returns a descriptor from which one more rank can read a copy. */
int shared_input_add_reader(void);

/* Starts the thread that copies, once every reader has been added, if there are any. */
void shared_input_start(void);

/* In the monitor of one of several readers: puts the copier, once it starts, between the launcher
 * and stdin, since srun gives nothing more to any rank while one does not read. */
void shared_input_interpose(void);

/* Reads mpirun's input once poll has found it ready, as read does. A job in the background would be
 * stopped if it read its terminal, so it gets EAGAIN after a pause. */
long shared_input_read(int source, char *bytes, size_t room);
