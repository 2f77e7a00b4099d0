/* Which accesses are allowed when, and the active-target epochs: fences, and post and start. */
#pragma once

#include "rma/window.h"

/* The kinds of epoch, as bits. A fence's counts only once an access has been made in it. */
enum {
    WEFT_FENCE = 1 << 0,
    WEFT_START = 1 << 1,
    WEFT_POST = 1 << 2,
    WEFT_LOCK = 1 << 3,
    WEFT_LOCK_ALL = 1 << 4,
    WEFT_ANY_EPOCH = (1 << 5) - 1,
};

/* Fails if an epoch of one of these kinds is open. */
int weft_window_check_closed(const weft_window *window, int kinds);

/* Lets an access through to a target that is not `open`, if an epoch covers it. */
WEFT_NOINLINE int weft_window_admit(weft_window *window, weft_target *target);

/* Waits for every rank of the window. */
int weft_window_barrier(weft_window *window);

int weft_window_fence(weft_window *window, bool last);

int weft_window_start(weft_window *window, const weft_group *group);
int weft_window_complete(weft_window *window);

int weft_window_post(weft_window *window, const weft_group *group);

/* MPI_Win_wait, or without `wait` MPI_Win_test. */
int weft_window_end_exposure(weft_window *window, bool wait, int *ended);
