/* The checks of the one-sided calls. */
#pragma once

#include "api/checks.h"
#include "rma/epochs.h"
#include "rma/locks.h"

static inline int weft_check_win(const char *name, MPI_Win handle, weft_window **window)
{
    *window = weft_handle_object((uintptr_t)handle, WEFT_KIND_WIN);
    return WEFT_REQUIRE(*window, weft_bad_handle(name, handle, WEFT_KIND_WIN));
}

static inline MPI_Win weft_publish_win(uint32_t handle, weft_window *window)
{
    MPI_Win published = weft_publish(handle, window, MPI_WIN_NULL);
    if (window) {
        window->object.handle = published;
    }
    return published;
}

int weft_check_disp_unit(int64_t unit);
int weft_check_assert(int assert);
int weft_check_lock_type(int type);
