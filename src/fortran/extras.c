/* The procedures that have no row in the table, since C has no such function. Only Fortran calls
 * them, so no header declares them. */
#include "fortran/binding.h"
#include "fortran/descriptor.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): the standard gives the parameters.

/* The other names of a procedure that mpi_f08 has in the same form. */
#define PROFILED(name, suffix)                      \
    WEFT_ALIAS(mpi_##name##_, pmpi_##name##_);      \
    WEFT_ALIAS(mpi_##name##suffix, pmpi_##name##_); \
    WEFT_ALIAS(pmpi_##name##suffix, pmpi_##name##_)

/* The compiler cannot see that this leaves its argument alone, which is its whole use. */
WEFT_PUBLIC void pmpi_f_sync_reg_(void *buf)
{
}
PROFILED(f_sync_reg, _f08ts);

/* These are its names in mpif.h. */
WEFT_ALIAS(pweft_f_sync_reg_, pmpi_f_sync_reg_);

WEFT_PUBLIC void weft_f_sync_reg_(void *buf)
{
    mpi_f_sync_reg_(buf);
}

WEFT_PUBLIC void pmpi_sizeof_fts_(const void *descriptor, int *size, int *ierror)
{
    weft_described described;
    weft_describe_(descriptor, &described);
    *size = (int)described.element_bytes;
    weft_give_error(ierror, MPI_SUCCESS);
}
WEFT_ALIAS(mpi_sizeof_fts_, pmpi_sizeof_fts_);
WEFT_ALIAS(mpi_sizeof_f08ts_, pmpi_sizeof_fts_);
WEFT_ALIAS(pmpi_sizeof_f08ts_, pmpi_sizeof_fts_);

WEFT_PUBLIC void pmpi_status_f2f08_(const MPI_Fint *f_status, MPI_F08_status *f08_status,
                                    int *ierror)
{
    weft_give_error(ierror, PMPI_Status_f2f08(f_status, f08_status));
}
PROFILED(status_f2f08, _f08_);

WEFT_PUBLIC void pmpi_status_f082f_(const MPI_F08_status *f08_status, MPI_Fint *f_status,
                                    int *ierror)
{
    weft_give_error(ierror, PMPI_Status_f082f(f08_status, f_status));
}
PROFILED(status_f082f, _f08_);
// NOLINTEND(misc-unused-parameters)
