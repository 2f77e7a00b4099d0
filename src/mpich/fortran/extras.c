/* The procedures that have no row in the table. generate/names.py gives those of MPICH's modules
 * their many names. Only Fortran calls them, so no header declares them. */
#include "fortran/binding.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

WEFT_PUBLIC void pmpi_f_sync_reg_(void *buf)
{
    (void)buf;
}
WEFT_ALIAS(mpi_f_sync_reg_, pmpi_f_sync_reg_);

/* ---- The module mpi has the types of mpi_f08's handles, and compares them. */

WEFT_PUBLIC int weft_handles_equal(const int *left, const int *right)
{
    return *left == *right;
}

WEFT_PUBLIC int weft_handles_unequal(const int *left, const int *right)
{
    return *left != *right;
}

/* ---- Its MPI_Sizeof has a procedure for each type. */

#define SIZEOF(bytes)                                                           \
    WEFT_PUBLIC void weft_sizeof_##bytes(const void *x, int *size, int *ierror) \
    {                                                                           \
        (void)x;                                                                \
        *size = bytes;                                                          \
        *ierror = MPI_SUCCESS;                                                  \
    }

SIZEOF(1)
SIZEOF(2)
SIZEOF(4)
SIZEOF(8)
SIZEOF(16)
