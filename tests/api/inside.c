/* Does one thing of each kind that can be dumped or traced, on two ranks. */
#include <mpi.h>

#include <stddef.h>

enum {
    LONG = 1 << 17
};

int main(void)
{
    static double values[LONG];
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_name(MPI_COMM_WORLD, "all\n");

    MPI_Datatype column;
    MPI_Type_vector(3, 1, 2, MPI_DOUBLE, &column);
    MPI_Type_set_name(column, "column\033");
    MPI_Type_commit(&column);
    if (rank == 0) {
        MPIX_Type_dump(column);
        MPI_Send(values, 1, column, 1, 7, MPI_COMM_WORLD);
        MPI_Send(values, LONG, MPI_DOUBLE, 1, 8, MPI_COMM_WORLD);
    } else {
        MPI_Recv(values, 1, column, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(values, LONG, MPI_DOUBLE, 0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(MPI_IN_PLACE, values, LONG, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Type_free(&column);

    MPI_Win win;
    MPI_Win_create(values, sizeof values, sizeof *values, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_name(win, "field");
    MPI_Win_fence(0, win);
    MPI_Put(values, 1, MPI_DOUBLE, rank == 0 ? 1 : MPI_PROC_NULL, 0, 1, MPI_DOUBLE, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int error_class;
    MPI_Error_class(MPIX_Type_dump(column), &error_class);
    MPI_Finalize();
    return error_class != MPI_ERR_TYPE;
}
