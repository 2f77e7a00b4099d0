"""What the Fortran compiler makes of the interfaces, under the flags that programs use."""

import unittest
from itertools import product

from building import SOURCE, BuildTest
from launch import BUILD

MPIFORT = BUILD / "bin" / "mpifort"

# A call that compiles, and the same with one mistake.
MISTAKES = {
    "mpi": [
        ("MPI_Iprobe(0, 0, MPI_COMM_WORLD, flag, {}, ierror)", "array", "number"),
        ("MPI_Iprobe(0, 0, MPI_COMM_WORLD, {}, array, ierror)", "flag", "number"),
        ("MPI_Barrier(MPI_COMM_WORLD{})", ", ierror", ""),
        ("MPI_Bcast(flag, 1, MPI_LOGICAL, 0, MPI_COMM_WORLD{})", ", ierror", ""),
        ("MPI_Get_address(flag, {}, ierror)", "address", "number"),
        ("MPI_Comm_rank(MPI_COMM_WORLD, {}, ierror)", "number", "0"),
    ],
    "mpi_f08": [
        ("MPI_Iprobe(0, 0, MPI_COMM_WORLD, flag, {})", "status", "number"),
        ("MPI_Iprobe(0, 0, MPI_COMM_WORLD, flag, {})", "status", "array"),
        ("MPI_Bcast(flag, 1, {}, 0, MPI_COMM_WORLD)", "MPI_LOGICAL", "MPI_SUM"),
        ("MPI_Get_address(flag, {})", "address", "number"),
    ],
}

CALLER = """
use {module}
implicit none
integer :: ierror, number, array(MPI_STATUS_SIZE)
integer(MPI_ADDRESS_KIND) :: address
type(MPI_Status) :: status
logical :: flag
call {call}
end
"""

# How a program names each binding, and the type of a request there.
BINDINGS = {"include 'mpif.h'": "integer", "use mpi": "integer", "use mpi_f08": "type(MPI_Request)"}

PARTITIONED = """
{0}
{1} :: request
integer({2}) :: count
call MPI_{3}_init(x, 1, count, MPI_REAL, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, request, ierror)
end
"""

# Each MPI argument is of the binding's kind, among variables that may be wider.
WIDENED = """
{}
integer(MPI_INTEGER_KIND) :: ranks, self, status(MPI_STATUS_SIZE), one, error
integer :: total
ranks = -1
one = 1
total = 2**30
call MPI_Init(error)
call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
call MPI_Comm_dup(MPI_COMM_SELF, self, error)
call MPI_Barrier(self, error)
call MPI_Barrier(MPI_COMM_WORLD, error)
call MPI_Allreduce(MPI_IN_PLACE, total, one, MPI_INTEGER8, MPI_SUM, MPI_COMM_WORLD, error)
call MPI_Probe(MPI_PROC_NULL, MPI_ANY_TAG, self, MPI_STATUS_IGNORE, error)
call MPI_Probe(MPI_PROC_NULL, MPI_ANY_TAG, self, status, error)
print *, ranks, total / 2**30, status(MPI_TAG) == MPI_ANY_TAG
call MPI_Finalize(error)
end
"""

# Modules that pass on all of a binding's names, as those of older programs do.
MODULES = """
module first
include 'mpif.h'
integer, parameter :: world = MPI_COMM_WORLD, word = MPI_INTEGER
contains
subroutine share(k)
call MPI_Bcast(k, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
end subroutine
end module
module second
include 'mpif.h'
end module
module modern
use mpi
end module
module converted
use mpi
integer, parameter :: world = MPI_COMM_WORLD, word = MPI_INTEGER
end module
"""

USER = """
{uses}
call MPI_Init(ierror)
call MPI_Comm_rank(world, k, ierror)
k = k + 3
{call}
print '(i0)', k
call MPI_Finalize(ierror)
end
"""
OWN_CALLS = """
call MPI_Bcast(k, 1, word, 0, world, ierror)
call MPI_Bcast(x, 1, word, 0, world, ierror)
"""

PROFILER = """
subroutine MPI_Bcast(k, count, type, root, comm, ierror)
include 'mpif.h'
integer :: count, type, root, comm
k = 3
call PMPI_Bcast(k, count, MPI_INTEGER, root, comm, ierror)
end
include 'mpif.h'
call MPI_Init(ierror)
k = 0
call MPI_Bcast(k, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
print '(i0)', k
call MPI_Finalize(ierror)
end
"""

# Rank 1 sends denormals, with tags that rank 0 probes for, from beyond the first 2 GiB.
SOLVER = """
program solver
    {use}
    implicit none
    {include}
    integer(8), parameter :: n = 300000000
    double precision :: field(n)
    common /big/ field
    integer :: ierror, rank, tag, status(MPI_STATUS_SIZE)
    logical :: arrived

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    field(1) = tiny(1d0)
    do tag = 1, 3
        if (rank == 1) then
            field(n - tag) = field(1) / 2d0**(40 + tag + rank)
            call MPI_Send(field(n - tag), 1, MPI_DOUBLE_PRECISION, 0, tag, MPI_COMM_WORLD, ierror)
            cycle
        end if
        arrived = .false.
        do while (.not. arrived)
            call MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, arrived, status, ierror)
        end do
        call MPI_Recv(field(n - status(MPI_TAG)), 1, MPI_DOUBLE_PRECISION, status(MPI_SOURCE), &
                      status(MPI_TAG), MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
    end do
    call MPI_Allreduce(MPI_IN_PLACE, field(n - 3), 3, MPI_DOUBLE_PRECISION, MPI_SUM, &
                       MPI_COMM_WORLD, ierror)
    if (rank == 0) print '(3(1x, i0))', transfer(field(n - 3:n - 1), [0_8])
    call MPI_Finalize(ierror)
end program
"""


class Compiling(BuildTest):
    def compiles(self, module: str, call: str) -> bool:
        self.write("caller.f90", CALLER.format(module=module, call=call))
        return self.attempt(MPIFORT, "-fsyntax-only", "caller.f90").returncode == 0

    def test_a_wrong_argument_is_refused(self) -> None:
        for module, mistakes in MISTAKES.items():
            for call, right, wrong in mistakes:
                with self.subTest(module=module, call=call.format(wrong)):
                    self.assertTrue(self.compiles(module, call.format(right)))
                    self.assertFalse(self.compiles(module, call.format(wrong)))

    def test_the_count_of_a_partition_is_of_the_count_kind_in_every_binding(self) -> None:
        for binding, handle in BINDINGS.items():
            for name, kind in product(("Psend", "Precv"), ("MPI_COUNT_KIND", "MPI_INTEGER_KIND")):
                with self.subTest(binding=binding, name=name, kind=kind):
                    self.write("part.f90", PARTITIONED.format(binding, handle, kind, name))
                    built = self.attempt(MPIFORT, "-fsyntax-only", "part.f90")
                    self.assertEqual(built.returncode == 0, kind == "MPI_COUNT_KIND")

    def test_mpif_h_suits_every_source_form(self) -> None:
        self.write("any.f", "      implicit none\n      include 'mpif.h'\n      end\n")
        for flag in ("-ffixed-form", "-ffixed-line-length-132", "-ffree-form", "-std=f2008"):
            self.output(MPIFORT, "-fsyntax-only", "-Wall", "-Werror", flag, "any.f")

    def test_mpif_h_takes_lists_of_strings(self) -> None:
        text = (SOURCE / "tests" / "fortran" / "spawning.f90").read_text()
        self.write(
            "a.f90", text.replace("    use mpi\n", "").replace("none", "none\ninclude 'mpif.h'")
        )
        self.output(MPIFORT, "-fsyntax-only", "-Werror", "a.f90")

    def test_the_clock_keeps_its_type_where_reals_are_widened(self) -> None:
        self.write("tick.f90", "include 'mpif.h'\nprint *, real(MPI_Wtick(), 8)\nend\n")
        ticks = []
        for flags in ([], ["-fdefault-real-8"]):
            self.output(MPIFORT, *flags, "tick.f90")
            ticks.append(float(self.output("./a.out")))
        self.assertEqual(*ticks)

    def test_the_integers_keep_their_kind_where_the_default_is_widened(self) -> None:
        for binding in ("include 'mpif.h'", "use mpi"):
            with self.subTest(binding):
                self.write("wide.f90", WIDENED.format(binding))
                self.output(MPIFORT, "-fdefault-integer-8", "-Werror", "wide.f90")
                printed = self.output(self.mpirun, "-n", 3, "./a.out")
                self.assertEqual(printed.split(), ["3", "3", "T"] * 3)

    def test_mpif_h_may_be_seen_through_several_modules(self) -> None:
        """These are the forms that docs/reference/fortran.md gives."""
        self.write("modules.f90", MODULES)
        self.output(MPIFORT, "-c", "modules.f90")
        for modules, call in (
            (["first", "second"], "call share(k)"),
            (["first", "second, unused => MPI_Bcast"], OWN_CALLS),
            (["first", "modern"], "call share(k)"),
            (["first", "modern"], OWN_CALLS),
            (["first", "mpi"], OWN_CALLS),
            (["modern", "first, only: world, word"], OWN_CALLS),
            (["modern", "converted"], OWN_CALLS),
        ):
            with self.subTest(modules=modules, call=call):
                uses = "\n".join(f"use {module}" for module in modules)
                self.write("user.f90", USER.format(uses=uses, call=call))
                self.output(MPIFORT, "user.f90", "modules.o")
                self.assert_runs("./a.out")

    def test_a_profiler_may_include_mpif_h(self) -> None:
        self.write("profiler.f90", PROFILER)
        self.output(MPIFORT, "profiler.f90")
        self.assert_runs("./a.out")

    def test_over_2_gib_of_static_data_gives_the_same_denormals_in_every_build(self) -> None:
        module, header = (
            {"use": "use mpi", "include": ""},
            {"use": "", "include": "include 'mpif.h'"},
        )
        for binding, flags in (
            (module, []),
            (module, ["-fPIC"]),
            (header, ["-fno-pie", "-no-pie"]),
            (header, ["-static-mpi"]),
        ):
            with self.subTest(flags):
                self.write("solver.f90", SOLVER.format(**binding))
                built = self.attempt(MPIFORT, "-O2", "-mcmodel=medium", *flags, "solver.f90")
                self.assertEqual((built.returncode, built.stderr), (0, ""))
                # The smallest normal number is 2**52 of the smallest denormal one.
                bits = self.output(self.mpirun, "-n", 2, "./a.out").split()
                self.assertEqual(bits, [str(2 * 2 ** (52 - 41 - tag)) for tag in (3, 2, 1)])


if __name__ == "__main__":
    unittest.main()
