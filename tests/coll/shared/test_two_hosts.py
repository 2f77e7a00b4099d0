"""Slots serve as the stage on each host, in collectives that span two."""

import subprocess
import unittest

import cluster
from launch import BUILD

SRUN = ["srun", "--mpi=pmix", "--overcommit", "--time=2", "-N2"]


class TwoHosts(unittest.TestCase):
    def trace_of(self, ranks, placement, cores):
        settings = ["UCX_NET_DEVICES=link0", "WEFT_TRACE=collectives", f"TEST_CORES={cores}"]
        launcher = ["env", *settings, *SRUN, f"-n{ranks}", f"--distribution={placement}"]
        program = BUILD / "tests/coll/shared/lengths"
        done = subprocess.run([*launcher, program], capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    # With six ranks a host, each aligned pair shares one, and so halves in slots first.
    def test_a_medium_allreduce_is_halved(self):
        self.assertIn("chooses allreduce_halving for 12 ranks", self.trace_of(12, "block", 256))

    def test_hosts_with_too_few_cores(self):
        self.assertIn("chooses bcast_hosts for 8 ranks", self.trace_of(8, "block", 1))

    def test_cyclic_placement(self):
        self.assertIn("chooses allreduce_halving for 7 ranks", self.trace_of(7, "cyclic", 256))


if __name__ == "__main__":
    cluster.enter()
    unittest.main()
