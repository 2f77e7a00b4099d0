! mpif.h, in fixed form, with no flag that allows mismatched arguments.
      program with_mpif
      implicit none
      include 'mpif.h'
      integer, parameter :: given(0:2) = [7, -40, -15]
      integer ierror, rank, least, number, key, copy, value
      integer late, later, request, record, lb, ub, extent
      integer status(MPI_STATUS_SIZE), grid(2, 3)
      character(len=5) word
      double precision x
      logical found

      call MPI_INIT(ierror)
      call MPI_COMM_RANK(MPI_COMM_WORLD, rank, ierror)

      word = merge('hello', '     ', rank == 0)
      x = merge(2.5d0, 0d0, rank == 0)
      call MPI_BCAST(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
      call MPI_BCAST(x, 1, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD,
     &               ierror)
      call MPI_F_SYNC_REG(word)
      call MPI_F_SYNC_REG(x)
      call expect(word == 'hello' .and. x == 2.5d0, 'mixed types')

      least = given(rank)
      call MPI_ALLREDUCE(MPI_IN_PLACE, least, 1, MPI_INTEGER, MPI_MIN,
     &                   MPI_COMM_WORLD, ierror)
      call expect(least == -40, 'MPI_IN_PLACE')

      grid = 0
      call MPI_SENDRECV(given, 3, MPI_INTEGER, 0, 9, grid(2, 1), 4,
     &                  MPI_INTEGER, 0, 9, MPI_COMM_SELF, status,
     &                  ierror)
      call MPI_GET_COUNT(status, MPI_INTEGER, number, ierror)
      call expect(all([grid] == [0, given, 0, 0]), 'element as array')
      call expect(number == 3 .and. status(MPI_TAG) == 9, 'status')

      late = 0
      call MPI_IRECV(late, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request,
     &               ierror)
      if (late < 0) stop
      call MPI_SEND(6, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
      call MPI_WAIT(request, status, ierror)
      call expect(late == 6, 'a later call may fill a buffer')

      later = 0
      call PMPI_IRECV(later, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF,
     &                request, ierror)
      if (later < 0) stop
      call PMPI_SEND(7, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
      call PMPI_WAIT(request, status, ierror)
      call expect(later == 7, 'and one that a PMPI_ call was given')

      call MPI_KEYVAL_CREATE(MPI_DUP_FN, MPI_NULL_DELETE_FN, key, 0,
     &                       ierror)
      call MPI_ATTR_PUT(MPI_COMM_SELF, key, -5, ierror)
      call MPI_COMM_DUP(MPI_COMM_SELF, copy, ierror)
      call MPI_ATTR_GET(copy, key, value, found, ierror)
      call expect(found .and. value == -5, 'attributes of MPI 1')

      call MPI_TYPE_STRUCT(2, [1, 3], [-8, 12], [MPI_REAL, MPI_INTEGER],
     &                     record, ierror)
      call MPI_TYPE_LB(record, lb, ierror)
      call MPI_TYPE_UB(record, ub, ierror)
      call MPI_TYPE_EXTENT(record, extent, ierror)
      call expect(all([lb, ub, extent] == [-8, 24, 32]), 'MPI 1 types')
      call MPI_TYPE_STRUCT(3, [1, 1, 1], [-3, 0, 6],
     &                     [MPI_LB, MPI_REAL, MPI_UB], record, ierror)
      call MPI_TYPE_LB(record, lb, ierror)
      call MPI_TYPE_UB(record, ub, ierror)
      call expect(lb == -3 .and. ub == 6, 'MPI_LB and MPI_UB')
      call MPI_ADDRESS(grid, lb, ierror)
      call MPI_ADDRESS(grid(2, 3), ub, ierror)
      call expect(ub - lb == 20, 'the distance between addresses')

      x = MPI_WTICK()
      call expect(x > 0 .and. x < 1, 'a function has its type')
      call MPI_FINALIZE(ierror)
      end
