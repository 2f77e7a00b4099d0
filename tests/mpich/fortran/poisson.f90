! Solves Poisson's equation on a grid with MUMPS, for a solution that is known. Each rank gives a
! share of the matrix. Rank 0 prints whether the library is Weft, and then the results.
program poisson
    implicit none
    include 'mpif.h'
    include 'dmumps_struc.h'
    integer, parameter :: side = 60, unknowns = side**2
    type(dmumps_struc) :: solver
    character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: version
    double precision :: exact(unknowns)
    integer :: ierror, rank, ranks, length, i

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
    solver%comm = MPI_COMM_WORLD
    solver%sym = 0
    solver%par = 1
    call run(-1)
    solver%icntl(1:4) = [0, 0, 0, 1] ! Only errors are printed.
    solver%icntl(7) = 0 ! The ordering has no random choices.
    solver%icntl(18) = 3 ! The matrix is distributed.
    solver%icntl(33) = 1 ! The determinant is wanted.

    exact = [(modulo(7 * i, 11) - 5, i = 1, unknowns)]
    call assemble()
    call run(6)
    if (rank == 0) then
        call expect(maxval(abs(solver%rhs - exact)) < 1d-9, 'the solution is the known one')
        call MPI_Get_library_version(version, length, ierror)
        print '(l1)', index(version, 'Weft') > 0
        print '(i0, a, f12.9, a, i0)', solver%nprocs, ' ranks, determinant', solver%rinfog(12), &
            ' * 2**', solver%infog(34)
        print '(5f14.9)', solver%rhs(1:5)
    end if
    call run(-2)
    call MPI_Finalize(ierror)
contains
    subroutine run(job)
        integer, intent(in) :: job
        solver%job = job
        call dmumps(solver)
        call expect(solver%infog(1) == 0, 'MUMPS succeeds')
    end subroutine

    subroutine assemble()
        integer :: row

        allocate (solver%irn_loc(5 * unknowns), solver%jcn_loc(5 * unknowns))
        allocate (solver%a_loc(5 * unknowns), solver%rhs(unknowns))
        solver%n = unknowns
        solver%nnz_loc = 0
        solver%rhs = 0
        do row = 1, unknowns
            call add(row, row, 4d0)
            if (modulo(row, side) /= 1) call add(row, row - 1, -1d0)
            if (modulo(row, side) /= 0) call add(row, row + 1, -1d0)
            if (row > side) call add(row, row - side, -1d0)
            if (row <= unknowns - side) call add(row, row + side, -1d0)
        end do
    end subroutine

    subroutine add(row, column, value)
        integer, intent(in) :: row, column
        double precision, intent(in) :: value

        solver%rhs(row) = solver%rhs(row) + value * exact(column)
        if (modulo(row, ranks) /= rank) return
        solver%nnz_loc = solver%nnz_loc + 1
        solver%irn_loc(solver%nnz_loc) = row
        solver%jcn_loc(solver%nnz_loc) = column
        solver%a_loc(solver%nnz_loc) = value
    end subroutine
end program
