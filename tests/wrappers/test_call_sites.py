"""A report names the program's own line, however the program was linked."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from building import BuildTest, needs_fortran
from launch import BUILD

C = """#include <mpi.h>
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Recv(&argc, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
"""

FORTRAN = """program main
    use mpi_f08
    integer :: values(4)
    call MPI_Init()
    call MPI_Recv(values(::2), 2, MPI_INTEGER, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Finalize()
end program
"""


class CallSites(BuildTest):
    def assert_named(self, wrapper: str, source: str, text: str) -> None:
        self.write(source, text)
        for name, flags in ("shared", []), ("static", ["-static-mpi"]):
            self.output(BUILD / "bin" / wrapper, "-g", "-O2", source, "-o", name, *flags)
        with ThreadPoolExecutor() as pool:
            jobs = pool.map(
                lambda name: self.attempt(self.mpirun, "-n", 1, name), ["./shared", "./static"]
            )
        for job in jobs:
            self.assertIn(f"MPI_Recv at {source}:5 waits to receive from rank 0", job.stderr)

    def test_c(self) -> None:
        self.assert_named("mpicc", "stuck.c", C)

    @needs_fortran
    def test_fortran(self) -> None:
        self.assert_named("mpifort", "stuck.f90", FORTRAN)


if __name__ == "__main__":
    unittest.main()
