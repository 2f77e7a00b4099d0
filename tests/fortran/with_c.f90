! Handles, statuses and attributes that pass between Fortran and c_side.c.
program with_c
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none

    interface
        logical(c_bool) function c_receives(comm, status) bind(c)
            import
            type(MPI_Comm) :: comm
            type(MPI_Status) :: status
        end function

        type(MPI_Datatype) function c_makes_a_pair() bind(c)
            import
        end function

        integer(c_intptr_t) function c_reads_through(key) bind(c)
            import
            integer(c_int), value :: key
        end function

        subroutine c_sets(key, pointer) bind(c)
            import
            integer(c_int), value :: key
            type(c_ptr), value :: pointer
        end subroutine
    end interface

    type(MPI_Comm) :: comm
    type(MPI_Status) :: status
    type(MPI_Request) :: requests(2)
    integer(MPI_ADDRESS_KIND) :: value
    integer, target :: number
    integer :: key
    logical :: found

    call MPI_Init()
    call MPI_Comm_dup(MPI_COMM_SELF, comm)
    number = 0
    call MPI_Isend(number, 1, MPI_INTEGER, 0, 4, comm, requests(1))
    call MPI_Isend(number, 1, MPI_INTEGER, 0, 4, comm, requests(2))
    call expect(logical(c_receives(comm, status)), 'C sees a status that is wanted')
    call expect(status%MPI_TAG == 4, 'a status from C')
    call expect(.not. logical(c_receives(comm, MPI_STATUS_IGNORE)), 'C knows MPI_STATUS_IGNORE')
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)

    call MPI_Type_size(c_makes_a_pair(), number)
    call expect(number == 16, 'a datatype from C')

    value = -2_MPI_ADDRESS_KIND**35
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, value)
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, value)
    call expect(c_reads_through(key) == value, "C gets the address of Fortran's attribute")
    call c_sets(key, c_loc(number))
    call MPI_Comm_get_attr(MPI_COMM_SELF, key, value, found)
    call expect(value == transfer(c_loc(number), value), "Fortran gets C's pointer as an integer")
    call MPI_Finalize()
end program
