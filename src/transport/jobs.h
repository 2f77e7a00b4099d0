/* The processes of other jobs that this one has met. They are reached over the network
 * (ucx/jobs.c), or on this machine through a worker that listens on loopback alone.
 *
 * Two processes that are to talk each admit the other's id, and then take the other's address.
 *
 * A process greets one member of each job that it meets, and that connection breaks if the job
 * dies (liveness/farewell.h). The failure matters while some communicator has a member of that job.
 */
#pragma once

#include "transport/host.h"
#include "transport/transport.h"

/* Who a process is, in terms that every job shares. */
typedef struct {
    uint64_t job;     /* its name */
    uint64_t machine; /* equal for processes that share a loopback interface */
    int32_t job_size;
    int32_t rank;
    weft_host_info host;
    int32_t unused; /* in place of padding, which would be sent unset */
} weft_process_id;

weft_process_id weft_own_process_id(void);

/* The name, unique among jobs, of the job that has this number here. */
uint64_t weft_job_name(int job);

/* Gives the process that an id stands for here, which may be of this job. */
int weft_jobs_admit(const weft_process_id *id, weft_process *process);

/* Opens what is needed to talk to some admitted processes, and makes this process's address for
 * them. The caller frees it. */
int weft_jobs_address_new(const weft_process_id *ids, size_t count, void **made, size_t *bytes);

/* Takes the addresses of admitted processes. Each has `room` bytes, which is a multiple of malloc's
 * alignment. */
int weft_jobs_addresses_take(const weft_process_id *ids, size_t count, const void *addresses,
                             size_t room);

/* Begins to watch each other job that has members in the group, if it is not watched yet. */
void weft_jobs_greet(const weft_group *group);

/* Says farewell on every connection that is in use, within this job too. Of other jobs, only those
 * that are connected are asked for an answer. */
void weft_jobs_say_farewell(bool for_good);

/* A job is connected from a greeting until this call finds it in no communicator. */
void weft_jobs_disconnect(void);

/* Gives back all that is kept for each job that has ended, and that nothing refers to. Its number
 * may then be given to another. `let_go` is asked first to free what the caller keeps for it, and
 * may refuse. Not from inside the progress loop, nor between admitting a process and putting it in
 * a group. */
void weft_jobs_forget_ended(bool (*let_go)(int job));

/* Whether any job is connected. Any thread may read it; it orders nothing. */
extern _Atomic bool weft_jobs_connected;

/* Fails if a connected job has died or is cut off. */
int weft_jobs_check(void);

/* Where a process runs. Each job's `first_rank`s are offset so as to differ from all others'. */
weft_host_info weft_jobs_host_of(weft_process process);
