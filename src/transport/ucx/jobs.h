/* Guests: the processes of other jobs that this one has met. They are reached through UCX.
 *
 * Two processes that are to talk each admit the other's passport, and then take the other's card,
 * which has its addresses. Guests on this machine use a port that listens on loopback alone.
 *
 * A process greets one member of each job that it meets, and that connection breaks if the job
 * dies. A process that ends well says farewell first, so a break without one is a failure. It
 * matters for as long as some communicator has a member of that job. */
#pragma once

#include "transport/host.h"
#include "transport/transport.h"

/* Who a process is, in terms that every job shares. */
typedef struct {
    uint64_t job;     /* a random name */
    uint64_t machine; /* equal for processes that share a loopback interface */
    int32_t job_size;
    int32_t rank;
    weft_host_info host;
    int32_t unused; /* in place of padding, which would be sent unset */
} weft_process_id;

weft_process_id weft_own_process_id(void);

/* The random name of a job that has this number here. */
uint64_t weft_job_name(int job);

/* Gives the process that a passport stands for here, which may be of this job. */
int weft_jobs_admit(const weft_process_id *passport, weft_process *process);

/* Opens what is needed to talk to the members of two groups, and makes this process's card for
 * them. The caller frees it. */
int weft_jobs_address_new(const weft_group *a, const weft_group *b, void **made, size_t *bytes);

/* Takes the card of a member of such a group. It must be aligned as malloc aligns. */
int weft_jobs_address_take(weft_process process, const void *card);

/* Begins to watch each other job that has members in the group, if it is not watched yet. */
void weft_jobs_greet(const weft_group *group);

/* Tells the guests that this process has finished. Those of connected jobs have to answer. Unless
 * that is `for_good`, they may meet it again. */
void weft_jobs_say_farewell(bool for_good);

/* Whether every greeting and farewell has been answered, or never will be. */
bool weft_jobs_have_answered(void);

/* A job is connected from a greeting until this call finds it in no communicator. */
void weft_jobs_disconnect(void);

/* Whether any job is connected. Any thread may read it; it orders nothing. */
extern _Atomic bool weft_jobs_connected;

/* The rest is for this folder. */

void weft_jobs_stop(void);

/* These two do for guests what their namesakes in transport.h do. */
int weft_jobs_check(void);
int weft_jobs_host(weft_process process);
bool weft_jobs_has_gpus(weft_process process);

/* Does what could not be done inside UCX's calls. */
void weft_jobs_tend(void);
