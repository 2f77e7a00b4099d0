/* What with_c.f90 calls. */
#include <mpi.h>
#include <stdbool.h>

/* Returns whether the status was wanted. */
bool c_receives(const MPI_Fint *comm, MPI_F08_status *status)
{
    int number;
    MPI_Status own;
    MPI_Recv(&number, 1, MPI_INTEGER, 0, MPI_ANY_TAG, MPI_Comm_f2c(*comm), &own);
    return status != MPI_F08_STATUS_IGNORE && MPI_Status_c2f08(&own, status) == MPI_SUCCESS;
}

typedef struct {
    MPI_Fint value;
} f08_handle;

f08_handle c_makes_a_pair(void)
{
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
    return (f08_handle){MPI_Type_c2f(pair)};
}

/* Reads it on a duplicate, so that the copy is seen to be an integer too. */
MPI_Aint c_reads_through(int key)
{
    MPI_Comm copy;
    MPI_Aint *value;
    int found;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_get_attr(copy, key, &value, &found);
    return found ? *value : 0;
}

void c_sets(int key, void *pointer)
{
    MPI_Comm_set_attr(MPI_COMM_SELF, key, pointer);
}
