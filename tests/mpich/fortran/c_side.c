/* The C half of particulars.f90. */
#include <mpi.h>

typedef void size_procedure(MPI_Fint *comm, int *size, int *ierror);
size_procedure pmpi_comm_size, pmpi_comm_size_, pmpi_comm_size__, PMPI_COMM_SIZE;

int c_sees_ignored_(const MPI_Fint *status, const MPI_Fint *statuses)
{
    return status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
}

int c_reads_tag_(const MPI_Fint *status)
{
    MPI_Status converted;
    return MPI_Status_f2c(status, &converted) == MPI_SUCCESS ? converted.MPI_TAG : -1;
}

/* The sum of the communicator's size under each name. */
int c_calls_other_names_(MPI_Fint *comm)
{
    size_procedure *const names[] = {pmpi_comm_size, pmpi_comm_size_, pmpi_comm_size__,
                                     PMPI_COMM_SIZE};
    int sum = 0;
    for (int i = 0; i < 4; i++) {
        int size = 0;
        int ierror;
        names[i](comm, &size, &ierror);
        sum += size;
    }
    return sum;
}
