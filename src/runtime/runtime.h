/* Who and where this process is, and its connection to the launcher (PMIx or PMI-1). */
#pragma once

#include "base/error.h"
#include "base/rank_table.h"
#include "object/group.h"

typedef struct {
    int rank; /* in the job; -1 until known */
    int size;
    int local_rank; /* among the job's processes on this host */
    int local_size;
    int *local_members; /* the rank in the job of each local rank, ascending */

    /* So many local ranks, from the first, have consecutive ranks in the job. The others are in
     * `scattered`, whose records are their local ranks. */
    int first_member;
    int consecutive;
    weft_rank_table scattered;
} weft_place;

extern weft_place weft_here;

/* The local rank of a rank in the job, or -1 if it is on another host. */
static inline int weft_local_rank_of(int rank)
{
    const int offset = rank - weft_here.first_member;
    if (weft_likely((unsigned)offset < (unsigned)weft_here.consecutive)) {
        return offset;
    }
    const int *found = weft_rank_table_find(&weft_here.scattered, rank);
    return found ? *found : -1;
}

static inline weft_process weft_this_process(void)
{
    return (weft_process){WEFT_OWN_JOB, weft_here.rank};
}

static inline bool weft_spans_hosts(void)
{
    return weft_here.local_size < weft_here.size;
}

/* Learns this process's place, and waits for no other rank unless the launcher does not say which
 * share a host. A program that no launcher started is a job of one rank. */
int weft_runtime_start(void);

typedef enum {
    WEFT_STOPPING,               /* weft_runtime_stop comes next. */
    WEFT_QUIESCING,              /* The process may end at any moment, or open another session. */
    WEFT_QUIESCING_BEFORE_FENCE, /* The same, and the ranks may yet make their first fence. */
} weft_disconnect_reason;

/* While a process is disconnected, its launcher takes it to have finished MPI. The functions here
 * connect again when they need to. Connecting returns whether there is a launcher in reach. */
void weft_runtime_disconnect(weft_disconnect_reason reason);
bool weft_runtime_connect(void);

/* Forgets this process's place. Under PMI-1, a rank that uses UCX first waits until every rank has
 * announced itself. */
void weft_runtime_stop(void);

/* The launcher's name for this job, which is empty if the program was started alone. */
const char *weft_runtime_job_name(void);

/* Whether another job has asked the launcher for this one. */
bool weft_runtime_is_spawned(void);

/* A number that the ranks of a job share, and that differs each time they start the library. */
uint64_t weft_runtime_start_name(void);

/* Each rank of a job with several *announces* itself as it starts: it publishes under this key. */
#define WEFT_RANK_KEY "weft.rank"

/* What a rank has published and then committed, any rank that UCX connects it to may look up. The
 * caller frees what it has looked up. Only for jobs of more than one rank. */
int weft_runtime_publish(const char *key, const void *value, size_t length);
int weft_runtime_commit(void);
int weft_runtime_lookup(int rank, const char *key, void **value, size_t *length);

/* Whether a rank of this host is known to have announced itself. It does not wait. */
bool weft_runtime_has_announced(int rank);

/* A call that the launcher answers later. Another thread then calls its `wake`. */
typedef struct weft_runtime_call weft_runtime_call;

/* A fence carries no data, and is over when every rank has begun it. But under Slurm's PMIx, in a
 * job with fewer hosts than TreeWidth, it waits only for this host's ranks. */
int weft_runtime_fence(void (*wake)(void), weft_runtime_call **call);

/* A probe is over when a rank has published a key and a look-up of it would stay on this host, or
 * whenever the launcher tires of waiting. Under PMI-1, every rank has to have announced itself. */
int weft_runtime_probe(int rank, const char *key, void (*wake)(void), weft_runtime_call **call);

bool weft_runtime_call_is_over(const void *call);

/* Frees a call, and returns the first of `wait_error` and its own. A probe sets `found`. */
int weft_runtime_call_end(weft_runtime_call *call, int wait_error, bool *found);

enum {
    WEFT_EVERY_RANK = -1
};

/* How the name of a job begins if mpirun is its PMIx server. */
#define WEFT_JOB_PREFIX "weft."

/* A PMIx client keeps 52 KiB for each new name that PMIx_Spawn gives it. So mpirun always gives
 * WEFT_SPAWNED_JOB, and announces the job's end under the name in the directive WEFT_ALIAS_KEY. */
#define WEFT_SPAWNED_JOB WEFT_JOB_PREFIX "spawned"
#define WEFT_ALIAS_KEY "weft.alias"

/* The directive of PMIx_Job_control by which a rank tells mpirun that it waits for the target. */
#define WEFT_AWAITED_KEY "weft.awaited"

/* The directive by which a rank tells mpirun that it is about to call PMIx_Finalize. */
#define WEFT_FINALIZING_KEY "weft.finalizing"

/* Tells the launcher that this rank still waits for another to start MPI, or for WEFT_EVERY_RANK to
 * join. Returns whether the launcher understands. */
bool weft_runtime_tell_awaited(int rank);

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

enum {
    WEFT_NOTE_AFTER_SECONDS = 60
};

/* Tells the user that this call has waited so long for `awaited`, such as "rank 3 to start MPI". */
void weft_runtime_note_wait(const char *awaited);

/* Ends the whole job with `code` as its status. */
_Noreturn void weft_runtime_abort(int code);

/* Prints an error and ends the whole job. */
_Noreturn void weft_runtime_die(int error);

/* For the progress loop and the checks, where there is no call to give an error to, and another
 * rank would wait for ever if it were dropped. */
static inline void weft_insist(int error)
{
    if (weft_unlikely(error)) {
        weft_runtime_die(error);
    }
}

/* As malloc, for the same places as weft_insist. */
static inline void *weft_insist_on_memory(size_t bytes)
{
    void *memory = malloc(bytes);
    weft_insist(memory ? MPI_SUCCESS : weft_fail_memory(bytes));
    return memory;
}
