/* Fortran's special arguments, such as MPI_IN_PLACE, which are told by their addresses.
 *
 * Each is a common block that all three bindings share. */
#pragma once

#include "api/fortran/ignored_statuses.h"
#include "fortran/binding.h"

WEFT_BLOCK extern int weft_bottom_, weft_in_place_, weft_buffer_automatic_, weft_unweighted_,
    weft_weights_empty_, weft_errcodes_ignore_;
WEFT_BLOCK extern char weft_argv_null_, weft_argvs_null_;

static inline void *weft_address_from(void *address)
{
    return address == &weft_bottom_             ? MPI_BOTTOM
           : address == &weft_in_place_         ? MPI_IN_PLACE
           : address == &weft_buffer_automatic_ ? MPI_BUFFER_AUTOMATIC
                                                : address;
}

static inline void *weft_address_back(void *address)
{
    return address == MPI_BUFFER_AUTOMATIC ? &weft_buffer_automatic_ : address;
}

static inline MPI_Status *weft_status_from(void *status)
{
    return status == &weft_status_ignore_ || status == &weft_statuses_ignore_ ? MPI_STATUS_IGNORE
                                                                              : status;
}

static inline int *weft_integers_from(void *integers)
{
    return integers == &weft_unweighted_        ? MPI_UNWEIGHTED
           : integers == &weft_weights_empty_   ? MPI_WEIGHTS_EMPTY
           : integers == &weft_errcodes_ignore_ ? MPI_ERRCODES_IGNORE
                                                : integers;
}
