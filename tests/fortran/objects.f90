! Sessions, windows and files: their handlers, attributes, strings and sections.
module object_callbacks
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none
    integer :: blamed = 0
    integer(MPI_ADDRESS_KIND) :: deleted = 0
contains
    subroutine session_failed(session, error_code)
        type(MPI_Session) :: session
        integer :: error_code
        blamed = session%MPI_VAL
    end subroutine

    subroutine window_failed(win, error_code)
        type(MPI_Win) :: win
        integer :: error_code
        blamed = win%MPI_VAL
    end subroutine

    subroutine file_failed(file, error_code)
        type(MPI_File) :: file
        integer :: error_code
        blamed = file%MPI_VAL
    end subroutine

    subroutine note_deletion(win, key, value, state, ierror)
        type(MPI_Win) :: win
        integer :: key, ierror
        integer(MPI_ADDRESS_KIND) :: value, state
        deleted = value + state
        ierror = MPI_SUCCESS
    end subroutine

    subroutine add_state(userbuf, datatype, count, filebuf, position, state, ierror)
        type(c_ptr), value :: userbuf, filebuf
        type(MPI_Datatype) :: datatype
        integer :: count, ierror
        integer(MPI_OFFSET_KIND) :: position
        integer(MPI_ADDRESS_KIND) :: state
        integer, pointer :: given(:), stored(:)
        call c_f_pointer(userbuf, given, [position + count])
        call c_f_pointer(filebuf, stored, [count])
        stored = given(position + 1:) + int(state)
        ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
    end subroutine

    subroutine four_bytes(datatype, extent, state, ierror)
        type(MPI_Datatype) :: datatype
        integer(MPI_ADDRESS_KIND) :: extent, state
        integer :: ierror
        extent = 4
        ierror = MPI_SUCCESS
    end subroutine
end module

program objects
    use object_callbacks
    implicit none
    integer(MPI_ADDRESS_KIND), parameter :: start = 0
    type(MPI_Datatype) :: pair
    type(MPI_Errhandler) :: handler
    integer :: rank, ranks, error

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call MPI_Type_contiguous(2, MPI_INTEGER, pair)
    call MPI_Type_commit(pair)
    call sessions()
    call windows()
    call files()
    call MPI_Finalize()
contains
    subroutine sessions()
        character(len=MPI_MAX_PSET_NAME_LEN) :: name
        type(MPI_Session) :: session
        integer :: length, room(1000)

        call MPI_Session_create_errhandler(session_failed, handler)
        call MPI_Session_init(MPI_INFO_NULL, handler, session)
        length = len(name)
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name)
        call expect(name(:6) == 'mpi://' .and. length == len_trim(name), 'the name of a set')
        call MPI_Session_attach_buffer(session, room(::2), 2000, error)
        call expect(blamed == session%MPI_VAL, "a section's error is the session's")
        call MPI_Session_finalize(session)
    end subroutine

    subroutine windows()
        integer, pointer, asynchronous :: memory(:)
        integer, asynchronous :: numbers(8)
        integer(MPI_ADDRESS_KIND) :: value
        type(c_ptr) :: base
        type(MPI_Win) :: win
        integer :: key
        logical :: found

        call MPI_Win_allocate(start + 16, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win)
        call c_f_pointer(base, memory, [4])
        call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found)
        call expect(value == transfer(base, value), 'MPI_WIN_BASE')
        call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found)
        call expect(value == 16, 'MPI_WIN_SIZE')
        call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found)
        call expect(value == 4, 'MPI_WIN_DISP_UNIT')

        memory = 0
        numbers = [1, 0, 2, 0, 3, 0, 4, 0]
        call MPI_Win_fence(0, win)
        call MPI_Accumulate(numbers(::2), 2, pair, 0, start, 4, MPI_INTEGER, MPI_SUM, win)
        call MPI_Win_fence(0, win)
        call MPI_Get(numbers(8:1:-2), 4, MPI_INTEGER, 0, start, 4, MPI_INTEGER, win)
        call MPI_Win_fence(0, win)
        call expect(all(numbers(2::2) == ranks * [4, 3, 2, 1]), 'sections in one-sided calls')

        call MPI_Win_create_errhandler(window_failed, handler)
        call MPI_Win_set_errhandler(win, handler)
        call MPI_Put(numbers(::4), 3, MPI_INTEGER, 0, start, 3, MPI_INTEGER, win, error)
        call expect(blamed == win%MPI_VAL, "a section's error is the window's")

        call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion, key, start + 100)
        call MPI_Win_set_attr(win, key, start + 5)
        call MPI_Win_get_attr(win, key, value, found)
        call MPI_Win_free(win)
        call expect(value == 5 .and. deleted == 105, "a window's attribute")
    end subroutine

    subroutine files()
        integer(MPI_OFFSET_KIND), parameter :: top = 0
        character(len=40) :: name
        integer :: numbers(4)
        type(MPI_File) :: file
        type(MPI_Datatype) :: mixed

        write (name, '(a, i0)') 'objects-', rank
        call MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE + MPI_MODE_RDWR + &
                           MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
        call MPI_File_create_errhandler(file_failed, handler)
        call MPI_File_set_errhandler(file, handler)
        numbers = [1, 0, 2, 0]
        call MPI_File_write_at(file, top, numbers(::2), 3, MPI_INTEGER, MPI_STATUS_IGNORE, error)
        call expect(blamed == file%MPI_VAL, "a section's error is the file's")

        call MPI_File_set_view(file, top, MPI_INTEGER, MPI_INTEGER, 'external32', MPI_INFO_NULL)
        call MPI_File_write_at(file, top, numbers(::2), 1, pair, MPI_STATUS_IGNORE)
        call MPI_File_read_at(file, top, numbers, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
        call expect(all(numbers(:2) == [1, 2]), 'elements that gaps divide are still converted')

        blamed = 0
        call MPI_Type_create_struct(2, [1, 1], start + [0, 4], [MPI_INTEGER, MPI_REAL], mixed)
        call MPI_Type_commit(mixed)
        call MPI_File_write_at(file, top, numbers(::2), 1, mixed, MPI_STATUS_IGNORE, error)
        call expect(blamed == file%MPI_VAL, 'what could not be converted is refused')

        call MPI_Register_datarep('raised', MPI_CONVERSION_FN_NULL, add_state, four_bytes, start + 7)
        call MPI_File_set_view(file, top, MPI_INTEGER, MPI_INTEGER, 'raised', MPI_INFO_NULL)
        call MPI_File_write_at(file, top, numbers, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
        call MPI_File_read_at(file, top, numbers, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
        call expect(all(numbers(:2) == [8, 9]), "a program's own representation")
        call MPI_File_close(file)
    end subroutine
end program
