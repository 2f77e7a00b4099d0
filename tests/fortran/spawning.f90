! The lists of strings in a spawn. The program starts itself, and each child reports its arguments.
program spawning
    use mpi
    implicit none
    character(len=4096) :: commands(2)
    character(len=8) :: arguments(2, 3)
    character(len=20) :: report
    integer :: ierror, rank, other, codes(2)

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_get_parent(other, ierror)
    if (other /= MPI_COMM_NULL) then
        call get_command_argument(1, arguments(1, 1))
        call get_command_argument(2, arguments(1, 2))
        write (report, '(i0, 4a)') command_argument_count(), ':', trim(arguments(1, 1)), ':', &
            trim(arguments(1, 2))
        call MPI_Send(report, len(report), MPI_CHARACTER, 0, 0, other, ierror)
    else
        call get_command_argument(0, commands(1))
        commands(2) = commands(1)
        arguments(1, :) = [character(len=8) :: ' one', 't w o', '']
        arguments(2, :) = [character(len=8) :: 'three', '', 'unread']
        codes = -1
        call MPI_Comm_spawn_multiple(merge(2, huge(0), rank == 0), commands, arguments, [1, 1], &
                                     [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, other, &
                                     codes, ierror)
        call expect(all(codes == MPI_SUCCESS), 'only the root reads the count and the lists')
        call expect_report(0, '2:one:t w o')
        call expect_report(1, '1:three:')
        call MPI_Comm_disconnect(other, ierror)

        call mark(MPI_ERRCODES_IGNORE(1))
        call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, other, &
                            MPI_ERRCODES_IGNORE, ierror)
        call expect(MPI_ERRCODES_IGNORE(1) /= MPI_SUCCESS, 'MPI_ERRCODES_IGNORE is not written')
        call expect_report(0, '0::')
    end if
    call MPI_Comm_disconnect(other, ierror)
    call MPI_Finalize(ierror)
contains
    subroutine expect_report(child, expected)
        integer, intent(in) :: child
        character(len=*), intent(in) :: expected
        if (rank /= 0) return
        call MPI_Recv(report, len(report), MPI_CHARACTER, child, 0, other, MPI_STATUS_IGNORE, ierror)
        call expect(report == expected, expected)
    end subroutine
end program
