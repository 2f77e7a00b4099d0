/* Fortran's special arguments, such as MPI_IN_PLACE, which are told by their addresses. */
#pragma once

#include "common_blocks.h"
#include "fortran/binding.h"

static inline void *weft_address_from(void *address)
{
    return address == WEFT_BOTTOM             ? MPI_BOTTOM
           : address == WEFT_IN_PLACE         ? MPI_IN_PLACE
           : address == WEFT_BUFFER_AUTOMATIC ? MPI_BUFFER_AUTOMATIC
                                              : address;
}

static inline void *weft_address_back(void *address)
{
    return address == MPI_BUFFER_AUTOMATIC ? WEFT_BUFFER_AUTOMATIC : address;
}

static inline MPI_Status *weft_status_from(void *status)
{
    return status == WEFT_STATUS_IGNORE || status == WEFT_STATUSES_IGNORE ? MPI_STATUS_IGNORE
                                                                          : status;
}

static inline int *weft_integers_from(void *integers)
{
    return integers == WEFT_UNWEIGHTED        ? MPI_UNWEIGHTED
           : integers == WEFT_WEIGHTS_EMPTY   ? MPI_WEIGHTS_EMPTY
           : integers == WEFT_ERRCODES_IGNORE ? MPI_ERRCODES_IGNORE
                                              : integers;
}
