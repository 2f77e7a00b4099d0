#include "transport/ucx/jobs.h"

#include "base/clock.h"
#include "base/error.h"
#include "object/communicator.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/ucx/endpoint.h"
#include "transport/ucx/errors.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* For a launcher to end both jobs with the true status, and for a disconnection to finish. */
    GRACE = WEFT_SECOND,
};

typedef struct {
    char host[HOST_NAME_MAX + 1];
    weft_probe_target target;
    size_t bytes[2];  /* of the address for the network, and of the near one; 0 if it is closed */
    char addresses[]; /* in that order */
} visiting_card;

typedef struct guest {
    weft_ucx_peer remote;
    weft_process process;
    weft_host_info host;
    bool awaited;  /* owes an answer */
    bool finished; /* has said farewell */
    bool broken;
    visiting_card *card;       /* NULL until it is taken */
    struct guest *next_broken; /* while its endpoint waits to be closed */
} guest;

typedef struct {
    uint64_t name;
    int size;
    int first_host; /* where the numbers of its hosts begin */
    guest *watched; /* the member that was greeted */
    bool connected;
    guest *lost; /* the first that may have failed */
    int64_t lost_at;
    guest members[];
} other_job;

_Atomic bool weft_jobs_connected;

static other_job *jobs[WEFT_JOBS];
static int job_count = 1; /* with this process's own */
static int numbered_hosts;
static size_t answers_due;
static bool any_lost;
static guest *broken;

static guest *guest_of(weft_process process)
{
    return &jobs[process.job]->members[process.rank];
}

weft_ucx_peer *weft_jobs_peer_of(weft_process process)
{
    return &guest_of(process)->remote;
}

int weft_jobs_host(weft_process process)
{
    return weft_here.size + jobs[process.job]->first_host + guest_of(process)->host.first_rank;
}

bool weft_jobs_has_gpus(weft_process process)
{
    return guest_of(process)->host.gpus;
}

uint64_t weft_job_name(int job)
{
    return job == WEFT_OWN_JOB ? weft_host.control->job_name : jobs[job]->name;
}

weft_process_id weft_own_process_id(void)
{
    return (weft_process_id){weft_job_name(WEFT_OWN_JOB),
                             weft_machine(),
                             weft_here.size,
                             weft_here.rank,
                             weft_host.control->own,
                             0};
}

/* -1 for a job that has not been met. The latest are the likeliest. */
static int number_of(uint64_t name)
{
    int job = job_count - 1;
    while (job >= 0 && weft_job_name(job) != name) {
        job--;
    }
    return job;
}

bool weft_jobs_find(uint64_t job, int rank, weft_process *process)
{
    *process = (weft_process){number_of(job), rank};
    return process->job > WEFT_OWN_JOB && guest_of(*process)->card;
}

static int add_job(uint64_t name, int size)
{
    if (job_count == WEFT_JOBS || size > INT_MAX - weft_here.size - numbered_hosts) {
        return weft_fail(MPI_ERR_NO_MEM,
                         "this process has met %d other jobs, and has no room for another. Let "
                         "each job do more work.",
                         job_count - 1);
    }
    other_job *job = calloc(1, sizeof *job + size * sizeof(guest));
    if (!job) {
        return weft_fail_memory(size * sizeof(guest));
    }
    *job = (other_job){.name = name, .size = size, .first_host = numbered_hosts};
    numbered_hosts += size;
    jobs[job_count++] = job;
    return MPI_SUCCESS;
}

int weft_jobs_admit(const weft_process_id *passport, weft_process *process)
{
    WEFT_TRY(number_of(passport->job) < 0 ? add_job(passport->job, passport->job_size)
                                          : MPI_SUCCESS);
    *process = (weft_process){number_of(passport->job), passport->rank};
    if (process->job != WEFT_OWN_JOB) {
        guest *met = guest_of(*process);
        met->process = *process;
        met->host = passport->host;
        /* One of the two may have said farewell, and then opened a new session. */
        met->finished = met->finished && met->remote.gone;
        met->remote.near = passport->machine == weft_machine();
    } else if (process->rank != weft_here.rank) {
        weft_host.control->hosts[process->rank] = passport->host;
        weft_host_decide_crowding();
    }
    return MPI_SUCCESS;
}

static int open_ports_for(const weft_group *group, weft_ucx_worker *ports[2])
{
    for (int rank = 0; rank < group->size; rank++) {
        const weft_process member = weft_group_member(group, rank);
        if (member.job != WEFT_OWN_JOB) {
            const bool near = guest_of(member)->remote.near;
            WEFT_TRY(weft_ucx_worker_for_jobs(near, &ports[near]));
        }
    }
    return MPI_SUCCESS;
}

int weft_jobs_address_new(const weft_group *a, const weft_group *b, void **made, size_t *bytes)
{
    weft_ucx_worker closed = {.address = (void *)""};
    weft_ucx_worker *ports[2] = {&closed, &closed};
    WEFT_TRY(open_ports_for(a, ports));
    WEFT_TRY(open_ports_for(b, ports));
    weft_probe_target target;
    WEFT_TRY(weft_probe_allow(ports[0], &target));
    const size_t lengths[2] = {ports[0]->address_bytes, ports[1]->address_bytes};
    *bytes = sizeof(visiting_card) + lengths[0] + lengths[1];
    visiting_card *ours = *made = calloc(1, *bytes);
    if (!ours) {
        return weft_fail_memory(*bytes);
    }
    snprintf(ours->host, sizeof ours->host, "%s", weft_host_name());
    ours->target = target;
    memcpy(ours->bytes, lengths, sizeof lengths);
    memcpy(mempcpy(ours->addresses, ports[0]->address, lengths[0]), ports[1]->address, lengths[1]);
    return MPI_SUCCESS;
}

int weft_jobs_address_take(weft_process process, const void *card)
{
    if (process.job == WEFT_OWN_JOB || guest_of(process)->card) {
        return MPI_SUCCESS;
    }
    const visiting_card *theirs = card;
    const size_t bytes = sizeof *theirs + theirs->bytes[0] + theirs->bytes[1];
    visiting_card *copy = malloc(bytes);
    if (!copy) {
        return weft_fail_memory(bytes);
    }
    guest_of(process)->card = memcpy(copy, theirs, bytes);
    return MPI_SUCCESS;
}

static void stop_awaiting(guest *peer)
{
    answers_due -= peer->awaited;
    peer->awaited = false;
}

void weft_jobs_lose(weft_process process, bool needed)
{
    other_job *job = jobs[process.job];
    guest *peer = guest_of(process);
    if (!job->lost && (needed || !peer->finished)) {
        job->lost = peer;
        job->lost_at = weft_now();
        any_lost = true;
    }
    if (!peer->broken) {
        peer->broken = true;
        peer->remote.gone = true;
        peer->next_broken = broken;
        broken = peer;
    }
    stop_awaiting(peer);
}

static void on_broken(void *peer, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    weft_ucx_failed_here(status);
    weft_jobs_lose(((guest *)peer)->process, false);
}

void weft_jobs_connect(weft_process process)
{
    guest *peer = guest_of(process);
    const char *address = peer->card->addresses + (peer->remote.near ? peer->card->bytes[0] : 0);
    const ucs_status_t status =
        weft_ucx_dial(&peer->remote, address, (ucp_err_handler_t){on_broken, peer});
    if (status != UCS_OK) {
        on_broken(peer, NULL, status);
    }
}

void weft_jobs_tend(void)
{
    while (broken) {
        guest *peer = broken;
        broken = peer->next_broken;
        weft_ucx_hang_up(&peer->remote, false);
    }
}

static void ask(guest *peer, weft_signal question)
{
    answers_due += !peer->awaited;
    peer->awaited = true;
    weft_ucx_signal(peer->process, question);
}

void weft_jobs_hear(weft_process process, weft_signal signal)
{
    other_job *job = jobs[process.job];
    guest *peer = guest_of(process);
    const bool for_good = !(signal & WEFT_SIGNAL_FOR_NOW);
    signal &= ~WEFT_SIGNAL_FOR_NOW;
    if (signal == WEFT_SIGNAL_GREETING || signal == WEFT_SIGNAL_FAREWELL) {
        weft_ucx_signal(process, WEFT_SIGNAL_ANSWER);
    }
    if (signal != WEFT_SIGNAL_GREETING) {
        stop_awaiting(peer);
    }
    if (signal == WEFT_SIGNAL_FAREWELL || signal == WEFT_SIGNAL_LAST_WORD) {
        peer->finished = true;
        peer->remote.gone |= for_good;
        job->lost = job->lost == peer ? NULL : job->lost; /* The break was noticed first. */
    }
}

void weft_jobs_greet(const weft_group *group)
{
    /* Each rank begins elsewhere, so that no guest has all the connections. */
    for (int step = 0; step < group->size; step++) {
        const weft_process member =
            weft_group_member(group, (int)(((size_t)weft_here.rank + step) % group->size));
        if (member.job == WEFT_OWN_JOB) {
            continue;
        }
        other_job *job = jobs[member.job];
        weft_jobs_connected = job->connected = true;
        if (!job->watched) {
            job->watched = guest_of(member);
            ask(guest_of(member), WEFT_SIGNAL_GREETING);
        }
    }
}

/* A guest that has been told will not say farewell in its turn. */
void weft_jobs_say_farewell(bool for_good)
{
    const weft_signal term = for_good ? 0 : WEFT_SIGNAL_FOR_NOW;
    for (int job = 1; job < job_count; job++) {
        for (guest *peer = jobs[job]->members; peer < jobs[job]->members + jobs[job]->size;
             peer++) {
            const weft_ucx_peer *remote = &peer->remote;
            if (remote->gone || peer->finished) {
                continue;
            }
            if (jobs[job]->connected && (remote->endpoint || remote->delivered)) {
                peer->finished = true;
                ask(peer, WEFT_SIGNAL_FAREWELL | term);
            } else if (remote->endpoint) {
                peer->finished = true;
                weft_ucx_signal(peer->process, WEFT_SIGNAL_LAST_WORD | term);
            }
        }
    }
}

bool weft_jobs_have_answered(void)
{
    return answers_due == 0;
}

void weft_jobs_disconnect(void)
{
    bool any = false;
    for (int job = 1; job < job_count; job++) {
        jobs[job]->connected = jobs[job]->connected && weft_comms_include(job);
        any |= jobs[job]->connected;
    }
    weft_jobs_connected = any;
}

static int failure_of(const guest *peer)
{
    if (peer->finished) {
        return weft_fail(MPI_ERR_PROC_ABORTED,
                         "rank %d of a connected job, on %s, has called MPI_Finalize without "
                         "receiving a message from this rank. Receive every message first.",
                         peer->process.rank, peer->card->host);
    }
    return weft_fail(MPI_ERR_PROC_ABORTED,
                     "rank %d of a connected job, on %s, has died or cannot be reached, so this "
                     "job cannot go on. Look for the cause in that job's output. Jobs outlive each "
                     "other only after MPI_Comm_disconnect.",
                     peer->process.rank, peer->card->host);
}

static void probe_jobs(void)
{
    static int64_t due;
    if (!weft_jobs_connected || weft_now() < due) {
        return;
    }
    due = weft_now() + WEFT_PROBE_INTERVAL;
    for (int job = 1; job < job_count; job++) {
        const guest *peer = jobs[job]->watched;
        if (jobs[job]->connected && peer->remote.endpoint && !peer->remote.gone) {
            weft_ucx_probe(&peer->remote, &peer->card->target);
        }
    }
}

int weft_jobs_check(void)
{
    probe_jobs();
    bool undecided = false;
    for (int number = 1; any_lost && number < job_count; number++) {
        other_job *job = jobs[number];
        if (job->lost && weft_now() - job->lost_at < GRACE) {
            undecided = true;
        } else if (job->lost && weft_comms_include(number)) {
            return failure_of(job->lost);
        } else {
            job->lost = NULL;
        }
    }
    any_lost = undecided;
    return MPI_SUCCESS;
}

void weft_jobs_stop(void)
{
    for (int job = 1; job < job_count; job++) {
        for (int rank = 0; rank < jobs[job]->size; rank++) {
            weft_ucx_hang_up(&jobs[job]->members[rank].remote, true);
        }
    }
    while (job_count > 1) {
        other_job *job = jobs[--job_count];
        for (int rank = 0; rank < job->size; rank++) {
            free(job->members[rank].card);
        }
        free(job);
    }
    weft_jobs_connected = false;
    numbered_hosts = 0;
    answers_due = 0;
    any_lost = false;
    broken = NULL;
}
