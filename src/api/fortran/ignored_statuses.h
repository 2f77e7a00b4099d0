/* The common blocks of Fortran's MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE. Unlike the other
 * special arguments they are in the C library, since C programs may ask for their addresses. */
#pragma once

#include "base/base.h"

/* A common block has the size that Fortran gives it, and the most alignment that any flag does.
 * Otherwise the linker warns. */
#define WEFT_BLOCK __attribute__((visibility("default"), aligned(64)))

WEFT_BLOCK extern MPI_Status weft_status_ignore_, weft_statuses_ignore_;
