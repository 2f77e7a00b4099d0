#include "comm/join.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/plain.h"
#include "engine/wait.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/liveness/health.h"
#include "transport/liveness/heartbeat.h"
#include "transport/shm/segment.h"

enum {
    TELL_INTERVAL = WEFT_SECOND,
    PROBE_INTERVAL = 100 * WEFT_MILLISECOND,
};

static struct {
    bool begun;
    bool ended;
    int error;
} join;

/* A wait for one rank, or for WEFT_EVERY_RANK, which may have many steps. */
typedef struct {
    int rank;
    bool speaks; /* for the other ranks that wait for the same */
    int64_t began;
    int64_t due; /* when the launcher, or else the user, is next told of it */
} start_wait;

typedef struct {
    const start_wait *wait;
    weft_condition *over;
    const void *context;
} step;

static start_wait start_wait_for(int rank, bool speaks)
{
    const int64_t now = weft_now();
    return (start_wait){.rank = rank, .speaks = speaks, .began = now, .due = now + TELL_INTERVAL};
}

static bool is_due(const start_wait *wait)
{
    return wait->speaks && weft_now() >= wait->due;
}

static bool is_over_or_due(const void *context)
{
    const step *present = context;
    return present->over(present->context) || is_due(present->wait);
}

static void print_note(int rank)
{
    weft_runtime_note_wait(rank == WEFT_EVERY_RANK
                               ? "every rank to make it"
                               : weft_phrase_of("rank %d to start MPI", rank).text);
}

/* Only a launcher can tell a rank that is late from one that has ended outside MPI. Weft's own ends
 * the job then. Under another, the user at least learns what the job waits for. */
static void speak(start_wait *wait)
{
    const int64_t note_time = wait->began + WEFT_NOTE_AFTER_SECONDS * (int64_t)WEFT_SECOND;
    if (weft_runtime_tell_awaited(wait->rank)) {
        wait->due = weft_now() + TELL_INTERVAL;
    } else if (weft_now() < note_time) {
        wait->due = note_time;
    } else {
        print_note(wait->rank);
        wait->speaks = false;
    }
}

static int wait_step(start_wait *wait, weft_condition *over, const void *context)
{
    const weft_request awaited = {.kind = WEFT_REQUEST_START, .rank = wait->rank};
    while (!over(context)) {
        if (is_due(wait)) {
            speak(wait);
        }
        WEFT_TRY(weft_wait_for(is_over_or_due, &(step){wait, over, context}, &awaited));
    }
    return MPI_SUCCESS;
}

static bool has_passed(const void *time)
{
    return weft_now() >= *(const int64_t *)time;
}

static bool have_all_joined(const void *unused)
{
    (void)unused;
    return weft_host.control->joined == weft_here.local_size;
}

static bool has_join_ended(const void *unused)
{
    (void)unused;
    return join.ended;
}

static bool has_started(const void *local_rank)
{
    return weft_health_has_started(*(const int *)local_rank);
}

static int meet_other_hosts(start_wait *wait)
{
    weft_runtime_call *fence;
    WEFT_TRY(weft_runtime_fence(weft_transport_wake, &fence));
    return weft_runtime_call_end(fence, wait_step(wait, weft_runtime_call_is_over, fence), NULL);
}

static bool is_mapped_or_failed(const void *unused)
{
    (void)unused;
    return weft_host.control->mapped || weft_heartbeat_start_error();
}

/* A PMIx server drops a client that disconnects from any fence that is pending, and a rank
 * disconnects when it closes its last session. So a host's ranks all come here before any fences.
 */
static int join_in_steps(start_wait *wait)
{
    const int earlier = weft_host.control->joined++;
    if (earlier == weft_here.local_size - 1) {
        weft_host_wake_all();
    }
    wait->speaks = earlier == 0;
    WEFT_TRY(wait_step(wait, have_all_joined, NULL));
    weft_segment_stop_serving();
    weft_host_decide_crowding();
    if (!weft_spans_hosts()) {
        return MPI_SUCCESS;
    }
    /* The fence may hold back no other host, and one that finds the address soon wants an answer.
     * So that is published only now, when nothing but the fence is left to wait for. */
    const bool leads = weft_here.local_rank == 0;
    WEFT_TRY(leads ? weft_heartbeat_open() : MPI_SUCCESS);
    WEFT_TRY(meet_other_hosts(wait));
    WEFT_TRY(leads ? weft_heartbeat_start() : MPI_SUCCESS);
    WEFT_TRY(wait_step(wait, is_mapped_or_failed, NULL));
    return weft_heartbeat_start_error();
}

int weft_join_job(void)
{
    start_wait wait = start_wait_for(WEFT_EVERY_RANK, false);
    if (join.begun) {
        WEFT_TRY(wait_step(&wait, has_join_ended, NULL));
        return join.error;
    }
    join.begun = true;
    join.error = join_in_steps(&wait);
    join.ended = true;
    weft_transport_wake();
    return join.error;
}

bool weft_job_has_joined(void)
{
    return join.ended && !join.error;
}

int weft_join_start(bool joining)
{
    join.begun = false;
    join.ended = false;
    WEFT_TRY(weft_host_announce(joining));
    return weft_here.size == 1 ? weft_join_job() : MPI_SUCCESS;
}

static int probe_until_started(start_wait *wait)
{
    for (;;) {
        weft_runtime_call *probe;
        bool found;
        WEFT_TRY(weft_runtime_probe(wait->rank, WEFT_RANK_KEY, weft_transport_wake, &probe));
        const int error = wait_step(wait, weft_runtime_call_is_over, probe);
        WEFT_TRY(weft_runtime_call_end(probe, error, &found));
        if (found) {
            return weft_host_look_up(wait->rank);
        }
        WEFT_TRY(wait_step(wait, has_passed, &(int64_t){weft_now() + PROBE_INTERVAL}));
    }
}

int weft_await_start(int rank)
{
    if (weft_job_has_joined()) {
        return MPI_SUCCESS;
    }
    const weft_process process = {WEFT_OWN_JOB, rank};
    start_wait wait = start_wait_for(rank, true);
    const int local_rank = weft_local_rank_of(rank);
    if (local_rank >= 0) {
        weft_transport_expect(weft_this_process(), process, 1);
        const int error = wait_step(&wait, has_started, &local_rank);
        weft_transport_expect(weft_this_process(), process, -1);
        WEFT_TRY(error);
    }
    return weft_transport_is_network(process) ? probe_until_started(&wait) : MPI_SUCCESS;
}

/* A host's launcher may end with its last rank, so each host is asked about while it cannot. */
int weft_await_group(const weft_group *group)
{
    if (group->size == weft_here.size) {
        return weft_join_job();
    }
    if (group->size < 2 || weft_group_rank_of(group, weft_this_process()) == MPI_UNDEFINED) {
        return MPI_SUCCESS;
    }
    for (int index = 0; index < group->size; index++) {
        const int rank = weft_group_member(group, index).rank;
        if (weft_local_rank_of(rank) >= 0 || !weft_host_of(rank).known) {
            WEFT_TRY(weft_await_start(rank));
        }
    }
    weft_host_decide_crowding();
    return MPI_SUCCESS;
}
