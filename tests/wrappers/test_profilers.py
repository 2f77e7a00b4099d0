"""A profiler that wraps PMPI_ sees each of the program's calls once, and none of Weft's own."""

import re
import unittest

from building import BuildTest, needs_fortran
from launch import BUILD

# Calls that an implementation might build from others.
PROGRAM = """
#include <mpi.h>
int main(void)
{
    int one = 1, all[3];
    MPI_Comm copy;
    MPI_Request request;
    MPI_Init(0, 0);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Sendrecv(&one, 1, MPI_INT, 0, 0, all, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Iallgather(&one, 1, MPI_INT, all, 1, MPI_INT, copy, &request);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, copy);
    MPI_Errhandler_set(copy, MPI_ERRORS_RETURN);
    MPI_Comm_free(&copy);
    return MPI_Finalize();
}
"""


def profiler() -> str:
    """Wraps every function of mpi.h that has a fixed list of parameters, to print its name."""
    text = "#include <mpi.h>\n#include <stdio.h>\n"
    header = (BUILD / "include" / "mpi.h").read_text()
    prototype = r"^(?:WEFT_REMOVED\S+ )?(\w+) P(MPI_\w+)\(([^.;]*)\);"
    for result, name, parameters in re.findall(prototype, header, re.M):
        names = re.findall(r"(\w+)(?:\[\d*\])*(?:,|$)", "" if parameters == "void" else parameters)
        text += f'{result} {name}({parameters}) {{ puts("{name}"); '
        text += f"return P{name}({', '.join(names)}); }}\n"
    return text


class Profilers(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.use(BUILD)
        self.write("program.c", PROGRAM)
        self.write("profiler.c", profiler())
        self.output("mpicc", "-w", "-fPIC", "-c", "profiler.c")

    def assert_sees(self, calls: list[str], *command: str) -> None:
        seen = re.findall(r"MPI_\w+", self.output(self.mpirun, "-n", 3, *command))
        self.assertEqual(sorted(seen), sorted(3 * calls))

    def check_each_way(self, wrapper: str, source: str, calls: list[str]) -> None:
        self.output("mpicc", "-shared", "profiler.o", "-o", "libshared.so")
        self.output("ar", "rcs", "libstatic.a", "profiler.o")
        with self.subTest("preloaded"):
            self.output(wrapper, source)
            self.assert_sees(calls, "env", "LD_PRELOAD=./libshared.so", "./a.out")
        with self.subTest("shared"):
            self.output(wrapper, source, "-Wl,--no-as-needed", "./libshared.so")
            self.assert_sees(calls, "./a.out")
        with self.subTest("static"):
            self.output(wrapper, "-static-mpi", source, "-u", "MPI_Init", "libstatic.a")
            self.assertNotIn("libmpi_abi", self.output("ldd", "a.out"))
            self.assert_sees(calls, "./a.out")

    def test_c(self) -> None:
        self.check_each_way("mpicc", "program.c", re.findall(r"(MPI_\w+)\(", PROGRAM))

    @needs_fortran
    def test_fortran(self) -> None:
        self.check_each_way("mpifort", "size.f90", ["MPI_Init", "MPI_Allreduce", "MPI_Finalize"])

    def test_the_static_library_has_the_shared_ones_names_and_no_others(self) -> None:
        def kinds(*words: object) -> dict[str, str]:
            listing = self.output("nm", "--defined-only", "--extern-only", *words)
            return {name: kind for kind, name in re.findall(r"^\w+ (\w) (\S+)$", listing, re.M)}

        static = kinds(BUILD / "lib" / "libmpi_abi.a")
        self.assertEqual(static.keys(), kinds("--dynamic", BUILD / "lib" / "libmpi_abi.so").keys())
        # The loader lets a profiler replace any name, but the linker only a weak one.
        functions = [name for name in static if f"P{name}" in static]
        self.assertEqual({static[name] for name in functions}, {"W"})


if __name__ == "__main__":
    unittest.main()
