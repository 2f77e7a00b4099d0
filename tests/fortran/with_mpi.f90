! The module mpi, on three ranks.
module older_callbacks
    use mpi
    implicit none
    integer :: blamed = MPI_COMM_NULL, code_seen = MPI_SUCCESS
    integer(MPI_ADDRESS_KIND) :: deleted = 0
contains
    subroutine append_digits(invec, inoutvec, length, datatype)
        integer :: length, datatype, invec(length), inoutvec(length)
        call expect(datatype == MPI_INTEGER, 'an operation is told its datatype')
        inoutvec = invec * merge(10, 100, inoutvec < 10) + inoutvec
    end subroutine

    subroutine note_error(comm, code)
        integer :: comm, code
        blamed = comm
        code_seen = code
    end subroutine

    subroutine add_state(comm, key, state, old, new, keep, ierror)
        integer :: comm, key, ierror
        integer(MPI_ADDRESS_KIND) :: state, old, new
        logical :: keep
        new = old + state
        keep = comm == MPI_COMM_WORLD
        ierror = MPI_SUCCESS
    end subroutine

    subroutine note_deletion(comm, key, value, state, ierror)
        integer :: comm, key, ierror
        integer(MPI_ADDRESS_KIND) :: value, state
        deleted = value
        ierror = MPI_SUCCESS
    end subroutine
end module

program with_mpi
    use older_callbacks
    implicit none
    integer :: ierror, rank

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call buffers_of_any_type()
    call sentinels()
    call indices_count_from_one()
    call late_arrival()
    call strings()
    call logicals()
    call operations_and_handlers()
    call attributes()
    call allocated_memory()
    call MPI_Finalize(ierror)
contains
    subroutine buffers_of_any_type()
        character(len=5) :: word
        double precision :: x
        complex :: z(4)
        integer :: bytes

        word = merge('hello', '     ', rank == 0)
        x = merge(2.5d0, 0d0, rank == 0)
        call MPI_Bcast(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
        call MPI_Bcast(x, 1, MPI_DOUBLE_PRECISION, root=0, comm=MPI_COMM_WORLD, ierror=ierror)
        call expect(word == 'hello' .and. x == 2.5d0, 'a character variable, then a double')
        z = 0
        call MPI_Sizeof(z, bytes, ierror)
        call expect(bytes == 8, 'MPI_Sizeof gives the size of one element')
    end subroutine

    subroutine sentinels()
        integer, parameter :: given(0:2) = [7, -40, -15]
        integer, volatile :: number
        integer :: absolute, graph, sources, destinations, numbers(3), ones(3), types(3)
        integer(MPI_ADDRESS_KIND) :: place(1)
        logical :: weighted

        number = given(rank)
        call MPI_Allreduce(MPI_IN_PLACE, number, 1, MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD, ierror)
        call expect(number == -40, 'MPI_IN_PLACE')

        numbers = 10 * rank + [0, 1, 2]
        ones = 1
        types = MPI_INTEGER
        call MPI_Alltoallw(MPI_IN_PLACE, [0], [0], [-1], numbers, ones, [0, 4, 8], types, &
                           MPI_COMM_WORLD, ierror)
        call expect(all(numbers == rank + [0, 10, 20]), 'in place, the sent types are not read')

        call MPI_Get_address(number, place(1), ierror)
        call MPI_Type_create_struct(1, [1], place, [MPI_INTEGER], absolute, ierror)
        call MPI_Type_commit(absolute, ierror)
        call mark(MPI_STATUS_IGNORE(MPI_SOURCE))
        call MPI_Sendrecv(41, 1, MPI_INTEGER, 0, 0, MPI_BOTTOM, 1, absolute, 0, 0, MPI_COMM_SELF, &
                          MPI_STATUS_IGNORE, ierror)
        call expect(number == 41, 'MPI_BOTTOM')
        call expect(MPI_STATUS_IGNORE(MPI_SOURCE) /= 0, 'MPI_STATUS_IGNORE is not written')
        call MPI_Type_free(absolute, ierror)
        call expect(absolute == MPI_DATATYPE_NULL, 'a freed handle becomes null')

        call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 1, [0], MPI_UNWEIGHTED, 1, [0], &
                                            MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, ierror)
        call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
        call expect(.not. weighted, 'MPI_UNWEIGHTED')
    end subroutine

    subroutine indices_count_from_one()
        integer :: requests(3), which, done, indices(3), statuses(MPI_STATUS_SIZE, 3), number

        requests = MPI_REQUEST_NULL
        call MPI_Waitany(3, requests, which, MPI_STATUS_IGNORE, ierror)
        call expect(which == MPI_UNDEFINED, 'MPI_UNDEFINED stays as it is')
        call MPI_Irecv(number, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_SELF, requests(1), ierror)
        call MPI_Waitany(3, requests, which, MPI_STATUS_IGNORE, ierror)
        call expect(which == 1, 'the first request is number 1')
        call MPI_Irecv(number, 1, MPI_INTEGER, 0, MPI_ANY_TAG, MPI_COMM_SELF, requests(3), ierror)
        call MPI_Send(0, 1, MPI_INTEGER, 0, 12, MPI_COMM_SELF, ierror)
        call MPI_Waitsome(3, requests, done, indices, statuses, ierror)
        call expect(done == 1 .and. indices(1) == 3 .and. statuses(MPI_TAG, 1) == 12, 'MPI_Waitsome')
        call expect(all(requests == MPI_REQUEST_NULL), 'finished requests become null')
    end subroutine

    subroutine late_arrival()
        integer :: number, request

        number = 0
        call MPI_Irecv(number, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request, ierror)
        if (number < 0) stop
        call MPI_Send(6, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        call expect(number == 6, 'the optimiser knows that a later call may fill a buffer')
    end subroutine

    subroutine strings()
        character(len=MPI_MAX_OBJECT_NAME) :: name
        character(len=8) :: value
        integer :: info, length
        logical :: found

        call MPI_Comm_set_name(MPI_COMM_SELF, ' my own   ', ierror)
        name = repeat('x', len(name))
        call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
        call expect(name == ' my own' .and. length == 7, 'a name keeps only its leading blanks')

        call MPI_Info_create(info, ierror)
        call MPI_Info_set(info, '  key ', ' a value ', ierror)
        length = 3
        call MPI_Info_get_string(info, 'key', length, value, found, ierror)
        call expect(found .and. value == 'a v' .and. length == 7, 'lengths count no null')
        value = 'kept'
        length = 0
        call MPI_Info_get_string(info, 'key', length, value, found, ierror)
        call expect(value == 'kept' .and. length == 7, 'a length of 0 only asks')
        call MPI_Info_get(info, 'other', 8, value, found, ierror)
        call expect(.not. found .and. value == 'kept', 'an absent key leaves the value alone')
        call MPI_Info_free(info, ierror)
    end subroutine

    subroutine logicals()
        integer :: grid, sizes(2), place(2)
        logical :: periods(2), each(2)

        call MPI_Cart_create(MPI_COMM_WORLD, 2, [3, 1], [.false., .true.], .false., grid, ierror)
        call MPI_Cart_get(grid, 2, sizes, periods, place, ierror)
        call expect(all(periods .eqv. [.false., .true.]), 'arrays of logicals')
        call MPI_Allreduce([rank == 1, .true.], each, 2, MPI_LOGICAL, MPI_LAND, grid, ierror)
        call expect(all(each .eqv. [.false., .true.]), 'MPI_LAND')
    end subroutine

    subroutine operations_and_handlers()
        integer :: op, digits, handler, comm, error_class

        call MPI_Op_create(append_digits, .false., op, ierror)
        call MPI_Allreduce(rank + 1, digits, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
        call expect(digits == 123, 'an operation that does not commute')

        call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
        call MPI_Comm_create_errhandler(note_error, handler, ierror)
        call MPI_Comm_set_errhandler(comm, handler, ierror)
        call MPI_Send(0, 1, MPI_INTEGER, 3, 0, comm, ierror)
        call expect(blamed == comm .and. code_seen == ierror, 'a handler gets the handle and code')
        call MPI_Error_class(code_seen, error_class, ierror)
        call expect(error_class == MPI_ERR_RANK, 'the class of the error')
    end subroutine

    subroutine attributes()
        integer(MPI_ADDRESS_KIND), parameter :: wide = 2_MPI_ADDRESS_KIND**40
        integer(MPI_ADDRESS_KIND) :: value
        integer :: key, copy
        logical :: found

        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
        call expect(found .and. value == huge(0), 'a predefined attribute is a value, not an address')
        call MPI_Comm_create_keyval(add_state, note_deletion, key, wide, ierror)
        call MPI_Comm_set_attr(MPI_COMM_WORLD, key, wide + 1, ierror)
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
        call MPI_Comm_get_attr(copy, key, value, found, ierror)
        call expect(found .and. value == 2 * wide + 1, 'the copy callback')
        call MPI_Comm_free(copy, ierror)
        call expect(deleted == 2 * wide + 1, 'the delete callback')
        call MPI_Comm_create_keyval(add_state, note_deletion, key, wide, ierror)
        copy = key
        call MPI_Comm_free_keyval(copy, ierror)
        call expect(copy == MPI_KEYVAL_INVALID, 'a key is read before it is freed')
    end subroutine

    subroutine allocated_memory()
        use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
        type(c_ptr) :: memory
        real, pointer :: numbers(:)
        integer(MPI_ADDRESS_KIND) :: address

        call MPI_Alloc_mem(400_MPI_ADDRESS_KIND, MPI_INFO_NULL, memory, ierror)
        call c_f_pointer(memory, numbers, [100])
        numbers = 1
        call MPI_Get_address(numbers, address, ierror)
        call expect(address == transfer(memory, address), 'MPI_Alloc_mem gives a C_PTR')
        call MPI_Free_mem(numbers, ierror)
    end subroutine
end program
