#include "common_blocks.h"

mpich_first_block mpipriv1_;
mpich_second_block mpipriv2_;
mpich_character_block mpiprivc_;
int mpifcmb5_, mpifcmb9_, mpifcmba_;

/* C learns where Fortran's ignored statuses are. That may be in the program, or in another library
 * that has the blocks. */
__attribute__((constructor)) static void publish_ignored_statuses(void)
{
    MPI_F_STATUS_IGNORE = (MPI_Fint *)WEFT_STATUS_IGNORE;
    MPI_F_STATUSES_IGNORE = (MPI_Fint *)WEFT_STATUSES_IGNORE;
}
