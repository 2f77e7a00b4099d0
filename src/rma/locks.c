#include "rma/locks.h"

#include "base/error.h"
#include "p2p/p2p.h"
#include "rma/epochs.h"
#include "rma/line.h"
#include "rma/shared_locks.h"

/* Where no other rank needs this one's help with the window. */
enum {
    CALLS_A_PROGRESS = 32
};

static int ask_agent(weft_window *window, int rank, bool exclusive)
{
    WEFT_TRY(weft_line_order(window, rank, exclusive ? WEFT_LOCK_EXCLUSIVE : WEFT_LOCK_SHARED));
    window->targets[rank].taken = true;
    return MPI_SUCCESS;
}

static int confirm(weft_window *window, int rank)
{
    WEFT_TRY(weft_line_order(window, rank, WEFT_CONFIRM));
    return weft_line_wait(window, rank);
}

static int take(weft_window *window, int rank, bool exclusive)
{
    if (window->agent) {
        WEFT_TRY(ask_agent(window, rank, exclusive));
        return confirm(window, rank);
    }
    return weft_shared_locks_take(window, rank, rank + 1, exclusive);
}

/* Where there is an agent, the caller then waits for the line. */
static int give_back(weft_window *window, int rank)
{
    weft_target *target = &window->targets[rank];
    const bool taken = target->taken;
    target->open = false;
    target->taken = false;
    if (window->agent) {
        return weft_line_order(window, rank, taken ? WEFT_UNLOCK : WEFT_CONFIRM);
    }
    return taken ? weft_shared_lock_release(window, rank) : MPI_SUCCESS;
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
    weft_target *target = &window->targets[rank];
    if (target->locked) {
        return weft_fail(MPI_ERR_RMA_SYNC,
                         "this rank has a lock on rank %d's window already. Call MPI_Win_unlock "
                         "first.",
                         rank);
    }
    target->locked = true; /* before the wait, in which other threads run */
    window->locks++;
    window->fenced = false;
    const int error = unchecked ? MPI_SUCCESS : take(window, rank, type == MPI_LOCK_EXCLUSIVE);
    target->locked = target->open = !error;
    window->locks -= error != MPI_SUCCESS;
    return error;
}

int weft_window_unlock(weft_window *window, int rank)
{
    if (rank == MPI_PROC_NULL) {
        return MPI_SUCCESS;
    }
    if (!window->targets[rank].locked) {
        WEFT_TRY(weft_window_check_closed(window, WEFT_LOCK_ALL));
        return not_locked(rank);
    }
    window->targets[rank].locked = false;
    window->locks--;
    WEFT_TRY(give_back(window, rank));
    WEFT_TRY(weft_line_wait(window, rank));
    return weft_window_sync(window);
}

static int give_back_all(weft_window *window)
{
    int first = MPI_SUCCESS;
    for (int rank = 0; rank < window->comm->size; rank++) {
        weft_keep_first(&first, give_back(window, rank));
    }
    return first;
}

int weft_window_lock_all(weft_window *window, bool unchecked)
{
    WEFT_TRY(weft_window_check_closed(window, WEFT_FENCE | WEFT_START | WEFT_LOCK | WEFT_LOCK_ALL));
    if (!unchecked) {
        /* The program's own loads and stores need the lock too. */
        WEFT_TRY(window->agent ? take(window, window->comm->rank, false)
                               : weft_shared_locks_take(window, 0, window->comm->size, false));
    }
    for (int rank = 0; rank < window->comm->size; rank++) {
        window->targets[rank].open = unchecked || window->targets[rank].taken;
    }
    window->all_locked = true;
    window->fenced = false;
    return MPI_SUCCESS;
}

int weft_window_lock_late(weft_window *window, int rank)
{
    weft_target *target = &window->targets[rank];
    WEFT_TRY(target->taken ? MPI_SUCCESS : ask_agent(window, rank, false));
    /* An access on the line waits behind the lock by itself. */
    WEFT_TRY(target->guard ? confirm(window, rank) : MPI_SUCCESS);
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
    WEFT_TRY(give_back_all(window));
    WEFT_TRY(weft_lines_flush(window, false));
    return weft_window_sync(window);
}

WEFT_NOINLINE static int make_progress(void)
{
    return weft_progress_once();
}

static int keep_moving(weft_window *window)
{
    return window->agent || ++window->calls % CALLS_A_PROGRESS == 0 ? make_progress() : MPI_SUCCESS;
}

int weft_window_flush(weft_window *window, int rank, bool remotely)
{
    if (weft_unlikely(rank == MPI_PROC_NULL)) {
        return MPI_SUCCESS;
    }
    const weft_target *target = &window->targets[rank];
    if (weft_unlikely(!target->locked && !window->all_locked)) {
        return not_locked(rank);
    }
    if (weft_unlikely(target->line)) {
        WEFT_TRY(remotely ? confirm(window, rank) : weft_line_wait(window, rank));
    }
    /* A program may flush a shared window to complete stores of its own. */
    const bool needs_fence = window->stored || window->flavor == MPI_WIN_FLAVOR_SHARED;
    return needs_fence ? weft_window_sync(window) : keep_moving(window);
}

int weft_window_flush_all(weft_window *window, bool remotely)
{
    if (!window->locks && !window->all_locked) {
        return weft_fail(MPI_ERR_RMA_SYNC, "this rank has no lock on the window. Call MPI_Win_lock "
                                           "or MPI_Win_lock_all first.");
    }
    WEFT_TRY(weft_lines_flush(window, remotely));
    return weft_window_sync(window);
}

int weft_window_sync(weft_window *window)
{
    window->stored = false;
    atomic_thread_fence(memory_order_seq_cst);
    return keep_moving(window);
}
