! Ends the job, and names the behaviour, if something that should hold does not.
subroutine expect(holds, behaviour)
    use, intrinsic :: iso_fortran_env, only: error_unit
    use mpi, only: MPI_Abort, MPI_COMM_WORLD
    implicit none
    logical, intent(in) :: holds
    character(len=*), intent(in) :: behaviour
    integer :: ierror

    if (.not. holds) then
        write (error_unit, '(2a)') 'Not so: ', behaviour
        call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
    end if
end subroutine

! Gives part of a special argument a value that no call would, to show that none writes there.
subroutine mark(number)
    implicit none
    integer, intent(out) :: number
    number = -99
end subroutine
