! As faults.c, through mpi_f08. With an argument, a receive has the wrong type.
program faults_f08
    use mpi_f08
    implicit none
    integer :: rank, size
    integer, asynchronous :: grid(4, 4), column(4, 4)
    type(MPI_Request) :: requests(3)
    type(MPI_Datatype) :: taken

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, size)
    grid = rank
    taken = MPI_INTEGER
    if (command_argument_count() > 0 .and. rank == 1) taken = MPI_REAL

    call MPI_Irecv(grid(1, :), 4, taken, modulo(rank - 1, size), 7, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(grid(2, :), 4, MPI_INTEGER, modulo(rank + 1, size), 7, MPI_COMM_WORLD, requests(2))
    call MPI_Iallreduce(grid(3, :), column(1, :), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(3))
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)
    call MPI_Finalize()
end program
