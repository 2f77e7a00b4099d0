! Array sections with gaps in mpi_f08. The model is Fortran's own assignment to the same section.
program sections
    use mpi_f08
    implicit none
    integer, parameter :: side = 7
    integer :: rank, ranks, next, previous, round, i
    integer(8) :: seed = 2024

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    next = mod(rank + 1, ranks)
    previous = mod(rank + ranks - 1, ranks)
    call expect(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING, 'the constants')
    do round = 1, 300
        call random_messages()
    end do
    call persistent_messages()
    call partitioned_messages()
    call collectives()
    call unused_elements()
    call persistent_collectives()
    call components_and_strings()
    call refusals()
    call MPI_Finalize()
contains
    ! From 1 to `most`, and the same on every rank.
    integer function random(most)
        integer, intent(in) :: most
        seed = mod(seed * 48271, 2147483647_8)
        random = int(mod(seed, int(most, 8))) + 1
    end function

    subroutine choose(first, last, step)
        integer, intent(out) :: first(3), last(3), step(3)
        integer :: d
        do d = 1, 3
            first(d) = random(side)
            last(d) = random(side)
            step(d) = sign(random(3), last(d) - first(d))
        end do
    end subroutine

    function cube_of(owner) result(cube)
        integer, intent(in) :: owner
        integer :: cube(side, side, side)
        cube = reshape([(1000 * owner + i, i=1, side**3)], shape(cube))
    end function

    ! Each element of the message is integers 1 and 3 of every 3, or else one integer.
    subroutine random_messages()
        integer, asynchronous :: sent(side, side, side), got(side, side, side)
        integer :: model(side, side, side), a(3), b(3), c(3), p(3), q(3), r(3), count, width
        integer, allocatable :: from(:), to(:)
        type(MPI_Datatype) :: element
        type(MPI_Request) :: requests(2)
        type(MPI_Status) :: statuses(2)

        call choose(a, b, c)
        call choose(p, q, r)
        model = cube_of(previous)
        allocate (from, source=[model(a(1):b(1):c(1), a(2):b(2):c(2), a(3):b(3):c(3))])
        model = -1
        allocate (to, source=[model(p(1):q(1):r(1), p(2):q(2):r(2), p(3):q(3):r(3))])
        width = 2 * random(2) - 1
        count = random(min(size(from), size(to)) / width + 1) - 1
        to(1:count * width:width) = from(1:count * width:width)
        to(width:count * width:width) = from(width:count * width:width)
        associate (section => model(p(1):q(1):r(1), p(2):q(2):r(2), p(3):q(3):r(3)))
            section = reshape(to, shape(section))
        end associate

        call MPI_Type_vector(min(width, 2), 1, 2, MPI_INTEGER, element)
        call MPI_Type_commit(element)
        sent = cube_of(rank)
        got = -1
        call MPI_Irecv(got(p(1):q(1):r(1), p(2):q(2):r(2), p(3):q(3):r(3)), count, element, &
                       previous, 0, MPI_COMM_WORLD, requests(1))
        call MPI_Isend(sent(a(1):b(1):c(1), a(2):b(2):c(2), a(3):b(3):c(3)), count, element, &
                       next, 0, MPI_COMM_WORLD, requests(2))
        call MPI_Waitall(2, requests, statuses)
        call expect(all(got == model), 'a message fills its part of the section, and nothing else')
        call MPI_Get_count(statuses(1), element, width)
        call expect(width == count, 'the status counts elements of the type that was passed')
        call MPI_Type_free(element)
    end subroutine

    subroutine persistent_messages()
        integer, asynchronous :: rows(3, 4)
        type(MPI_Request) :: requests(2)

        call MPI_Send_init(rows(1, :), 4, MPI_INTEGER, next, 1, MPI_COMM_WORLD, requests(1))
        call MPI_Recv_init(rows(3, 4:1:-1), 4, MPI_INTEGER, previous, 1, MPI_COMM_WORLD, requests(2))
        do round = 1, 3
            rows(1, :) = round * [1, 2, 3, 4]
            call MPI_Startall(2, requests)
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
            call expect(all(rows(3, :) == round * [4, 3, 2, 1]), 'each start sends the section anew')
        end do
        call MPI_Request_free(requests(1))
        call MPI_Request_free(requests(2))
    end subroutine

    subroutine partitioned_messages()
        integer, asynchronous :: sent(12), got(3, 3)
        type(MPI_Request) :: requests(2)

        sent = [(i, i=1, 12)]
        got = 0
        call MPI_Psend_init(sent(12:1:-2), 2, 3_MPI_COUNT_KIND, MPI_INTEGER, next, 2, &
                            MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
        call MPI_Precv_init(got(::2, :), 3, 2_MPI_COUNT_KIND, MPI_INTEGER, previous, 2, &
                            MPI_COMM_WORLD, MPI_INFO_NULL, requests(2))
        call MPI_Startall(2, requests)
        call MPI_Pready_list(2, [1, 0], requests(1))
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        call expect(all([got] == [12, 0, 10, 8, 0, 6, 4, 0, 2]), 'partitions')
        call MPI_Request_free(requests(1))
        call MPI_Request_free(requests(2))
    end subroutine

    subroutine collectives()
        integer, asynchronous :: rows(4, ranks)
        type(MPI_Request) :: requests(2)

        rows = 0
        rows(1, :) = [(10 * rank + i, i=0, ranks - 1)]
        call MPI_Ialltoall(rows(1, :), 1, MPI_INTEGER, rows(2, :), 1, MPI_INTEGER, MPI_COMM_WORLD, &
                           requests(1))
        call MPI_Iallreduce(rows(1, :), rows(3, :), ranks, MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD, &
                            requests(2))
        rows(4, :) = 5
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        call expect(all(rows(2, :) == [(10 * i + rank, i=0, ranks - 1)]), 'MPI_Ialltoall')
        call expect(all(rows(3, :) == [(i, i=0, ranks - 1)]), 'MPI_Iallreduce')
        call expect(all(rows(4, :) == 5), 'the gaps may be written meanwhile')

        call MPI_Gather(rank, 1, MPI_INTEGER, rows(4, :merge(ranks, ranks - 1, rank == 0)), 1, &
                        MPI_INTEGER, 0, MPI_COMM_WORLD)
        call expect(rank > 0 .or. all(rows(4, :) == [(i, i=0, ranks - 1)]), 'only the root needs room')

        rows(4, rank + 1) = -rank
        call MPI_Allgather(MPI_IN_PLACE, 0, MPI_INTEGER, rows(4, :), 1, MPI_INTEGER, MPI_COMM_WORLD)
        call expect(all(rows(4, :) == [(-i, i=0, ranks - 1)]), 'in place')
    end subroutine

    ! The elements of a section that lie beyond the count are the program's all the while.
    subroutine unused_elements()
        integer, allocatable, asynchronous :: rows(:, :)
        type(MPI_Request) :: request
        integer :: passes
        double precision :: until

        if (ranks == 1) return
        allocate (rows(2, 4000000), source=0)
        rows(1, 1) = merge(7, 0, rank == 0)
        if (rank > 0) call MPI_Ibcast(rows(1, :), 1, MPI_INTEGER, 0, MPI_COMM_WORLD, request)
        call MPI_Barrier(MPI_COMM_WORLD)
        passes = 0
        until = MPI_Wtime() + merge(0.02d0, 0.2d0, rank == 0)
        do while (MPI_Wtime() < until)
            rows(1, 2:) = rows(1, 2:) + 1
            passes = passes + 1
        end do
        if (rank == 0) call MPI_Ibcast(rows(1, :), 1, MPI_INTEGER, 0, MPI_COMM_WORLD, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call expect(rows(1, 1) == 7, 'MPI_Ibcast')
        call expect(all(rows(1, 2:) == passes), 'the elements beyond the count')
    end subroutine

    subroutine persistent_collectives()
        integer, asynchronous :: numbers(6)
        type(MPI_Request) :: request

        call MPI_Allreduce_init(MPI_IN_PLACE, numbers(::2), 3, MPI_INTEGER, MPI_SUM, &
                                MPI_COMM_WORLD, MPI_INFO_NULL, request)
        do round = 1, 3
            numbers = round
            call MPI_Start(request)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
            call expect(all(numbers == round * [ranks, 1, ranks, 1, ranks, 1]), 'each start is new')
        end do
        call MPI_Request_free(request)
    end subroutine

    subroutine components_and_strings()
        type particle
            real(8) :: mass
            integer :: label
        end type
        type(particle), asynchronous :: particles(3)
        character(len=2), asynchronous :: words(4)
        type(MPI_Request) :: requests(2)

        particles = particle(1, 0)
        words = '..'
        call MPI_Irecv(particles%label, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1))
        call MPI_Irecv(words(::2), 4, MPI_CHARACTER, 0, 0, MPI_COMM_SELF, requests(2))
        call MPI_Send([4, 5, 6], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
        call MPI_Send('abcd', 4, MPI_CHARACTER, 0, 0, MPI_COMM_SELF)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        call expect(all(words == ['ab', '..', 'cd', '..']), 'a section of strings')
        call expect(all(particles%label == [4, 5, 6] .and. particles%mass == 1), 'a component')
    end subroutine

    subroutine expect_refusal(error, words)
        integer, intent(in) :: error
        character(len=*), intent(in) :: words
        character(len=MPI_MAX_ERROR_STRING) :: message
        integer :: error_class, length

        call MPI_Error_class(error, error_class)
        call MPI_Error_string(error, message, length)
        call expect(error_class == MPI_ERR_BUFFER .and. index(message, words) > 0, words)
    end subroutine

    subroutine refusals()
        integer :: numbers(10), grid(4, 3), error
        type(MPI_Request) :: request

        numbers = 0
        call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
        call MPI_Send(numbers(::2), 6, MPI_INTEGER, 0, 0, MPI_COMM_SELF, error)
        call expect_refusal(error, 'buf is an array section of 20 bytes, and 6 x MPI_INTEGER')
        call MPI_Allreduce(numbers(::2), numbers(2::4), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, error)
        call expect_refusal(error, 'recvbuf is an array section of 12 bytes')
        call MPI_Gather(numbers, 4, MPI_INTEGER, numbers(6::2), 4, MPI_INTEGER, 0, MPI_COMM_SELF, error)
        call expect_refusal(error, 'recvbuf is an array section of 12 bytes')
        call MPI_Allgatherv(numbers, 1, MPI_INTEGER, numbers(6::2), [1], [3], MPI_INTEGER, &
                            MPI_COMM_SELF, error)
        call expect_refusal(error, 'recvbuf is an array section of 12 bytes')
        call MPI_Alltoallw(numbers(::5), [1], [6], [MPI_INTEGER], numbers, [1], [4], [MPI_INTEGER], &
                           MPI_COMM_SELF, error)
        call expect_refusal(error, '1 x MPI_INTEGER from its byte 6')
        call MPI_Precv_init(grid(:2, :), 2, 3_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, MPI_COMM_SELF, &
                            MPI_INFO_NULL, request, error)
        call expect_refusal(error, 'Give each a multiple of 8 bytes')
        call MPI_Buffer_attach(numbers(::2), 20, error)
        call expect_refusal(error, 'Pass a contiguous array')
    end subroutine
end program
