/* The calls that open, flush and end a window's epochs. */
#include "api/windows.h"
#include "api/work.h"

enum {
    ASSERTIONS = MPI_MODE_NOCHECK | MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT | MPI_MODE_NOSTORE |
                 MPI_MODE_NOSUCCEED
};

int weft_check_assert(int assert)
{
    return WEFT_REQUIRE(!(assert & ~ASSERTIONS),
                        weft_fail(MPI_ERR_ASSERT,
                                  "assert is %d. Pass 0, or constants such as MPI_MODE_NOCHECK "
                                  "joined with |.",
                                  assert));
}

int weft_check_lock_type(int type)
{
    return WEFT_REQUIRE(type == MPI_LOCK_SHARED || type == MPI_LOCK_EXCLUSIVE,
                        weft_fail(MPI_ERR_LOCKTYPE,
                                  "lock_type is %d. Pass MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE.",
                                  type));
}

int weft_api_win_fence(int assert, weft_window *window)
{
    if (weft_checking()) {
        WEFT_TRY(weft_window_check_closed(window, WEFT_ANY_EPOCH & ~WEFT_FENCE));
        WEFT_TRY(weft_checked_fence(window));
    }
    return weft_window_fence(window, assert &MPI_MODE_NOSUCCEED);
}

int weft_api_win_complete(weft_window *window)
{
    WEFT_TRY(weft_checking() && window->started ? weft_checked_complete(window) : MPI_SUCCESS);
    return weft_window_complete(window);
}

static int end_exposure(weft_window *window, bool wait, int *ended)
{
    WEFT_TRY(weft_window_end_exposure(window, wait, ended));
    if (weft_checking() && *ended) {
        weft_checked_exposure(window);
    }
    return MPI_SUCCESS;
}

int weft_api_win_wait(weft_window *window)
{
    int ended;
    return end_exposure(window, true, &ended);
}

int weft_api_win_test(weft_window *window, int *flag)
{
    return end_exposure(window, false, flag);
}
