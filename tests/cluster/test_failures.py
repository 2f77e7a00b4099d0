"""Ranks that die, links that are cut, and ranks that only seem to have gone."""

import subprocess
import unittest

import cluster
from handed_off import run
from launch import BUILD, HAS_THREAD_SANITIZER, MPIRUN

FAILURE = BUILD / "tests/cluster/failure"
SRUN = ["srun", "--mpi=pmix", "--overcommit", "--time=2", "-N2", "-n5", "--distribution=cyclic"]
IMPATIENT = ["env", "UCX_TCP_KEEPIDLE=1s", "UCX_TCP_KEEPINTVL=1s", "UCX_TCP_KEEPCNT=2"]


class Failures(unittest.TestCase):
    def tearDown(self):
        subprocess.run(["mend-link", "link1"], check=True)

    def assert_survivors_say(self, result, patterns):
        """Each rank's error has the class MPI_ERR_PROC_ABORTED, and names the call it was in."""
        self.assertEqual(result.returncode, 9, result.stderr)
        calls = ["MPI_Test", "MPI_Send", "MPI_Probe", "MPI_Barrier"]
        lines = sorted(result.stdout.splitlines())
        self.assertEqual(len(lines), len(calls), result.stdout)
        for rank, (line, call, pattern) in enumerate(zip(lines, calls, patterns, strict=True)):
            self.assertRegex(line, rf"^1 weft: rank {rank} on \w+: {call}: {pattern}")

    def test_a_killed_rank_ends_the_job_and_is_named(self):
        result = run(*SRUN, FAILURE, "kill")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "rank 4 on alpha|alpha: task 4: Killed")

    def test_a_loss_that_the_launcher_misses_fails_every_pending_call(self):
        result = run(*SRUN, FAILURE, "vanish", "return")
        self.assert_survivors_say(result, ["rank 4 on alpha has ended without"] * 4)

    def test_the_same_on_one_host(self):
        result = run(MPIRUN, "-n", 5, FAILURE, "vanish", "return")
        self.assert_survivors_say(result, ["rank 4 on alpha has ended without"] * 4)

    def test_a_loss_is_passed_on_by_a_host_whose_other_ranks_compute(self):
        result = run(*SRUN[:-2], "-n3", "--distribution=cyclic", FAILURE, "unseen")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "rank 1 on beta: .*rank 2 on alpha has ended without")

    @unittest.skipIf(HAS_THREAD_SANITIZER, "ThreadSanitizer has a thread that keeps waking")
    def test_the_watch_over_other_hosts_seldom_wakes(self):
        for ranks in "-n2", "-n4":
            result = run(*SRUN[:-2], ranks, FAILURE, "rest")
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_a_cut_link_fails_every_pending_call(self):
        result = run(*IMPATIENT, *SRUN, FAILURE, "cut", "return")
        sides = [r"rank [13] on beta .* cannot be reached", r"rank [024] on alpha .* be reached"]
        self.assert_survivors_say(result, sides * 2)

    def test_a_cut_link_ends_the_job_with_no_setting(self):
        result = run(*SRUN, FAILURE, "cut")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"rank \d on (alpha|beta) has died or cannot be reached")

    def test_checked_ranks_find_their_own_deadlock(self):
        srun = ["env", "WEFT_CHECK=1", *SRUN[:-2], "-n3", BUILD / "tests/check/faults"]
        result = run(*srun, "ring_of_sends")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"--check: deadlock(.*\n)+  rank 2: MPI_Send at faults.c:")

    def test_a_rank_that_is_only_slow_is_not_given_up(self):
        for ranks in ("-n4", "-n3"):
            result = run(*IMPATIENT, *SRUN[:-2], ranks, "--distribution=block", FAILURE, "pause")
            errors = cluster.LAUNCHER_NOISE.sub("", result.stderr)
            self.assertEqual((result.returncode, errors), (0, ""))


if __name__ == "__main__":
    cluster.enter("--second-link")
    unittest.main()
