/* Finds a deadlock from within the job, for where mpirun cannot see every rank.
 *
 * Rank 0 asks all ranks how active they have been, and a rank answers only while it is stuck
 * (diag/wait_state.h). If two rounds in a row get the same total, with nothing in the network, then
 * all that was sent has been seen and no rank can be the first to move. The questions disturb the
 * ranks, so they begin only once mpirun has had its time. */
#include "base/clock.h"
#include "check/parts.h"
#include "comm/join.h"
#include "diag/idle.h"
#include "transport/transport.h"

enum {
    DEFERENCE_SECONDS = 3
};

typedef struct {
    uint64_t activity;
    uint64_t in_transit;
} tally;

static uint64_t own_controls; /* that have come, and are no activity */

static void read_control(weft_message *control, tally *sum)
{
    if (sum) {
        sum->activity += ((const tally *)control->data)->activity;
        sum->in_transit += ((const tally *)control->data)->in_transit;
    }
    weft_control_discard(control);
    own_controls++;
}

static tally own_tally(void)
{
    return (tally){weft_worker.activity - own_controls, weft_idle_wait_state()->in_transit};
}

static void report(weft_comm *job)
{
    const weft_wait_state *state = weft_idle_wait_state();
    weft_digest digest = {.examples = 3};
    for (const weft_description *wait = state->descriptions;
         wait < state->descriptions + state->count; wait++) {
        if (wait->topic == WEFT_STATE) {
            weft_witness witness = weft_witness_of((weft_origin){wait->call, NULL},
                                                   weft_plain(wait->wordings[WEFT_EXACT].text));
            witness.location = wait->location;
            weft_digest_add(&digest, 0, &witness);
        }
    }
    weft_messages_list_unreceived(&digest);
    weft_insist(weft_digest_gather(&digest, job));
    if (job->rank == 0) {
        weft_digest_report(&digest,
                           "deadlock: every rank waits for something that no rank can supply.",
                           WEFT_UNBUFFERED_ADVICE);
        weft_fail_job();
    }
}

static void answer(weft_comm *job)
{
    weft_message *control = weft_control_find(job, 0, WEFT_TOPIC_QUESTION);
    if (control) {
        read_control(control, NULL);
        tally own = own_tally();
        own.in_transit +=
            weft_transport_is_network(weft_group_member(job->group, 0)); /* the answer */
        weft_insist(weft_control_send(NULL, job, 0, WEFT_TOPIC_ANSWER, &own, sizeof own));
    } else if ((control = weft_control_find(job, 0, WEFT_TOPIC_STUCK))) {
        read_control(control, NULL);
        report(job);
    }
}

static void ask(weft_comm *job, int64_t idle)
{
    static bool asking;
    static int answers;
    static tally sum;
    static uint64_t earlier; /* the last round's activity, if nothing was in transit */

    for (weft_message *control;
         (control = weft_control_find(job, MPI_ANY_SOURCE, WEFT_TOPIC_ANSWER));) {
        read_control(control, &sum);
        answers++;
    }
    bool due = idle > DEFERENCE_SECONDS * (int64_t)WEFT_SECOND;
    if (asking && answers == job->size - 1) {
        const uint64_t activity = sum.activity + own_tally().activity;
        const bool quiet = (uint32_t)(sum.in_transit + own_tally().in_transit) == 0;
        if (quiet && activity == earlier) {
            weft_insist(weft_job_tell_all(job, WEFT_TOPIC_STUCK));
            report(job);
        }
        due = quiet && !earlier;
        earlier = due ? activity : 0;
        asking = false;
    }
    if (due && !asking) {
        asking = true;
        answers = 0;
        sum = (tally){0};
        weft_insist(weft_job_tell_all(job, WEFT_TOPIC_QUESTION));
    }
}

void weft_deadlock_idle(int64_t nanoseconds)
{
    weft_comm *job = weft_check_job;
    if (!job || !weft_job_has_joined() || !weft_idle_wait_state()->stuck) {
        return;
    }
    if (job->rank == 0) {
        ask(job, nanoseconds);
    } else {
        answer(job);
    }
}
