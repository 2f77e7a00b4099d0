! What MPICH's ABI has in Fortran that Weft's own bindings lack, or have in another form. It runs on
! three ranks, and passes under MPICH too.
module callbacks
    use mpi
    implicit none
    integer :: blamed = -1
contains
    subroutine note_file(file, code)
        integer :: file, code
        blamed = file
    end subroutine

    subroutine query(state, status, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: status(MPI_STATUS_SIZE), ierror
        status(MPI_SOURCE) = MPI_PROC_NULL
        status(MPI_TAG) = int(state)
        call MPI_Status_set_cancelled(status, .false., ierror)
        call MPI_Status_set_elements(status, MPI_REAL, 3, ierror)
    end subroutine

    subroutine release(state, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: ierror
        ierror = MPI_SUCCESS
    end subroutine
end module

program particulars
    use callbacks
    implicit none
    integer :: ierror, rank, provided

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
    call expect(provided >= MPI_THREAD_FUNNELED .and. provided <= MPI_THREAD_MULTIPLE, 'the level')
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call statuses()
    call special_arguments()
    call predefined_attributes()
    call module_procedures()
    call intels_true()
    call short_strings()
    call files()
    call generalised_request()
    call MPI_Finalize(ierror)
contains
    subroutine statuses()
        integer :: requests(3), each(MPI_STATUS_SIZE, 4), numbers(2), count
        integer, external :: c_sees_ignored, c_reads_tag, c_calls_other_names

        each = -7
        call MPI_Irecv(numbers, 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_SELF, requests(1), ierror)
        call MPI_Irecv(numbers, 2, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &
                       requests(2), ierror)
        call MPI_Isend([5], 1, MPI_INTEGER, 0, 12, MPI_COMM_SELF, requests(3), ierror)
        call MPI_Waitall(3, requests, each, ierror)
        call MPI_Get_count(each(:, 2), MPI_INTEGER, count, ierror)
        call expect(each(MPI_SOURCE, 2) == 0 .and. each(MPI_TAG, 2) == 12 .and. count == 1, &
                    'a status is five integers')
        call expect(all(each(:, 4) == -7), 'nothing is written after the statuses')
        call expect(c_reads_tag(each(:, 2)) == 12, 'C converts a status')
        call expect(c_sees_ignored(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE) == 1, 'MPI_F_STATUS_IGNORE')
        call expect(c_calls_other_names(MPI_COMM_WORLD) == 4 * 3, 'the names of other compilers')
    end subroutine

    subroutine special_arguments()
        integer :: request(1), graph, sources, destinations
        logical :: weighted

        call mark(MPI_STATUSES_IGNORE(MPI_TAG, 1))
        call MPI_Irecv(graph, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request(1), ierror)
        call MPI_Send(0, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
        call MPI_Waitall(1, request, MPI_STATUSES_IGNORE, ierror)
        call expect(MPI_STATUSES_IGNORE(MPI_TAG, 1) /= 0, 'MPI_STATUSES_IGNORE is not written')

        call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 0, [0], MPI_WEIGHTS_EMPTY, 0, [0], &
                                            MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., graph, ierror)
        call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
        call expect(weighted, 'MPI_WEIGHTS_EMPTY')
        call MPI_Comm_free(graph, ierror)
    end subroutine

    subroutine predefined_attributes()
        integer(MPI_ADDRESS_KIND) :: value, address
        integer :: narrow, window, memory(5)
        logical :: found

        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, value, found, ierror)
        call expect(found .and. value == MPI_ANY_SOURCE, 'MPI_IO')
        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
        call MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, narrow, found, ierror)
        call expect(found .and. narrow == value .and. narrow >= 32767, 'MPI_TAG_UB, in both widths')

        call MPI_Win_create(memory, 20_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, ierror)
        call MPI_Get_address(memory, address, ierror)
        call MPI_Win_get_attr(window, MPI_WIN_BASE, value, found, ierror)
        call expect(value == address, 'MPI_WIN_BASE')
        call MPI_Win_get_attr(window, MPI_WIN_SIZE, value, found, ierror)
        call expect(value == 20, 'MPI_WIN_SIZE')
        call MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, value, found, ierror)
        call expect(value == MPI_WIN_FLAVOR_CREATE, 'MPI_WIN_CREATE_FLAVOR')
        call MPI_Win_free(window, ierror)
    end subroutine

    subroutine module_procedures()
        type(MPI_Comm) :: world, self
        integer :: sizes(6)

        world%MPI_VAL = MPI_COMM_WORLD
        self%MPI_VAL = MPI_COMM_SELF
        call expect(world == world .and. .not. world == self, 'handles are equal')
        call expect(world /= self .and. .not. self /= self, 'handles are unequal')
        call MPI_Sizeof('a', sizes(1), ierror)
        call MPI_Sizeof([1_2], sizes(2), ierror)
        call MPI_Sizeof(.true., sizes(3), ierror)
        call MPI_Sizeof(1d0, sizes(4), ierror)
        call MPI_Sizeof([1_8], sizes(5), ierror)
        call MPI_Sizeof((1d0, 0d0), sizes(6), ierror)
        call expect(all(sizes == [1, 2, 4, 8, 8, 16]), 'MPI_Sizeof')
    end subroutine

    ! Intel's and NVIDIA's compilers pass -1 for .TRUE., and take 1 for it too.
    subroutine intels_true()
        integer, target, volatile :: bits(2) = [0, -1]
        logical, pointer :: given(:)
        integer :: grid, line, place(2), ranks
        logical :: any_true

        call as_logicals(bits, given)
        call MPI_Cart_create(MPI_COMM_WORLD, 2, [1, 3], given, given(2), grid, ierror)
        call MPI_Cart_shift(grid, 1, 1, place(1), place(2), ierror)
        call expect(all(place == modulo(rank + [-1, 1], 3)), 'a period of -1')
        call MPI_Cart_sub(grid, given, line, ierror)
        call MPI_Comm_size(line, ranks, ierror)
        call expect(ranks == 3, 'a dimension that -1 keeps')
        call MPI_Allreduce(given(merge(2, 1, rank == 1)), any_true, 1, MPI_LOGICAL, MPI_LOR, line, ierror)
        call expect(btest(transfer(any_true, 0), 0), 'MPI_LOR of -1')
        call MPI_Comm_free(line, ierror)
        call MPI_Comm_free(grid, ierror)
    end subroutine

    subroutine as_logicals(bits, logicals)
        use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
        integer, target, volatile :: bits(2)
        logical, pointer :: logicals(:)
        call c_f_pointer(c_loc(bits), logicals, [2])
    end subroutine

    subroutine short_strings()
        character(len=MPI_MAX_PROCESSOR_NAME) :: names(2)
        character(len=MPI_MAX_ERROR_STRING) :: message
        integer :: length

        names = repeat('x', len(names))
        call MPI_Get_processor_name(names(1), length, ierror)
        call expect(length > 0 .and. len_trim(names(1)) == length, 'a name is padded with blanks')
        call expect(verify(names(2), 'x') == 0, 'nothing is written after it')
        call MPI_Error_string(MPI_ERR_TRUNCATE, message, length, ierror)
        call expect(index(message, 'runcat') > 0 .and. len_trim(message) == length, 'an error''s words')
    end subroutine

    subroutine files()
        integer :: file, handler, numbers(3)

        call MPI_File_open(MPI_COMM_WORLD, ' numbers ', &
                           MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &
                           file, ierror)
        call MPI_File_write_at_all(file, 4_MPI_OFFSET_KIND * rank, rank + 1, 1, MPI_INTEGER, &
                                   MPI_STATUS_IGNORE, ierror)
        call MPI_File_sync(file, ierror)
        call MPI_Barrier(MPI_COMM_WORLD, ierror)
        call MPI_File_sync(file, ierror)
        call MPI_File_read_all(file, numbers, 3, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
        call expect(all(numbers == [1, 2, 3]), 'a file''s handle is an integer')
        call MPI_File_create_errhandler(note_file, handler, ierror)
        call MPI_File_set_errhandler(file, handler, ierror)
        call MPI_File_call_errhandler(file, MPI_ERR_IO, ierror)
        call expect(blamed == file, 'and so is what its handler gets')
        call MPI_Errhandler_free(handler, ierror)
        call MPI_File_close(file, ierror)
        call expect(file == MPI_FILE_NULL, 'a closed file is null')
    end subroutine

    subroutine generalised_request()
        integer(MPI_ADDRESS_KIND) :: state = 17
        integer :: request, status(MPI_STATUS_SIZE), count

        call MPI_Grequest_start(query, release, release, state, request, ierror)
        call MPI_Grequest_complete(request, ierror)
        call MPI_Wait(request, status, ierror)
        call MPI_Get_count(status, MPI_REAL, count, ierror)
        call expect(status(MPI_SOURCE) == MPI_PROC_NULL .and. status(MPI_TAG) == 17 .and. count == 3, &
                    'a query fills in a status')
    end subroutine
end program
