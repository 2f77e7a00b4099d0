/* The predefined callbacks of attributes, which a program may also call. Only Fortran names them,
 * so no header declares them. */
#include "fortran/binding.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): the standard gives the parameters.

WEFT_PUBLIC void mpi_null_copy_fn_(int *handle, int *key, void *extra_state, void *value,
                                   void *copy, int *keep, int *ierror)
{
    *keep = false;
    *ierror = MPI_SUCCESS;
}
WEFT_ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
WEFT_ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
WEFT_ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);

WEFT_PUBLIC void mpi_dup_fn_(int *handle, int *key, int *extra_state, const int *value, int *copy,
                             int *keep, int *ierror)
{
    *copy = *value;
    *keep = true;
    *ierror = MPI_SUCCESS;
}

WEFT_PUBLIC void mpi_comm_dup_fn_(int *handle, int *key, MPI_Aint *extra_state,
                                  const MPI_Aint *value, MPI_Aint *copy, int *keep, int *ierror)
{
    *copy = *value;
    *keep = true;
    *ierror = MPI_SUCCESS;
}
WEFT_ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
WEFT_ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);

WEFT_PUBLIC void mpi_null_delete_fn_(int *handle, int *key, void *value, void *extra_state,
                                     int *ierror)
{
    *ierror = MPI_SUCCESS;
}
WEFT_ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
WEFT_ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
WEFT_ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);
// NOLINTEND(misc-unused-parameters)
