#include "transport/jobs.h"

#include "base/error.h"
#include "base/table.h"
#include "object/communicator.h"
#include "runtime/runtime.h"
#include "transport/liveness/health.h"
#include "transport/ucx/address_vector.h"
#include "transport/ucx/endpoint.h"
#include "transport/ucx/errors.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char host[HOST_NAME_MAX + 1];
    weft_probe_target target;
    size_t bytes[2];  /* of the address for the network, and of the near one; 0 if it is closed */
    char addresses[]; /* in that order */
} peer_address;

/* Only a member that has been talked to has one of these. */
typedef struct job_member {
    weft_ucx_peer remote;
    weft_process process;
    bool broken;
    const peer_address *address;
    struct job_member *next_broken; /* while its endpoint waits to be closed */
} job_member;

typedef struct {
    weft_link link;
    weft_entry by_name;
    uint64_t name;
    int number;
    int size;
    int first_host;      /* where the numbers of its hosts begin */
    job_member *watched; /* the last that was greeted */
    bool connected;
    uint32_t context; /* of the communicator that it was last found in */
    job_member *lost; /* the first that may have failed */
    bool needed;      /* by a request, so that it is a failure even after a farewell */
    int64_t lost_at;
    weft_address_vector *met;
    weft_rank_table members;
} other_job;

_Atomic bool weft_jobs_connected;

static other_job *jobs[WEFT_JOBS]; /* by number, which for this process's own is 0 */

static struct jobs_state {
    weft_list all; /* in the order in which they were met */
    weft_table by_name;
    bool any_lost;
    job_member *broken;
    int64_t probe_due;
} self;

static other_job *job_at(weft_link *link)
{
    return link ? weft_container_of(link, other_job, link) : NULL;
}

#define FOR_EACH_JOB(job) \
    for (other_job * (job) = job_at(self.all.first); (job); (job) = job_at((job)->link.next))

static job_member *member_of(weft_process process)
{
    other_job *job = jobs[process.job];
    job_member *member = weft_rank_table_get(&job->members, process.rank);
    if (!member) {
        weft_runtime_die(weft_fail_memory(sizeof *member));
    }
    if (!member->address) {
        const weft_met_process *met = weft_address_vector_find(job->met, process.rank);
        member->process = process;
        member->address = (const peer_address *)met->address;
        member->remote.near = met->id.machine == weft_machine();
    }
    return member;
}

weft_ucx_peer *weft_jobs_peer_of(weft_process process)
{
    return &member_of(process)->remote;
}

weft_host_info weft_jobs_host_of(weft_process process)
{
    const other_job *job = jobs[process.job];
    weft_host_info host = weft_address_vector_find(job->met, process.rank)->id.host;
    host.first_rank += weft_here.size + job->first_host;
    return host;
}

uint64_t weft_job_name(int job)
{
    return job == WEFT_OWN_JOB ? weft_host.control->job_name : jobs[job]->name;
}

weft_process_id weft_own_process_id(void)
{
    return (weft_process_id){.job = weft_job_name(WEFT_OWN_JOB),
                             .machine = weft_machine(),
                             .job_size = weft_here.size,
                             .rank = weft_here.rank,
                             .host = weft_host.control->own};
}

/* -1 for a job that has not been met, or has been forgotten. */
static int number_of(uint64_t name)
{
    if (name == weft_job_name(WEFT_OWN_JOB)) {
        return WEFT_OWN_JOB;
    }
    weft_entry *entry =
        self.all.first ? *weft_table_find(&self.by_name, weft_envelope_of_number(name)) : NULL;
    return entry ? weft_container_of(entry, other_job, by_name)->number : -1;
}

bool weft_jobs_find(uint64_t job, int rank, weft_process *process)
{
    *process = (weft_process){number_of(job), rank};
    const other_job *found = process->job > WEFT_OWN_JOB ? jobs[process->job] : NULL;
    return found && (weft_rank_table_find(&found->members, rank) ||
                     weft_address_vector_find(found->met, rank));
}

static int add_job(uint64_t name, int size)
{
    int number = WEFT_OWN_JOB + 1;
    while (number < WEFT_JOBS && jobs[number]) {
        number++;
    }
    const other_job *latest = job_at(self.all.last);
    const int first_host = latest ? latest->first_host + latest->size : 0;
    if (number == WEFT_JOBS || size > WEFT_MOST_HOSTS - weft_here.size - first_host) {
        return weft_fail(MPI_ERR_NO_MEM,
                         "this process knows %zu other jobs, and has no room for another. Free "
                         "the communicators and groups of those that have ended.",
                         self.by_name.envelopes);
    }
    other_job *job;
    WEFT_TRY(WEFT_ALLOCATE(job, 1));
    *job = (other_job){.by_name.envelope = weft_envelope_of_number(name),
                       .name = name,
                       .number = number,
                       .size = size,
                       .first_host = first_host};
    weft_rank_table_start(&job->members, sizeof(job_member));
    if (!self.by_name.buckets) {
        weft_table_start(&self.by_name);
    }
    weft_table_add(&self.by_name, &job->by_name);
    weft_list_append(&self.all, &job->link);
    jobs[number] = job;
    return MPI_SUCCESS;
}

/* Its connections must have been closed. */
static void remove_job(other_job *job)
{
    weft_rank_table_stop(&job->members);
    weft_address_vector_free(job->met);
    weft_table_remove(&self.by_name, &job->by_name);
    weft_list_remove(&self.all, &job->link);
    jobs[job->number] = NULL;
    free(job);
}

int weft_jobs_admit(const weft_process_id *id, weft_process *process)
{
    WEFT_TRY(number_of(id->job) < 0 ? add_job(id->job, id->job_size) : MPI_SUCCESS);
    *process = (weft_process){number_of(id->job), id->rank};
    if (process->job != WEFT_OWN_JOB) {
        job_member *known = weft_rank_table_find(&jobs[process->job]->members, id->rank);
        if (known) { /* It may have said farewell, and then opened a new session. */
            known->remote.use.finished &= known->remote.use.gone;
        }
    } else if (process->rank != weft_here.rank) {
        weft_host.control->hosts[process->rank] = id->host;
        weft_host_decide_crowding();
    }
    return MPI_SUCCESS;
}

int weft_jobs_address_new(const weft_process_id *ids, size_t count, void **made, size_t *bytes)
{
    weft_ucx_worker closed = {.address = (void *)""};
    weft_ucx_worker *workers[2] = {&closed, &closed};
    for (const weft_process_id *id = ids; id < ids + count; id++) {
        if (id->job != weft_job_name(WEFT_OWN_JOB)) {
            const weft_ucx_peer peer = {.near = id->machine == weft_machine()};
            WEFT_TRY(weft_ucx_open_for(&peer));
            workers[peer.near] = &weft_network.workers[peer.near];
        }
    }
    weft_probe_target target;
    WEFT_TRY(weft_probe_allow(workers[0], &target));
    const size_t lengths[2] = {workers[0]->address_bytes, workers[1]->address_bytes};
    *bytes = sizeof(peer_address) + lengths[0] + lengths[1];
    peer_address *ours = *made = calloc(1, *bytes);
    if (!ours) {
        return weft_fail_memory(*bytes);
    }
    snprintf(ours->host, sizeof ours->host, "%s", weft_host_name());
    ours->target = target;
    memcpy(ours->bytes, lengths, sizeof lengths);
    memcpy(mempcpy(ours->addresses, workers[0]->address, lengths[0]), workers[1]->address,
           lengths[1]);
    return MPI_SUCCESS;
}

static int by_job_and_rank(const void *left, const void *right)
{
    const weft_process_id *a = *(const weft_process_id *const *)left;
    const weft_process_id *b = *(const weft_process_id *const *)right;
    return a->job == b->job ? a->rank - b->rank : (a->job > b->job) - (a->job < b->job);
}

int weft_jobs_addresses_take(const weft_process_id *ids, size_t count, const void *addresses,
                             size_t room)
{
    const weft_process_id **sorted = malloc(count * sizeof(void *));
    if (!sorted) {
        return weft_fail_memory(count * sizeof(void *));
    }
    for (size_t index = 0; index < count; index++) {
        sorted[index] = &ids[index];
    }
    qsort(sorted, count, sizeof(void *), by_job_and_rank);
    const weft_introductions all = {ids, addresses, room};
    int error = MPI_SUCCESS;
    for (size_t first = 0, end = 0; first < count && !error; first = end) {
        while (end < count && sorted[end]->job == sorted[first]->job) {
            end++;
        }
        const int number = number_of(sorted[first]->job);
        if (number != WEFT_OWN_JOB) {
            error = weft_address_vector_add(&jobs[number]->met, &all, sorted + first, end - first);
        }
    }
    free(sorted);
    return error;
}

void weft_jobs_lose(weft_process process, bool needed)
{
    other_job *job = jobs[process.job];
    job_member *peer = member_of(process);
    if ((weft_farewell_break(&peer->remote.use) || needed) && !job->lost) {
        job->lost = peer;
        job->needed = needed;
        job->lost_at = weft_now();
        self.any_lost = true;
    }
    if (!peer->broken) {
        peer->broken = true;
        peer->remote.use.gone = true;
        peer->next_broken = self.broken;
        self.broken = peer;
    }
}

static void on_broken(void *peer, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    weft_ucx_failed_here(status);
    weft_jobs_lose(((job_member *)peer)->process, false);
}

void weft_jobs_connect(weft_process process)
{
    job_member *peer = member_of(process);
    const char *address =
        peer->address->addresses + (peer->remote.near ? peer->address->bytes[0] : 0);
    const ucs_status_t status =
        weft_ucx_worker_dial(weft_ucx_worker_of(process), address,
                             (ucp_err_handler_t){on_broken, peer}, &peer->remote.endpoint);
    if (status != UCS_OK) {
        on_broken(peer, NULL, status);
    }
}

void weft_jobs_tend(void)
{
    for (; self.broken; self.broken = self.broken->next_broken) {
        weft_ucx_hang_up(&self.broken->remote, false);
    }
}

void weft_jobs_greet(const weft_group *group)
{
    /* Each rank begins elsewhere, so that no one process has all the connections. */
    for (int step = 0; step < group->size; step++) {
        const weft_process member =
            weft_group_member(group, (int)(((size_t)weft_here.rank + step) % group->size));
        if (member.job == WEFT_OWN_JOB) {
            continue;
        }
        other_job *job = jobs[member.job];
        weft_jobs_connected = job->connected = true;
        if (!job->watched || !weft_connection_in_use(&job->watched->remote.use)) {
            job->watched = member_of(member);
            weft_ucx_signal(member, WEFT_SIGNAL_QUESTION);
        }
    }
}

/* A job that is not connected may not be polling, so it can neither answer nor be dialled. */
void weft_jobs_say_farewell(bool for_good)
{
    WEFT_FOR_EACH_RANK(entry, &weft_network.peers) {
        if (weft_connection_in_use(&((weft_ucx_peer *)entry->record)->use)) {
            weft_ucx_signal((weft_process){WEFT_OWN_JOB, entry->rank},
                            WEFT_SIGNAL_FAREWELL | WEFT_SIGNAL_QUESTION);
        }
    }
    FOR_EACH_JOB(job) {
        const weft_signal farewell = WEFT_SIGNAL_FAREWELL | (for_good ? WEFT_SIGNAL_FOR_GOOD : 0) |
                                     (job->connected ? WEFT_SIGNAL_QUESTION : 0);
        WEFT_FOR_EACH_RANK(entry, &job->members) {
            const job_member *peer = (job_member *)entry->record;
            if (weft_connection_in_use(&peer->remote.use) &&
                (job->connected || peer->remote.endpoint)) {
                weft_ucx_signal(peer->process, farewell);
            } else if (for_good && peer->remote.endpoint) {
                /* It may have no connection whose break would let it forget this job. */
                weft_ucx_signal(peer->process, WEFT_SIGNAL_FAREWELL | WEFT_SIGNAL_FOR_GOOD);
            }
        }
    }
}

void weft_jobs_disconnect(void)
{
    bool any = false;
    FOR_EACH_JOB(job) {
        job->connected = job->connected && weft_comms_include(job->number, &job->context);
        any |= job->connected;
    }
    weft_jobs_connected = any;
}

/* Two processes number the packets between them for as long as both live. So a member that has
 * been talked to cannot be forgotten sooner, and the others may be met afresh. */
static bool has_ended(const other_job *job)
{
    if (!job->watched || !job->watched->remote.use.gone) {
        return false;
    }
    WEFT_FOR_EACH_RANK(entry, &job->members) {
        const weft_ucx_peer *remote = &((job_member *)entry->record)->remote;
        if (!remote->use.gone && (remote->endpoint || remote->delivered > 0)) {
            return false;
        }
    }
    return true;
}

void weft_jobs_forget_ended(bool (*let_go)(int job))
{
    weft_jobs_tend();
    bool any_connected = false;
    for (other_job *job = job_at(self.all.first), *next; job; job = next) {
        next = job_at(job->link.next);
        if (weft_job_references[job->number] > 0 || !has_ended(job) || !let_go(job->number)) {
            any_connected |= job->connected;
            continue;
        }
        WEFT_FOR_EACH_RANK(entry, &job->members) {
            job_member *peer = (job_member *)entry->record;
            weft_farewell_break(&peer->remote.use);
            weft_ucx_hang_up(&peer->remote, false);
        }
        weft_jobs_tend(); /* A connection may break as it is closed. */
        remove_job(job);
    }
    weft_jobs_connected = any_connected;
}

static int failure_of(const job_member *peer)
{
    if (peer->remote.use.finished) {
        return weft_fail(MPI_ERR_PROC_ABORTED,
                         "rank %d of a connected job, on %s, has called MPI_Finalize without "
                         "receiving a message from this rank. Receive every message first.",
                         peer->process.rank, peer->address->host);
    }
    return weft_fail(MPI_ERR_PROC_ABORTED,
                     "rank %d of a connected job, on %s, has died or cannot be reached, so this "
                     "job cannot go on. Look for the cause in that job's output. Jobs outlive each "
                     "other only after MPI_Comm_disconnect.",
                     peer->process.rank, peer->address->host);
}

static void probe_jobs(void)
{
    if (!weft_jobs_connected || weft_now() < self.probe_due) {
        return;
    }
    self.probe_due = weft_now() + WEFT_PROBE_INTERVAL;
    FOR_EACH_JOB(job) {
        const job_member *peer = job->watched;
        if (job->connected && peer->remote.endpoint && !peer->remote.use.gone) {
            weft_probe(weft_ucx_worker_of(peer->process), peer->remote.endpoint,
                       &peer->address->target);
        }
    }
}

/* The grace also lets a disconnection finish, and a farewell be heard after the break. */
int weft_jobs_check(void)
{
    probe_jobs();
    if (!self.any_lost) {
        return MPI_SUCCESS;
    }
    bool undecided = false;
    FOR_EACH_JOB(job) {
        if (job->lost && weft_now() - job->lost_at < WEFT_FAILURE_GRACE) {
            undecided = true;
        } else if (job->lost && (job->needed || !job->lost->remote.use.finished) &&
                   weft_comms_include(job->number, &job->context)) {
            return failure_of(job->lost);
        } else {
            job->lost = NULL;
        }
    }
    self.any_lost = undecided;
    return MPI_SUCCESS;
}

/* Closing a connection polls the others, so all are closed before any is freed. */
void weft_jobs_stop(void)
{
    FOR_EACH_JOB(job) {
        WEFT_FOR_EACH_RANK(entry, &job->members) {
            weft_ucx_hang_up(&((job_member *)entry->record)->remote, true);
        }
    }
    while (self.all.first) {
        remove_job(job_at(self.all.first));
    }
    weft_table_stop(&self.by_name, NULL);
    weft_jobs_connected = false;
    self = (struct jobs_state){0};
}
