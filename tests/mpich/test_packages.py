"""Packages built for MPICH give the same results under Weft's mpirun as under MPICH's."""

import unittest

from building import needs_fortran
from cluster import CACHE
from mpich_peer import LOOPBACK, MPICH, MpichTest

# scripts/test puts these here.
CONDA = CACHE / "weft" / "peers" / "mpich-python"
DEBIAN = CACHE / "weft" / "netpipe"

# Rank 0 prints the name of the library, and then the results.
PROLOGUE = """
import numpy
from mpi4py import MPI
world = MPI.COMM_WORLD

def report(*values):
    gathered = world.gather(values)
    if world.rank == 0:
        print("Weft" if "Weft" in MPI.Get_library_version() else "MPICH", gathered)
"""

MPI4PY = """
right, left = (world.rank + 1) % 3, (world.rank - 1) % 3
field = numpy.arange(12.0).reshape(3, 4) * (world.rank + 1)
column = MPI.DOUBLE.Create_subarray([3, 4], [3, 1], [0, 2]).Commit()
got, status = numpy.empty(3), MPI.Status()
world.Sendrecv([field, 1, column], right, 7, got, MPI.ANY_SOURCE, MPI.ANY_TAG, status)
world.Allreduce(MPI.IN_PLACE, field)
window = MPI.Win.Allocate(8, 8, comm=world)
window.Fence()
window.Put(numpy.array([world.rank], "i8"), left)
window.Fence()
try:
    world.send(None, 3)
except MPI.Exception as error:
    refusal = error.Get_error_class()
report(got.tolist(), status.source, status.count, field.sum(), column.decode()[1:], refusal,
       bytes(window.tomemory()), world.scan([world.rank]))
window.Free()
column.Free()
"""

H5PY = """
import h5py
with h5py.File("data.h5", "w", driver="mpio", comm=world) as file:
    data = file.create_dataset("data", (9, 50), "f8", chunks=(2, 10), compression="gzip")
    with data.collective:
        data[world.rank :: 3] = numpy.arange(150.0).reshape(3, 50) * (world.rank + 1)
world.Barrier()
with h5py.File("data.h5", "r", driver="mpio", comm=world) as file:
    report(file["data"][:, world.rank :: 3].sum(axis=1).tolist())
"""

# It solves a Poisson problem by conjugate gradients, and directly with MUMPS, which is in Fortran.
PETSC4PY = """
from petsc4py import PETSc
matrix = PETSc.Mat().createAIJ([100, 100], nnz=3)
for row in range(*matrix.getOwnershipRange()):
    for column in range(max(row - 1, 0), min(row + 2, 100)):
        matrix[row, column] = 2 if row == column else -1
matrix.assemble()
solution, source = matrix.createVecs()
source.set(1)
results = []
for method, preconditioner in ("cg", "jacobi"), ("preonly", "lu"):
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType(method)
    solver.getPC().setType(preconditioner)
    solver.getPC().setFactorSolverType("mumps")
    solver.solve(source, solution)
    results += [solver.getIterationNumber(), round(solution.sum(), 4)]
assert results[1] == results[3] == 100 * 101 * 102 / 12, results
report(*results)
"""


@unittest.skipUnless((CONDA / "bin/python").exists(), "conda-forge's packages are not installed")
class Conda(MpichTest):
    def assert_same_on_both(self, script: str) -> None:
        self.write("script.py", PROLOGUE + script)
        job = ["-n", 3, CONDA / "bin/python", "script.py"]
        ours = self.output(self.mpirun, *job).split(" ", 1)
        theirs = self.output(MPICH / "bin/mpiexec", *job, **LOOPBACK).split(" ", 1)
        self.assertEqual((ours[0], theirs[0]), ("Weft", "MPICH"))
        self.assertEqual(ours[1], theirs[1])

    def test_mpi4py(self) -> None:
        self.assert_same_on_both(MPI4PY)

    def test_h5py(self) -> None:
        self.assert_same_on_both(H5PY)

    @needs_fortran
    def test_petsc4py_and_mumps(self) -> None:
        self.assert_same_on_both(PETSC4PY)


@unittest.skipUnless((DEBIAN / "complete").exists(), "Debian's NetPIPE is not installed")
class Debian(MpichTest):
    NETPIPE = (DEBIAN / "usr/bin/NPmpich2", "-i", "-n", 5, "-u", 300000)

    def test_netpipe_finds_its_messages_intact(self) -> None:
        """It is a program for two ranks, and deadlocks on more with any MPI."""
        result = self.attempt(self.mpirun, "-n", 2, *self.NETPIPE)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertGreater(result.stderr.count("Integrity check passed"), 25)

    def test_an_mpich_that_cannot_be_replaced_does_not_run_as_separate_jobs(self) -> None:
        """It loses the auditor as it would in a container."""
        folders = ":".join(str(path.parent) for path in DEBIAN.glob("usr/lib/*/libmpich.so.12"))
        hidden = ["env", "-u", "LD_AUDIT", f"LD_LIBRARY_PATH={folders}"]
        result = self.attempt(self.mpirun, "-n", 3, *hidden, *self.NETPIPE)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("cannot replace this program's MPICH", result.stderr)


if __name__ == "__main__":
    unittest.main()
