/* A collective access, as a chain of stages, each with a recorded plan that the progress loop
 * plays.
 *
 * Each stage decides from what the plan before it brought, so every rank goes through the same
 * ones. A file's accesses take turns, which keeps their plans in one order too.
 *
 *   survey -> decide -> [announce -> tally -> move] -> survey -> decide -> ...
 *
 * Each rank chooses for itself whether its data goes through the aggregators (two_phase.h), or
 * through its own system calls. The last survey is the vote on errors (comm/agreement.h). */
#include "base/error.h"
#include "coll/coll.h"
#include "comm/agreement.h"
#include "io/two_phase.h"

#include <stdlib.h>

enum {
    /* If a rank's runs are this long, to aggregate them would only add a copy. */
    LONG_RUN = 256 * 1024,
    /* One host's ranks read through one page cache, which makes the large requests for them. So
     * they aggregate only short runs, of which a sieve would read more than this many times as
     * much. */
    LONG_CACHED_RUN = 8 * 1024,
    MOST_SIEVED = 2,
};

/* What a survey takes the greatest of. */
enum {
    FAILED_RANK,
    IS_UNFINISHED,
    AGGREGATES,
    NEEDS_END,
    MINUS_REACH,
    ANSWERS
};

typedef struct collective collective;
typedef void stage(collective *work, weft_plan *plan);

struct collective {
    weft_access access;
    stage *next;
    bool aggregates; /* this rank's data goes through the aggregators */
    bool moves_own;  /* this rank is to move the rest of its data before the next stage */
    int64_t answers[ANSWERS];
    int64_t tallies[WEFT_TALLIES];
    weft_failure failure;
};

static stage survey;
static stage tally;

static bool is_told_to_aggregate(const weft_file *file)
{
    return file->hints.buffer_size || file->hints.nodes || file->hints.buffering;
}

/* A read is over once it has come to the end of the file. */
static bool is_unfinished(const weft_access *access)
{
    return !access->error && access->left > 0 &&
           weft_view_runs(&access->file->view, access->offset).start < access->end;
}

static int64_t limit_of(const collective *work)
{
    return -work->answers[MINUS_REACH];
}

static void move(collective *work, weft_plan *plan)
{
    const weft_file *file = work->access.file;
    if (work->tallies[WEFT_TALLY_MISSING] != 0) {
        tally(work, plan);
        return;
    }
    work->next = survey;
    if (work->tallies[WEFT_TALLY_FAILED]) {
        return;
    }
    /* A round that stops at a limit says nothing of what lies past it. */
    const bool exchanges = work->tallies[WEFT_TALLY_INTERLEAVED] || is_told_to_aggregate(file) ||
                           limit_of(work) != WEFT_NO_END;
    if (exchanges) {
        weft_two_phase_move(file->two_phase);
    }
    work->moves_own = !exchanges || !work->aggregates;
}

static void tally(collective *work, weft_plan *plan)
{
    weft_two_phase_tally(work->access.file->two_phase, work->tallies);
    weft_allreduce_numbers(plan, MPI_SUM, work->tallies, WEFT_TALLIES);
    work->next = move;
}

static void announce(collective *work, weft_plan *plan)
{
    weft_access *access = &work->access;
    if (!work->answers[AGGREGATES]) {
        work->moves_own = true;
        work->next = survey;
        return;
    }
    weft_two_phase_announce(access, work->aggregates && is_unfinished(access), limit_of(work));
    tally(work, plan);
}

/* Rank 0 asks only now that every rank has come, with its earlier writes done. */
static void find_end(collective *work, weft_plan *plan)
{
    weft_access *access = &work->access;
    if (plan->rank == 0) {
        access->error = weft_disk_size(&access->file->disk, &access->end);
        access->end = access->error ? 0 : (int64_t)weft_min(access->end, WEFT_LAST_POSITION);
    }
    weft_bcast(plan, weft_bytes(&access->end, sizeof access->end), 0);
    work->next = announce;
}

static void decide(collective *work, weft_plan *plan)
{
    work->failure.rank = work->answers[FAILED_RANK];
    if (work->failure.rank >= 0 || !work->answers[IS_UNFINISHED]) {
        weft_failure_explain(plan, work->access.error, &work->failure);
        work->next = NULL;
    } else {
        (work->answers[NEEDS_END] ? find_end : announce)(work, plan);
    }
}

/* Aggregators read only what there is. A rank that met the end by itself would have to ask a
 * network file system whether it is the true one. */
static bool needs_end(const collective *work)
{
    const weft_access *access = &work->access;
    const weft_file *file = access->file;
    return !access->stream.writing && access->end == WEFT_NO_END &&
           (work->aggregates || (file->disk.incoherent && !file->atomic && file->comm->size > 1));
}

static void survey(collective *work, weft_plan *plan)
{
    const weft_access *access = &work->access;
    const bool unfinished = is_unfinished(access);
    const bool aggregates = unfinished && work->aggregates;
    work->answers[FAILED_RANK] = access->error ? plan->rank : -1;
    work->answers[IS_UNFINISHED] = unfinished;
    work->answers[AGGREGATES] = aggregates;
    work->answers[NEEDS_END] = unfinished && needs_end(work);
    work->answers[MINUS_REACH] = -(aggregates ? weft_two_phase_reach(access) : WEFT_NO_END);
    weft_allreduce_numbers(plan, MPI_MAX, work->answers, ANSWERS);
    work->next = decide;
}

/* An atomic access holds one lock over all of a rank's data, so each rank moves its own. */
static bool may_aggregate(const weft_file *file)
{
    return file->comm->size > 1 && !file->atomic && file->hints.buffering != WEFT_BUFFERING_OFF;
}

static bool wants_to_aggregate(const weft_access *access)
{
    const weft_file *file = access->file;
    if (is_told_to_aggregate(file)) {
        return true;
    }
    const weft_positions positions = weft_view_span(&file->view, access->offset, access->left);
    const size_t span = (size_t)(positions.end - positions.start);
    const size_t run = weft_min(access->left, weft_mean_run(file->view.tile->layout));
    if (!access->stream.writing && !weft_file_is_remote(file)) {
        return run < LONG_CACHED_RUN && span > MOST_SIEVED * access->left;
    }
    /* Data with no holes has no other rank's among it, though it may share a grain. Readers of one
     * grain need no aggregator if their hosts cache it. */
    const size_t grain =
        access->stream.writing || file->disk.direct ? (size_t)weft_file_grain(file) : 1;
    return run < (span > access->left ? weft_max(LONG_RUN, grain) : grain);
}

static void finish(collective *work)
{
    weft_access *access = &work->access;
    const weft_file *file = access->file;
    if (!access->request->error && !access->error) {
        access->error = weft_failure_error(&work->failure, weft_object_noun(&file->object));
    }
    weft_access_end(access);
    free(work);
}

static void play_stage(collective *work)
{
    weft_request *request = work->access.request;
    weft_plan *plan;
    request->error = weft_plan_record(request->comm, &plan);
    if (!request->error) {
        work->next(work, plan);
        weft_plan_launch_for(request, plan);
    }
}

static void resume(weft_task *task)
{
    collective *work = weft_container_of(task, collective, access.task);
    weft_access *access = &work->access;
    weft_request *request = access->request;
    if (weft_in_background && access->stream.form->kind == WEFT_REGISTERED) {
        weft_request_postpone(request, task);
        return;
    }
    while (request->pending == 1 && work->next && !request->error) {
        if (work->moves_own && !weft_access_move(access)) {
            weft_request_resume_later(request, task);
            return;
        }
        work->moves_own = false;
        play_stage(work);
    }
    if (request->pending > 1) {
        weft_request_suspend(request, task);
    } else {
        finish(work);
    }
}

/* If an earlier collective access already comes after `earlier`, so does this one, through that. */
static void come_after(weft_access *earlier, weft_request *request)
{
    if (earlier && !earlier->next_collective) {
        earlier->next_collective = request;
        request->pending++;
    }
}

int weft_access_collective(weft_access *access)
{
    collective *work = malloc(sizeof *work);
    if (!work) {
        weft_access_end(access);
        return weft_fail_memory(sizeof *work);
    }
    weft_keep_first(&access->error, weft_two_phase_prepare(access->file));
    *work = (collective){.access = *access, .next = survey};
    work->aggregates =
        may_aggregate(access->file) && is_unfinished(access) && wants_to_aggregate(access);
    weft_task *task = &work->access.task;
    task->resume = resume;
    weft_file *file = access->file;
    come_after(file->last_independent, access->request);
    come_after(file->last_collective, access->request);
    file->last_collective = &work->access;
    if (access->in_slices && access->request->pending == 1) {
        weft_request_schedule(access->request, task);
    } else {
        resume(task);
    }
    return MPI_SUCCESS;
}
