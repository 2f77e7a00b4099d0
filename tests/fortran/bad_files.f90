! One rank's bad argument to a collective file call fails it on every rank, whether the binding or
! C's function finds it. Each rank's handler is called once.
module counting
    use mpi_f08
    implicit none
    integer :: handled = 0
contains
    subroutine count_error(file, error_code)
        type(MPI_File) :: file
        integer :: error_code
        handled = handled + 1
    end subroutine

    subroutine expect_refusal(error, error_class, words)
        integer, intent(in) :: error, error_class
        character(len=*), intent(in) :: words
        character(len=MPI_MAX_ERROR_STRING) :: message
        integer :: found, length

        call MPI_Error_class(error, found)
        call MPI_Error_string(error, message, length)
        call expect(found == error_class .and. index(message, words) > 0, words)
        call expect(handled == 1, 'the handler is called once')
        handled = 0
    end subroutine
end module

subroutine in_the_older_bindings(file, rank)
    use mpi
    use counting, only: expect_refusal
    implicit none
    integer, intent(in) :: file, rank
    integer :: error

    call MPI_File_write_all(file, rank, merge(-1, 1, rank == 1), MPI_INTEGER, MPI_STATUS_IGNORE, error)
    call expect_refusal(error, MPI_ERR_COUNT, 'count is -1')
    call MPI_File_set_view(file, 0_MPI_OFFSET_KIND, merge(MPI_DATATYPE_NULL, MPI_REAL, rank == 2), &
                           MPI_REAL, 'native', MPI_INFO_NULL, error)
    call expect_refusal(error, MPI_ERR_TYPE, 'etype')
end subroutine

program bad_files
    use counting
    implicit none
    character(len=*), parameter :: too_short = 'buf is an array section of 12 bytes'
    integer, asynchronous :: numbers(5)
    integer :: rank, count, error
    integer(MPI_OFFSET_KIND) :: bytes
    character(len=32) :: name
    type(MPI_File) :: file
    type(MPI_Errhandler) :: handler
    type(MPI_Request) :: request

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    write (name, '(a, i0)') 'bad-files-', getpid()
    call MPI_Bcast(name, len(name), MPI_CHARACTER, 0, MPI_COMM_WORLD)
    call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                       MPI_INFO_NULL, file)
    call MPI_File_create_errhandler(count_error, handler)
    call MPI_File_set_errhandler(file, handler)
    numbers = rank
    count = merge(4, 3, rank == 1)

    call MPI_File_write_all(file, numbers(::2), count, MPI_INTEGER, MPI_STATUS_IGNORE, error)
    call expect_refusal(error, MPI_ERR_BUFFER, too_short)
    call MPI_File_read_ordered(file, numbers(::2), count, MPI_INTEGER, MPI_STATUS_IGNORE, error)
    call expect_refusal(error, MPI_ERR_BUFFER, too_short)
    call MPI_File_iwrite_all(file, numbers(::2), count, MPI_INTEGER, request, error)
    if (error == MPI_SUCCESS) call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call expect_refusal(error, MPI_ERR_BUFFER, too_short)
    call MPI_File_write_all_begin(file, numbers(::2), count, MPI_INTEGER, error)
    if (error == MPI_SUCCESS) call MPI_File_write_all_end(file, numbers(::2), MPI_STATUS_IGNORE, error)
    call expect_refusal(error, MPI_ERR_BUFFER, too_short)
    call MPI_File_write(file, numbers(::2), 4, MPI_INTEGER, MPI_STATUS_IGNORE, error)
    call expect_refusal(error, MPI_ERR_BUFFER, too_short)
    call in_the_older_bindings(file%MPI_VAL, rank)

    call MPI_File_seek_shared(file, 0_MPI_OFFSET_KIND, MPI_SEEK_END)
    call MPI_File_write_ordered(file, numbers(::2), 3, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_get_size(file, bytes)
    call expect(handled == 0 .and. bytes == 3 * 12, 'only the correct call has written')
    call MPI_File_close(file)
    call MPI_Finalize()
end program
