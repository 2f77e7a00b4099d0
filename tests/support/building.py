"""Builds programs with Weft as its users do: in a folder of their own, against an installation."""

import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from launch import BUILD, MPIRUN

SOURCE = Path(__file__).resolve().parents[2]
HAS_FORTRAN = (BUILD / "include" / "mpif.h").exists()

# Each prints the sum of a 1 from every rank.
PROGRAMS = {
    "size.c": r"""
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    int size = 1;
    MPI_Init(NULL, NULL);
    MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d\n", size);
    return MPI_Finalize();
}
""",
    "size.cc": """
#include <iostream>
#include <mpi.h>
int main()
{
    int size = 1;
    MPI_Init(nullptr, nullptr);
    MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    std::cout << size << std::endl;
    return MPI_Finalize();
}
""",
    "size.f90": """
program main
    use mpi_f08
    integer :: ranks = 1
    call MPI_Init()
    call MPI_Allreduce(MPI_IN_PLACE, ranks, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    print '(i0)', ranks
    call MPI_Finalize()
end program
""",
}

needs_fortran = unittest.skipUnless(HAS_FORTRAN, "Weft was built without Fortran")


def needs(program: str):
    return unittest.skipUnless(shutil.which(program), f"{program} is not installed")


class BuildTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.mpirun = MPIRUN
        unwanted = ("WEFT_", "LD_LIBRARY_PATH")
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(unwanted)
        }
        for name, text in PROGRAMS.items():
            self.write(name, text)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def attempt(self, *words: object, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env={**self.environment, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def output(self, *words: object, **variables: str) -> str:
        result = self.attempt(*words, **variables)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def shown(self, *words: object, **variables: str) -> list[str]:
        return shlex.split(self.output(*words, **variables))

    def use(self, prefix: Path) -> Path:
        """Puts an installation's bin first on PATH, and returns it."""
        self.environment["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
        self.mpirun = prefix / "bin" / "mpirun"
        return prefix / "bin"

    def install(self, name: str) -> Path:
        """Installs Weft, moves it to a folder of that name, and uses it."""
        self.output("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        return self.use((self.folder / "first").rename(self.folder / name))

    def cmake(self, project: str) -> str:
        """Builds a CMake project in `out`, and returns the commands that did it."""
        self.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\n{project}")
        self.output("cmake", "-B", "out", "-G", "Ninja")
        return self.output("cmake", "--build", "out", "--verbose")

    def assert_runs(self, *programs: str) -> None:
        for program in programs:
            self.assertEqual(self.output(self.mpirun, "-n", 3, program), "3\n3\n3\n", program)
