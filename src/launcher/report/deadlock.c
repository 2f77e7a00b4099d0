#include "launcher/report/deadlock.h"

#include "launcher/clock.h"
#include "launcher/quit.h"
#include "launcher/report/where.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    ROUND_MILLISECONDS = 250,
    LOOKS = 4, /* polls by a stuck rank; two would do */
};

typedef struct rank_watch {
    pid_t process; /* that holds its wait state, or 0 */
    int descriptor;
    uint64_t idle_period;
    uint64_t looks;
} rank_watch;

deadlock_watch deadlock_watch_new(uint64_t job, int size)
{
    return (deadlock_watch){
        .job = job,
        .size = size,
        .ranks = allocate(size, sizeof(rank_watch)),
        .next_round = clock_now() + ROUND_MILLISECONDS,
    };
}

/* The wait states of this job, without those of the jobs that it has started. The caller frees
 * them. */
static found_rank *gather_own(const deadlock_watch *watch, size_t *kept)
{
    size_t count;
    found_rank *found = where_gather(getpid(), &count);
    *kept = 0;
    for (size_t index = 0; index < count; index++) {
        if (found[index].state.job == watch->job && found[index].state.rank < watch->size) {
            found[(*kept)++] = found[index];
        }
    }
    return found;
}

/* Finds the ranks' wait states. That reads all of /proc, so the longer the search has been
 * fruitless, the rarer it is. */
static void search(deadlock_watch *watch)
{
    const int64_t now = clock_now();
    if (watch->lost_since && now < watch->next_search) {
        return;
    }
    watch->lost_since = watch->lost_since ? watch->lost_since : now;
    watch->next_search = now + (now - watch->lost_since) / 2;

    size_t count;
    found_rank *found = gather_own(watch, &count);
    for (size_t index = 0; index < count; index++) {
        rank_watch *rank = &watch->ranks[found[index].state.rank];
        watch->lost_since = rank->process ? watch->lost_since : 0;
        rank->process = found[index].process.id;
        rank->descriptor = found[index].descriptor;
    }
    free(found);
}

static bool read_wait_state(deadlock_watch *watch, int rank, weft_wait_state *state)
{
    rank_watch *known = &watch->ranks[rank];
    if (!known->process) {
        search(watch);
    }
    if (!known->process || !weft_wait_state_read(known->process, known->descriptor, state) ||
        state->job != watch->job || state->rank != rank) {
        known->process = 0;
    }
    return known->process;
}

static bool have_all_started_or_ended(const deadlock_watch *watch, const job_exit_status *outcome)
{
    for (int rank = 0; rank < watch->size; rank++) {
        if (outcome->phases[rank] == PHASE_OUTSIDE_MPI && !outcome->ended[rank]) {
            return false;
        }
    }
    return true;
}

/* A rank that has finalised and still holds its wait state has only closed its sessions. */
static bool may_open_a_session(const deadlock_watch *watch, const job_exit_status *outcome)
{
    size_t count;
    found_rank *found = gather_own(watch, &count);
    bool may = false;
    for (size_t index = 0; index < count; index++) {
        may |= outcome->phases[found[index].state.rank] == PHASE_FINALIZED;
    }
    free(found);
    return may;
}

static bool is_proved(deadlock_watch *watch, const job_exit_status *outcome)
{
    static weft_wait_state state;
    const bool was_suspected = watch->suspected;
    watch->suspected = false;
    bool same = was_suspected;
    bool looked = true;
    int waiting = 0;
    uint32_t in_transit = 0;
    for (int rank = 0; rank < watch->size; rank++) {
        rank_watch *known = &watch->ranks[rank];
        if (outcome->phases[rank] == PHASE_FINALIZED ||
            outcome->phases[rank] == PHASE_OUTSIDE_MPI) {
            same &= known->idle_period == 0;
            known->idle_period = 0;
            continue;
        }
        if (!read_wait_state(watch, rank, &state) || !state.stuck) {
            return false;
        }
        same &= known->idle_period == state.idle_period;
        known->idle_period = state.idle_period;
        known->looks = was_suspected ? known->looks : state.looks;
        looked &= state.looks >= known->looks + LOOKS;
        in_transit += state.in_transit;
        waiting++;
    }
    if (!was_suspected && waiting > 0 && waiting < watch->size &&
        may_open_a_session(watch, outcome)) {
        return false;
    }
    watch->suspected = same || !was_suspected;
    return same && looked && waiting > 0 && in_transit == 0;
}

static const char *advice(const found_rank *ranks, size_t count)
{
    for (const found_rank *rank = ranks; rank < ranks + count; rank++) {
        if (rank->state.unbuffered) {
            return WEFT_UNBUFFERED_ADVICE "\n";
        }
        if (rank->state.sending) {
            return "A send may wait for its receive, and a long one always does. Post the receive "
                   "first, or use MPI_Isend or MPI_Sendrecv.\n";
        }
    }
    return "";
}

static void report(const deadlock_watch *watch, job_exit_status *outcome)
{
    size_t count;
    found_rank *found = gather_own(watch, &count);
    if (count > 0) {
        char *text;
        FILE *out = open_text(&text);
        where_print(out, found, count, "has finished MPI, or never used it");
        fputs(advice(found, count), out);
        fclose(out);
        exit_status_record_deadlock(outcome, text);
        free(text);
    }
    free(found);
}

void deadlock_check(deadlock_watch *watch, job_exit_status *outcome)
{
    if (clock_now() < watch->next_round) {
        return;
    }
    if (have_all_started_or_ended(watch, outcome) && is_proved(watch, outcome)) {
        report(watch, outcome);
    }
    watch->next_round = clock_now() + ROUND_MILLISECONDS;
}
