! Ends the job, and names the behaviour, if something that should hold does not.
subroutine expect(holds, behaviour)
    use, intrinsic :: iso_fortran_env, only: error_unit
    use mpi_f08, only: MPI_Abort, MPI_COMM_WORLD
    implicit none
    logical, intent(in) :: holds
    character(len=*), intent(in) :: behaviour

    if (.not. holds) then
        write (error_unit, '(2a)') 'Not so: ', behaviour
        call MPI_Abort(MPI_COMM_WORLD, 1)
    end if
end subroutine
