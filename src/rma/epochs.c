#include "rma/epochs.h"

#include "base/error.h"
#include "coll/coll.h"
#include "p2p/p2p.h"
#include "rma/locks.h"
#include "rma/origin.h"
#include "rma/protocol.h"

#include <stdlib.h>
#include <strings.h>

static int open_epochs(const weft_window *window)
{
    return (window->unfenced ? WEFT_FENCE : 0) | (window->started ? WEFT_START : 0) |
           (window->posted ? WEFT_POST : 0) | (window->locks ? WEFT_LOCK : 0) |
           (window->all_locked ? WEFT_LOCK_ALL : 0);
}

int weft_window_check_closed(const weft_window *window, int kinds)
{
    static const char *const calls[][2] = {
        {"fence", "fence"}, {"start", "complete"},      {"post", "wait"},
        {"lock", "unlock"}, {"lock_all", "unlock_all"},
    };
    const int found = ffs(open_epochs(window) & kinds);
    if (weft_unlikely(found)) {
        return weft_fail(MPI_ERR_RMA_SYNC,
                         "the epoch that MPI_Win_%s opened on %s is still open. End it with "
                         "MPI_Win_%s first.",
                         calls[found - 1][0], weft_object_name(&window->object),
                         calls[found - 1][1]);
    }
    return MPI_SUCCESS;
}

int weft_window_admit(weft_window *window, weft_target *target)
{
    if (window->all_locked) {
        return weft_window_lock_late(window, target);
    }
    if (window->fenced) {
        window->unfenced = true;
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_RMA_SYNC, "no epoch on %s covers rank %d. %s",
                     weft_object_name(&window->object), target->rank,
                     window->started ? "Put it in the group that MPI_Win_start is given."
                     : window->locks ? "Lock that rank too."
                                     : "Call MPI_Win_fence, MPI_Win_start or MPI_Win_lock first.");
}

int weft_window_barrier(weft_window *window)
{
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, window->comm));
    weft_barrier(&plan);
    return weft_plan_finish(&plan);
}

int weft_window_fence(weft_window *window, bool last)
{
    WEFT_TRY(weft_window_check_closed(window, WEFT_ANY_EPOCH & ~WEFT_FENCE));
    window->fenced = !last;
    window->unfenced = false;
    int first = weft_endpoints_flush(window, true);
    weft_keep_first(&first, weft_window_follow_copies(window));
    weft_keep_first(&first, weft_window_barrier(window));
    return first;
}

/* Post and start. Their messages are sent whatever the program asserts, so the two sides agree. */

static int find_ranks(const weft_window *window, const weft_group *group, int **ranks)
{
    int *found;
    WEFT_TRY(WEFT_ALLOCATE(found, group->size));
    for (int i = 0; i < group->size; i++) {
        found[i] = weft_group_rank_of(window->comm->group, weft_group_member(group, i));
        if (found[i] == MPI_UNDEFINED) {
            free(found);
            return weft_fail(MPI_ERR_GROUP,
                             "rank %d of the group has no part in %s. Make the group from what "
                             "MPI_Win_get_group gives.",
                             i, weft_object_name(&window->object));
        }
    }
    *ranks = found;
    return MPI_SUCCESS;
}

/* Starts an empty message to or from each rank, as a part of `parent`. */
static void signal_each(weft_request *parent, weft_request_kind kind, const int *ranks, int count,
                        int tag)
{
    const weft_buffer nothing = weft_bytes(NULL, 0);
    for (int i = 0; i < count && !parent->error; i++) {
        weft_request_set_error(
            parent, weft_start_part(parent, kind, parent->comm, &nothing, ranks[i], tag));
    }
}

static int finish(weft_request *parent)
{
    weft_wait_until(parent, 1);
    const int error = parent->error;
    weft_request_free(parent);
    return error;
}

/* Exchanges a signal with each started rank, and opens or closes it to accesses. */
static int turn_started(weft_window *window, bool open)
{
    weft_request *signals;
    WEFT_TRY(weft_request_new_empty(WEFT_REQUEST_PARENT, window->comm, &signals));
    signal_each(signals, open ? WEFT_REQUEST_RECEIVE : WEFT_REQUEST_SEND, window->started,
                window->started_count, open ? WEFT_TAG_POST : WEFT_TAG_COMPLETE);
    for (int i = 0; i < window->started_count; i++) {
        weft_target_of(window, window->started[i])->open = open;
    }
    return finish(signals);
}

int weft_window_start(weft_window *window, const weft_group *group)
{
    WEFT_TRY(weft_window_check_closed(window, WEFT_ANY_EPOCH & ~WEFT_POST));
    WEFT_TRY(find_ranks(window, group, &window->started));
    window->started_count = group->size;
    window->fenced = false;
    return turn_started(window, true);
}

int weft_window_complete(weft_window *window)
{
    if (!window->started) {
        return weft_fail(MPI_ERR_RMA_SYNC,
                         "no epoch has been started on %s. Call MPI_Win_start first.",
                         weft_object_name(&window->object));
    }
    int first = weft_endpoints_flush(window, true);
    weft_keep_first(&first, turn_started(window, false));
    free(window->started);
    window->started = NULL;
    return first;
}

int weft_window_post(weft_window *window, const weft_group *group)
{
    WEFT_TRY(weft_window_check_closed(window, WEFT_FENCE | WEFT_POST));
    WEFT_TRY(weft_window_follow_copies(window));
    int *ranks;
    WEFT_TRY(find_ranks(window, group, &ranks));
    const int error = weft_request_new_empty(WEFT_REQUEST_PARENT, window->comm, &window->posted);
    if (!error) {
        signal_each(window->posted, WEFT_REQUEST_RECEIVE, ranks, group->size, WEFT_TAG_COMPLETE);
        signal_each(window->posted, WEFT_REQUEST_SEND, ranks, group->size, WEFT_TAG_POST);
    }
    free(ranks);
    return error ? error : window->posted->error;
}

int weft_window_end_exposure(weft_window *window, bool wait, int *ended)
{
    WEFT_TRY(wait ? MPI_SUCCESS : weft_progress_once());
    weft_request *posted = window->posted;
    if (!posted) {
        return weft_fail(MPI_ERR_RMA_SYNC,
                         "%s is not exposed to any group. Call MPI_Win_post first.",
                         weft_object_name(&window->object));
    }
    *ended = wait || posted->pending == 1;
    if (!*ended) {
        return MPI_SUCCESS;
    }
    window->posted = NULL;
    return finish(posted);
}
