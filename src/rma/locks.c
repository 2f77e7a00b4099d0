#include "rma/locks.h"

#include "base/error.h"
#include "engine/wait.h"
#include "rma/epochs.h"
#include "rma/origin.h"
#include "rma/shared_locks.h"

/* How often a flush makes progress, where no other rank needs this one's help with the window. */
enum {
    CALLS_A_PROGRESS = 32
};

static int start_taking(weft_window *window, weft_target *target, bool exclusive)
{
    WEFT_TRY(weft_endpoint_synchronize(
        window, target, exclusive ? WEFT_AM_RMA_LOCK_EXCLUSIVE : WEFT_AM_RMA_LOCK_SHARED));
    target->taken = true;
    return MPI_SUCCESS;
}

static int take(weft_window *window, weft_target *target, bool exclusive)
{
    if (window->serving) {
        WEFT_TRY(start_taking(window, target, exclusive));
        return weft_endpoint_flush(window, target, false);
    }
    return weft_shared_locks_take(window, target->rank, target->rank + 1, exclusive);
}

/* Unless every rank maps the window, the caller must then wait for the target's endpoint. */
static int give_back(weft_window *window, weft_target *target)
{
    const bool taken = target->taken;
    target->open = false;
    target->taken = false;
    if (window->serving) {
        return weft_endpoint_synchronize(window, target,
                                         taken ? WEFT_AM_RMA_UNLOCK : WEFT_AM_RMA_FLUSH);
    }
    int first = target->direct ? MPI_SUCCESS : weft_endpoint_flush(window, target, false);
    weft_keep_first(&first, taken ? weft_shared_lock_release(window, target->rank) : MPI_SUCCESS);
    return first;
}

WEFT_COLD static int not_locked(int rank)
{
    return weft_fail(MPI_ERR_RMA_SYNC,
                     "this rank has no lock on rank %d's window. Call MPI_Win_lock first.", rank);
}

int weft_window_lock(weft_window *window, int type, int rank, bool unchecked)
{
    if (rank == MPI_PROC_NULL) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(weft_window_check_closed(window, WEFT_FENCE | WEFT_START | WEFT_LOCK_ALL));
    weft_target *target = weft_target_of(window, rank);
    if (target->locked) {
        return weft_fail(MPI_ERR_RMA_SYNC,
                         "this rank has a lock on rank %d's window already. Call MPI_Win_unlock "
                         "first.",
                         rank);
    }
    target->locked = true; /* before the wait, in which other threads run */
    window->locks++;
    window->fenced = false;
    const int error = unchecked ? MPI_SUCCESS : take(window, target, type == MPI_LOCK_EXCLUSIVE);
    target->locked = target->open = !error;
    window->locks -= error != MPI_SUCCESS;
    return error;
}

int weft_window_unlock(weft_window *window, int rank)
{
    if (rank == MPI_PROC_NULL) {
        return MPI_SUCCESS;
    }
    weft_target *target = weft_target_of(window, rank);
    if (!target->locked) {
        WEFT_TRY(weft_window_check_closed(window, WEFT_LOCK_ALL));
        return not_locked(rank);
    }
    target->locked = false;
    window->locks--;
    weft_background_relieve();
    WEFT_TRY(give_back(window, target));
    WEFT_TRY(window->serving ? weft_endpoint_flush(window, target, false) : MPI_SUCCESS);
    return weft_window_sync(window);
}

static void note_reached(weft_window *window, weft_target *target)
{
    if (!target->listed) {
        target->listed = true;
        weft_list_append(&window->reached, &target->link);
    }
}

static int give_back_all(weft_window *window)
{
    int first = MPI_SUCCESS;
    for (int rank = 0; !window->serving && rank < window->comm->size; rank++) {
        weft_keep_first(&first, give_back(window, &window->targets[rank]));
    }
    for (weft_link *link; (link = weft_list_pop(&window->reached));) {
        weft_target *target = weft_container_of(link, weft_target, link);
        target->listed = false;
        weft_keep_first(&first, give_back(window, target));
    }
    return first;
}

static int lock_all_mapped(weft_window *window)
{
    const int size = window->comm->size;
    WEFT_TRY(window->all_unchecked ? MPI_SUCCESS : weft_shared_locks_take(window, 0, size, false));
    for (int rank = 0; rank < size; rank++) {
        window->targets[rank].open = true;
    }
    return MPI_SUCCESS;
}

int weft_window_lock_all(weft_window *window, bool unchecked)
{
    WEFT_TRY(weft_window_check_closed(window, WEFT_FENCE | WEFT_START | WEFT_LOCK | WEFT_LOCK_ALL));
    window->all_unchecked = unchecked;
    /* The program's own loads and stores need the lock too. */
    WEFT_TRY(window->serving ? weft_window_lock_late(window, window->own)
                             : lock_all_mapped(window));
    window->all_locked = true;
    window->fenced = false;
    return MPI_SUCCESS;
}

int weft_window_lock_late(weft_window *window, weft_target *target)
{
    note_reached(window, target);
    if (!window->all_unchecked) {
        WEFT_TRY(target->taken ? MPI_SUCCESS : start_taking(window, target, false));
        /* Accesses queue behind the lock, but those to local memory would all be slower for it. */
        const bool is_local = target->update_lock || target == window->own;
        WEFT_TRY(is_local ? weft_endpoint_flush(window, target, false) : MPI_SUCCESS);
    }
    target->open = true;
    return MPI_SUCCESS;
}

int weft_window_unlock_all(weft_window *window)
{
    if (!window->all_locked) {
        return weft_fail(MPI_ERR_RMA_SYNC, "this rank has not locked the whole window. Call "
                                           "MPI_Win_lock_all first, or use MPI_Win_unlock.");
    }
    window->all_locked = false;
    weft_background_relieve();
    WEFT_TRY(give_back_all(window));
    WEFT_TRY(weft_endpoints_flush(window, false));
    return weft_window_sync(window);
}

WEFT_NOINLINE static int make_progress(void)
{
    return weft_progress_once();
}

static int keep_moving(weft_window *window)
{
    return window->serving || ++window->calls % CALLS_A_PROGRESS == 0 ? make_progress()
                                                                      : MPI_SUCCESS;
}

int weft_window_flush(weft_window *window, int rank, bool remotely)
{
    if (weft_unlikely(rank == MPI_PROC_NULL)) {
        return MPI_SUCCESS;
    }
    weft_target *target = weft_target_of(window, rank);
    if (weft_unlikely(!target->locked && !window->all_locked)) {
        return not_locked(rank);
    }
    weft_background_relieve();
    WEFT_TRY(weft_likely(target->direct) ? MPI_SUCCESS
                                         : weft_endpoint_flush(window, target, remotely));
    /* A program may flush a shared window to complete stores of its own. */
    const bool needs_fence = window->stored || window->flavor == MPI_WIN_FLAVOR_SHARED;
    return needs_fence ? weft_window_order(window) : keep_moving(window);
}

int weft_window_flush_all(weft_window *window, bool remotely)
{
    if (!window->locks && !window->all_locked) {
        return weft_fail(MPI_ERR_RMA_SYNC, "this rank has no lock on the window. Call MPI_Win_lock "
                                           "or MPI_Win_lock_all first.");
    }
    WEFT_TRY(weft_endpoints_flush(window, remotely));
    return weft_window_order(window);
}

int weft_window_sync(weft_window *window)
{
    WEFT_TRY(weft_window_follow_copies(window));
    return weft_window_order(window);
}

int weft_window_order(weft_window *window)
{
    window->stored = false;
    atomic_thread_fence(memory_order_seq_cst);
    return keep_moving(window);
}
