"""MPI_Init, MPI_Finalize and sessions make no call of a driver that is loaded and initialised."""

import os
import re
import subprocess
import sys
import unittest

import cluster
from launch import BUILD, MPIRUN, UCX

PROGRAM = BUILD / "tests/cuda/init_only"
STAND_IN = BUILD / "stand-in"


class Deferred:
    launcher: list[object] = []
    settings: dict[str, str] = {}

    def calls_in_init(self, *libraries, words=(), **settings):
        """Of each rank. The program fails if there are any, in MPI_Init or later."""
        path = [STAND_IN, *libraries, *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        settings |= self.settings | {"LD_LIBRARY_PATH": ":".join(map(str, path))}
        result = subprocess.run(
            [*map(str, self.launcher), PROGRAM, *words],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            timeout=60,
        )
        calls = [int(found) for found in re.findall(r"(\d+) in MPI_Init", result.stdout)]
        self.assertTrue(calls, result.stderr)
        self.assertEqual(result.returncode != 0, any(calls), result.stdout + result.stderr)
        return calls

    def test_there_is_no_call(self):
        self.assertEqual(self.calls_in_init(), [0, 0])

    def test_there_is_none_in_sessions(self):
        self.assertEqual(self.calls_in_init(words=["sessions"]), [0, 0])


@unittest.skipUnless(cluster.CONDA_PREFIX.exists(), cluster.NO_PRTERUN)
class WithCudaInUcx(Deferred):
    def test_there_is_none_with_a_ucx_that_has_cuda_modules(self):
        with cluster.newer_ucx() as folder:
            self.assertEqual(self.calls_in_init(folder), [0, 0])
            self.assertEqual(self.calls_in_init(folder, words=["sessions"]), [0, 0])

    def test_there_are_calls_once_those_modules_are_let_in(self):
        with cluster.newer_ucx() as folder:
            self.assertTrue(all(self.calls_in_init(folder, UCX_MODULES="all")))


class SharedMemory(Deferred, unittest.TestCase):
    launcher = [MPIRUN, "-n", 2]


class UcxOnOneHost(WithCudaInUcx, unittest.TestCase):
    launcher = [MPIRUN, "-n", 2]
    settings = UCX


class TwoHosts(WithCudaInUcx, unittest.TestCase):
    launcher = ["srun", "--mpi=pmix", "-N2", "-n2"]


if __name__ == "__main__":
    if "TwoHosts" in sys.argv:
        cluster.enter()
    unittest.main()
