/* MPICH's status, and its translation. */
#pragma once

#include "api/status.h"
#include "mpich/entry.h"

typedef struct {
    uint32_t low_bytes;
    uint32_t high_bytes_and_cancelled; /* Its lowest bit says that the request was cancelled. */
    int source;
    int tag;
    int error;
} mpich_status;

static inline bool mpich_is_status(const mpich_status *status)
{
    return (uintptr_t)status > MPICH_STATUS_IGNORE;
}

/* These two carry the public fields as they are, for the calls that only store or read them. They
 * test no field, since the program need not have set them all. */

static inline MPI_Status *mpich_status_wrap(const mpich_status *from, MPI_Status *to)
{
    const size_t high_bytes = from->high_bytes_and_cancelled >> 1;
    weft_status_set(to, from->source, from->tag, high_bytes << 32 | from->low_bytes);
    to->MPI_internal[WEFT_STATUS_CANCELLED] = (int)(from->high_bytes_and_cancelled & 1);
    to->MPI_ERROR = from->error;
    return to;
}

static inline void mpich_status_count_out(const MPI_Status *from, mpich_status *to)
{
    const size_t bytes = weft_status_bytes(from);
    const bool cancelled = from->MPI_internal[WEFT_STATUS_CANCELLED];
    to->low_bytes = (uint32_t)bytes;
    to->high_bytes_and_cancelled = (uint32_t)(bytes >> 32) << 1 | cancelled;
}

static inline void mpich_status_unwrap(const MPI_Status *from, mpich_status *to)
{
    mpich_status_count_out(from, to);
    to->source = from->MPI_SOURCE;
    to->tag = from->MPI_TAG;
    to->error = from->MPI_ERROR;
}

/* A call may write a status's error, or the rest of it, or both, or neither. So both parts are
 * marked beforehand, and only those that have changed are given to the program. */
enum {
    MPICH_UNSET = INT_MIN,
    MPICH_STATUS_MARK = WEFT_STATUS_CANCELLED + 1, /* a part of MPI_internal that Weft leaves 0 */
};

static inline void mpich_status_unset(MPI_Status *status)
{
    status->MPI_ERROR = MPICH_UNSET;
    status->MPI_internal[MPICH_STATUS_MARK] = MPICH_UNSET;
}

static inline void mpich_status_out(const MPI_Status *from, mpich_status *to)
{
    if (!mpich_is_status(to)) {
        return;
    }
    if (from->MPI_internal[MPICH_STATUS_MARK] != MPICH_UNSET) {
        mpich_status_count_out(from, to);
        to->source = mpich_rank_out(from->MPI_SOURCE);
        to->tag = mpich_tag_out(from->MPI_TAG);
    }
    if (from->MPI_ERROR != MPICH_UNSET) {
        to->error = weft_unlikely(from->MPI_ERROR) ? mpich_error_out(from->MPI_ERROR) : MPI_SUCCESS;
    }
}
