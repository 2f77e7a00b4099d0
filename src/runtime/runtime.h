/* Who and where this process is, and its line to the launcher (PMIx). */
#pragma once

#include "object/group.h"

typedef struct {
    int rank; /* in the job; -1 until known */
    int size;
    int local_rank; /* among the job's processes on this host */
    int local_size;
    int *local_members; /* the rank in the job of each local rank, ascending */
    int *local_ranks;   /* for each rank in the job, its local rank or -1 */
} weft_place;

extern weft_place weft_here;

static inline weft_process weft_this_process(void)
{
    return (weft_process){WEFT_OWN_JOB, weft_here.rank};
}

/* Joins the job. A program that no launcher started is a job of one rank. */
int weft_runtime_start(void);

/* While a process is disconnected, its launcher takes it to have finished MPI. The functions here
 * connect again when they need to. Connecting returns whether there is a launcher in reach. */
void weft_runtime_disconnect(void);
bool weft_runtime_connect(void);

/* Forgets this process's place. */
void weft_runtime_stop(void);

/* The launcher's name for this job, which is empty if the program was started alone. */
const char *weft_runtime_job_name(void);

/* Whether another job has asked the launcher for this one. */
bool weft_runtime_is_spawned(void);

/* Each rank publishes what it has, all call weft_runtime_exchange, and then any may look up.
 * Only for jobs of more than one rank. The caller frees what it has looked up. */
int weft_runtime_publish(const char *key, const void *value, size_t length);
int weft_runtime_exchange(void);
int weft_runtime_lookup(int rank, const char *key, void **value, size_t *length);

/* Waits for every rank to call this, calling `meanwhile` over and over. Gives up if that fails. */
int weft_runtime_meet(int (*meanwhile)(void));

/* Which of the job's programs this is, how many ranks the launcher has room for, and on how many
 * hosts. Each is NULL if the launcher does not say. */
const int *weft_runtime_program_number(void);
const int *weft_runtime_universe_size(void);
const int *weft_runtime_allocated_hosts(void);

const char *weft_host_name(void);

/* A number that is equal for processes that share a loopback interface. */
uint64_t weft_machine(void);

/* How a message to the user begins: "weft: rank 3 on node12: MPI_Recv: ". */
void weft_runtime_introduction(char *text, size_t room);

/* Ends the whole job with `code` as its status. */
_Noreturn void weft_runtime_abort(int code);

/* Prints an error and ends the whole job. */
_Noreturn void weft_runtime_die(int error);
