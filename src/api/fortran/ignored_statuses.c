#include "api/fortran/ignored_statuses.h"

#include "api/call.h"

/* They have values for the reason that fortran/standard/common_blocks.c gives. */
MPI_Status weft_status_ignore_ = {.MPI_SOURCE = -1};
MPI_Status weft_statuses_ignore_ = {.MPI_SOURCE = -1};

WEFT_EXPORT MPI_Fint *MPI_F_STATUS_IGNORE = (MPI_Fint *)&weft_status_ignore_;
WEFT_EXPORT MPI_Fint *MPI_F_STATUSES_IGNORE = (MPI_Fint *)&weft_statuses_ignore_;
WEFT_EXPORT MPI_F08_status *MPI_F08_STATUS_IGNORE = &weft_status_ignore_;
WEFT_EXPORT MPI_F08_status *MPI_F08_STATUSES_IGNORE = &weft_statuses_ignore_;
