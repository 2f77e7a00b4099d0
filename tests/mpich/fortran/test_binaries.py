"""Fortran programs that MPICH's mpifort has built run unmodified under Weft's mpirun."""

import gzip
import re
import unittest
from pathlib import Path

from building import SOURCE, BuildTest, needs
from launch import BUILD
from mpich_peer import MPICH

PEER = MPICH.with_name("mumps")
HERE = Path(__file__).resolve().parent
OWN_TESTS = SOURCE / "tests" / "fortran"


@needs("gfortran")
@unittest.skipUnless((PEER / "lib" / "libdmumps.so").exists(), "conda's MUMPS is not installed")
class Binaries(BuildTest):
    def setUp(self) -> None:
        super().setUp()
        self.environment |= {"MPICH_FC": "gfortran", "OMP_NUM_THREADS": "1"}
        self.write("empty.f90", "module empty\nend module\n")
        self.output("gfortran", "-c", "empty.f90")
        modules = (self.folder / "empty.mod", PEER / "include" / "mpi.mod")
        if len({gzip.decompress(path.read_bytes()).split()[3] for path in modules}) > 1:
            self.skipTest("this gfortran cannot read MPICH's modules")

    def build(self, *words: object) -> None:
        """With conda's kind of run path. MPICH's interfaces do not keep buffers out of registers,
        so nothing is optimised."""
        flags = ["-w", "-fallow-argument-mismatch", "-Wl,--disable-new-dtags"]
        self.output(PEER / "bin" / "mpifort", *flags, OWN_TESTS / "checks.f90", *words)

    def under_weft(self) -> str:
        return self.output(self.mpirun, "--timeout", 100, "-n", 3, "./a.out")

    def under_mpich(self) -> str:
        return self.output(PEER / "bin" / "mpiexec", "-n", 3, "./a.out")

    def test_the_programs_for_wefts_own_bindings_pass(self) -> None:
        for name in ("with_mpif.f", "with_mpi.f90", "spawning.f90"):
            with self.subTest(name):
                self.build(OWN_TESTS / name)
                self.under_weft()

    def test_the_particulars_of_the_abi_are_as_under_mpich(self) -> None:
        self.build(HERE / "particulars.f90", HERE / "c_side.c")
        self.under_mpich()
        self.under_weft()

    def test_mumps_has_mpichs_results(self) -> None:
        self.build(HERE / "poisson.f90", "-ldmumps")
        is_weft, results = self.under_weft().split("\n", 1)
        self.assertEqual(is_weft, "T")
        self.assertIn("3 ranks", results)
        self.assertEqual(self.under_mpich(), f"F\n{results}")

    def test_a_program_that_uses_mpi_f08_is_told_what_to_do(self) -> None:
        self.build("size.f90")
        result = self.attempt(self.mpirun, "-n", 3, "./a.out")
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, "a.out was built with MPICH's module mpi_f08.*Rebuild")

    def test_the_library_has_mpichs_procedures_and_common_blocks(self) -> None:
        def symbols(folder: Path) -> set[tuple[str, str]]:
            """Each name, with its size if it is a variable."""
            listing = self.output("nm", "-DS", "--defined-only", folder / "libmpifort.so.12")
            rows = (line.split() for line in listing.splitlines())
            return {(row[-1], row[1] if row[-2] in "BD" else "") for row in rows}

        wanted = re.compile(r"(?i)p?mpi_|mpipriv|mpifcmb\w_$|__mpi_(constants|sizeofs)_MOD_[a-z]")
        outside = re.compile(r"(?i)f08|stream|^MPI_F_(ARG|ERRCODES)")
        missing = symbols(PEER / "lib") - symbols(BUILD / "lib")
        names = [name for name, _ in missing if wanted.match(name) and not outside.search(name)]
        self.assertEqual(sorted(names), [])


if __name__ == "__main__":
    unittest.main()
