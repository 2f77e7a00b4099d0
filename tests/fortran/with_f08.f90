! What mpi_f08 has that the module mpi does not, on three ranks.
module f08_callbacks
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none
    integer :: frees = 0
contains
    subroutine add_twice(invec, inoutvec, len, datatype)
        type(c_ptr), value :: invec, inoutvec
        integer(MPI_COUNT_KIND) :: len
        type(MPI_Datatype) :: datatype
        integer, pointer :: given(:), kept(:)
        call c_f_pointer(invec, given, [len])
        call c_f_pointer(inoutvec, kept, [len])
        if (datatype == MPI_INTEGER) kept = kept + 2 * given
    end subroutine

    subroutine tag_with_state(extra_state, status, ierror)
        integer(MPI_ADDRESS_KIND) :: extra_state
        type(MPI_Status) :: status
        integer :: ierror
        status%MPI_TAG = int(extra_state)
        call MPI_Status_set_cancelled(status, .true., ierror)
    end subroutine

    subroutine count_frees(extra_state, ierror)
        integer(MPI_ADDRESS_KIND) :: extra_state
        integer :: ierror
        frees = frees + 1
        ierror = MPI_SUCCESS
    end subroutine

    subroutine refuse_if_complete(extra_state, complete, ierror)
        integer(MPI_ADDRESS_KIND) :: extra_state
        logical :: complete
        integer :: ierror
        ierror = merge(MPI_ERR_OTHER, MPI_SUCCESS, complete)
    end subroutine
end module

program with_f08
    use f08_callbacks
    implicit none
    integer, parameter :: given(0:2) = [7, -40, -15]
    integer :: rank, least

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    least = given(rank)
    call MPI_Allreduce(MPI_IN_PLACE, least, 1, MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD)
    call expect(least == -40, 'MPI_IN_PLACE')
    call large_counts()
    call late_arrival()
    call statuses()
    call generalised_requests()
    call attached_buffers()
    call MPI_Finalize()
contains
    subroutine large_counts()
        integer(MPI_COUNT_KIND), parameter :: many = 3 * 2_MPI_COUNT_KIND**31
        integer(MPI_COUNT_KIND) :: bytes
        integer :: narrow, kept(2)
        type(MPI_Datatype) :: long
        type(MPI_Op) :: op

        call MPI_Type_contiguous(many, MPI_INTEGER, long)
        call MPI_Type_size(long, bytes)
        call MPI_Type_size(long, narrow)
        call expect(bytes == 4 * many .and. narrow == MPI_UNDEFINED, 'the kind chooses the form')
        call MPI_Type_free(long)

        kept = [1, 2]
        call MPI_Op_create_c(add_twice, .false., op)
        call MPI_Reduce_local([10, 20], kept, 2_MPI_COUNT_KIND, MPI_INTEGER, op)
        call expect(all(kept == [21, 42]), 'an operation with a large count')
    end subroutine

    subroutine late_arrival()
        integer, asynchronous :: number
        type(MPI_Request) :: request

        number = 0
        call MPI_Irecv(number, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
        if (number < 0) stop
        call MPI_Send(6, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call expect(number == 6, 'the optimiser knows that a later call may fill a buffer')
    end subroutine

    subroutine statuses()
        type(MPI_Status) :: status, each(2)
        type(MPI_Request) :: requests(2)
        integer :: older(MPI_STATUS_SIZE), count
        real, asynchronous :: sent(2), received(3)

        sent = 1
        call MPI_Isend(sent, 2, MPI_REAL, mod(rank + 1, 3), 5, MPI_COMM_WORLD, requests(1))
        call MPI_Irecv(received, 3, MPI_REAL, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, requests(2))
        call MPI_Waitall(2, requests, each)
        call expect(all(requests == MPI_REQUEST_NULL), 'handles compare element by element')
        call MPI_Status_f082f(each(2), older)
        call expect(older(MPI_SOURCE) == mod(rank + 2, 3), 'a status as an array')
        call MPI_Status_f2f08(older, status)
        call MPI_Get_count(status, MPI_REAL, count)
        call expect(count == 2 .and. status%MPI_TAG == 5, 'a status converted back')
    end subroutine

    subroutine generalised_requests()
        integer(MPI_ADDRESS_KIND) :: state
        type(MPI_Request) :: request
        type(MPI_Status) :: status
        logical :: cancelled

        state = 77
        call MPI_Grequest_start(tag_with_state, count_frees, refuse_if_complete, state, request)
        call MPI_Cancel(request)
        call MPI_Grequest_complete(request)
        call MPI_Wait(request, status)
        call MPI_Test_cancelled(status, cancelled)
        call expect(status%MPI_TAG == 77 .and. cancelled .and. frees == 1, 'a generalised request')
    end subroutine

    subroutine attached_buffers()
        integer, target, asynchronous :: room(1000)
        type(c_ptr) :: detached
        integer :: bytes, number

        call MPI_Buffer_attach(room, 4000)
        call MPI_Buffer_detach(detached, bytes)
        call expect(c_associated(detached, c_loc(room)) .and. bytes == 4000, 'a detached buffer')

        call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
        call MPI_Bsend(8, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
        call MPI_Recv(number, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
        call MPI_Buffer_detach(detached, bytes)
        call expect(number == 8, 'MPI_BUFFER_AUTOMATIC')
    end subroutine
end program
