/* One-sided accesses. An origin logs the bytes that it touches in each target. When an
 * active-target epoch ends it sends the log to the target, which looks for conflicts among all that
 * it gets. Under a lock, where other origins may be ordered by any means, an origin looks at its
 * own log alone. */
#include "check/conflicts.h"
#include "check/parts.h"
#include "coll/coll.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_LOGGED = 64 * 1024,
};

typedef struct {
    weft_touch *touches;
    size_t count;
    size_t capacity;
} touch_log;

struct weft_accesses {
    weft_origin *origins;  /* the calls that have made accesses */
    weft_witness *callers; /* the same calls, in the form that is sent */
    size_t caller_count;
    touch_log logs[]; /* for each target */
};

static void append(touch_log *log, weft_touch added)
{
    if (!log->touches || log->count == log->capacity) {
        log->capacity = 2 * log->capacity + 8;
        log->touches = weft_resized(log->touches, log->capacity, sizeof *log->touches);
    }
    log->touches[log->count++] = added;
}

static size_t number_caller(struct weft_accesses *own, weft_origin here)
{
    for (size_t i = 0; i < own->caller_count; i++) {
        if (own->origins[i].site == here.site && own->origins[i].call == here.call) {
            return i;
        }
    }
    own->origins = weft_resized(own->origins, own->caller_count + 1, sizeof *own->origins);
    own->callers = weft_resized(own->callers, own->caller_count + 1, sizeof *own->callers);
    own->origins[own->caller_count] = here;
    own->callers[own->caller_count] = weft_witness_of(here, (weft_phrase){""});
    return own->caller_count++;
}

static void log_touch(touch_log *log, weft_touch added)
{
    weft_touch *last = log->count > 0 ? &log->touches[log->count - 1] : NULL;
    if (last && last->end == added.start && last->kind == added.kind &&
        last->caller == added.caller) {
        last->end = added.end;
    } else if (log->count < MOST_LOGGED) {
        append(log, added);
    }
}

void weft_checked_access(const void *caller, weft_window *window, int rank,
                         const weft_buffer *target, const weft_op *op, bool writes)
{
    if (!window->accesses) {
        window->accesses =
            weft_zeroed(1, sizeof *window->accesses + window->comm->size * sizeof(touch_log));
    }
    touch_log *log = &window->accesses->logs[rank];
    if (log->count == MOST_LOGGED || !weft_is_within_job(window->comm)) {
        return;
    }
    const uint16_t kind = op ? (uintptr_t)op->handle : writes ? WEFT_TOUCH_PUT : WEFT_TOUCH_GET;
    const uint16_t number = number_caller(window->accesses, weft_origin_from(caller));
    for (weft_run_walk next = weft_buffer_runs(target); weft_next_run(&next);) {
        log_touch(log, (weft_touch){next.start, next.start + next.length, window->comm->rank, kind,
                                    number});
    }
}

static weft_witness witness_of(const weft_touch *access, const weft_witness *callers)
{
    const weft_op *op =
        access->kind > WEFT_TOUCH_GET ? weft_op_predefined((MPI_Op)(uintptr_t)access->kind) : NULL;
    weft_witness witness = callers[access->caller];
    witness.deed =
        weft_phrase_of("%s bytes %" PRIu64 " to %" PRIu64 "%s%s",
                       weft_touch_only_reads(access) ? "reads"
                       : op                          ? "updates"
                                                     : "writes",
                       access->start, access->end - 1, op ? " by " : "", op ? op->name : "");
    return witness;
}

_Noreturn static void report(const weft_window *window, int target, const weft_touch found[2],
                             const weft_witness *const callers[2])
{
    const weft_witness first = witness_of(&found[0], callers[0]);
    const weft_witness second = witness_of(&found[1], callers[1]);
    const weft_phrase headline =
        weft_phrase_of("one-sided accesses to rank %d of %s conflict in one epoch.", target,
                       weft_plain_name(window->comm).text);
    weft_fault(headline.text, &first, &second,
               "Their order is undefined. Put a fence or a flush between them, keep them apart, or "
               "make both accumulates with one operation.");
}

int weft_checked_flush(weft_window *window, int rank)
{
    struct weft_accesses *own = window->accesses;
    if (!own || rank == MPI_PROC_NULL) {
        return MPI_SUCCESS;
    }
    weft_touch found[2];
    if (weft_find_conflict(own->logs[rank].touches, own->logs[rank].count, found)) {
        report(window, rank, found, (const weft_witness *[]){own->callers, own->callers});
    }
    own->logs[rank].count = 0;
    return MPI_SUCCESS;
}

int weft_checked_flush_all(weft_window *window)
{
    for (int rank = 0; window->accesses && rank < window->comm->size; rank++) {
        weft_checked_flush(window, rank);
    }
    return MPI_SUCCESS;
}

static bool has_log(const weft_window *window, int rank)
{
    return window->accesses && window->accesses->logs[rank].count > 0;
}

/* The control messages are ahead of what MPI_Win_complete sends, so they have come when the
 * exposure ends. */
int weft_checked_complete(weft_window *window)
{
    struct weft_accesses *own = window->accesses;
    for (int rank = 0; rank < window->comm->size; rank++) {
        if (has_log(window, rank)) {
            WEFT_TRY(weft_control_send(NULL, window->comm, rank, WEFT_TOPIC_CALLERS, own->callers,
                                       own->caller_count * sizeof *own->callers));
            WEFT_TRY(weft_control_send(NULL, window->comm, rank, WEFT_TOPIC_ACCESSES,
                                       own->logs[rank].touches,
                                       own->logs[rank].count * sizeof(weft_touch)));
            own->logs[rank].count = 0;
        }
    }
    return MPI_SUCCESS;
}

/* Adds the logs that have come to `all`, and returns how many they are. */
static int take_logs(const weft_window *window, touch_log *all)
{
    int count = 0;
    for (weft_message *control;
         (control = weft_control_find(window->comm, MPI_ANY_SOURCE, WEFT_TOPIC_ACCESSES));) {
        for (size_t i = 0; i < control->size / sizeof(weft_touch); i++) {
            append(all, ((const weft_touch *)control->data)[i]);
        }
        weft_control_discard(control);
        count++;
    }
    return count;
}

static void judge(const weft_window *window, touch_log *all)
{
    weft_touch found[2];
    if (weft_find_conflict(all->touches, all->count, found)) {
        const weft_message *first =
            weft_control_find(window->comm, found[0].origin, WEFT_TOPIC_CALLERS);
        const weft_message *second =
            weft_control_find(window->comm, found[1].origin, WEFT_TOPIC_CALLERS);
        report(window, window->comm->rank, found,
               (const weft_witness *[]){(const weft_witness *)first->data,
                                        (const weft_witness *)second->data});
    }
    free(all->touches);
    for (weft_message *control;
         (control = weft_control_find(window->comm, MPI_ANY_SOURCE, WEFT_TOPIC_CALLERS));) {
        weft_control_discard(control);
    }
}

void weft_checked_exposure(weft_window *window)
{
    touch_log all = {0};
    take_logs(window, &all);
    judge(window, &all);
}

/* Tells each rank how many logs there are for it. */
static int count_logs(weft_window *window, int *count)
{
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, window->comm));
    int64_t *counts = weft_zeroed(window->comm->size, sizeof *counts);
    for (int rank = 0; rank < window->comm->size; rank++) {
        counts[rank] = has_log(window, rank);
    }
    weft_allreduce_numbers(&plan, MPI_SUM, counts, window->comm->size);
    const int error = weft_plan_finish(&plan);
    *count = (int)counts[window->comm->rank];
    free(counts);
    return error;
}

/* No rank begins the next epoch until every rank has left this, and done the fence itself. */
int weft_checked_fence(weft_window *window)
{
    if (!weft_is_within_job(window->comm)) {
        return MPI_SUCCESS;
    }
    int awaited;
    WEFT_TRY(weft_checked_same_call(window->comm));
    WEFT_TRY(count_logs(window, &awaited));
    WEFT_TRY(weft_checked_complete(window));
    touch_log all = {0};
    while ((awaited -= take_logs(window, &all)) > 0) {
        weft_insist(weft_progress_once());
    }
    judge(window, &all);
    return MPI_SUCCESS;
}

int weft_checked_window_free(weft_window *window)
{
    WEFT_TRY(weft_checked_same_call(window->comm));
    struct weft_accesses *own = window->accesses;
    if (own) {
        for (int rank = 0; rank < window->comm->size; rank++) {
            free(own->logs[rank].touches);
        }
        free(own->origins);
        free(own->callers);
        free(own);
        window->accesses = NULL;
    }
    return MPI_SUCCESS;
}
