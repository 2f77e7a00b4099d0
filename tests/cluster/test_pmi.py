"""Programs that a PMI-1 launcher starts on two hosts, without mpirun."""

from __future__ import annotations

import os
import subprocess
import tempfile
import unittest

import cluster
from handed_off import RANK, run
from launch import BUILD, quick_or_long
from test_across import PROGRAMS

LIVES = BUILD / "tests/comm/lives"
FAILURE = BUILD / "tests/cluster/failure"
RELATIVE = BUILD / "tests/processes/relative"
SUITE = ["p2p/layouts", "coll/reductions", *PROGRAMS, "io/files", "p2p/partitioned"]
STORIES = ["staggered", "world-_exit", "uneven", "around", "exec", "late", "during"]
MPI_ERR_NAME = 38
MPI_ERR_PROC_ABORTED = 58


class Direct:
    """What holds under each such launcher. A test class mixes it in."""

    killed: set[int]  # the launcher's statuses after SIGKILL to a rank
    aborted: int  # its status after MPI_Abort with code 7

    def launcher(self, ranks: int, hosts: int) -> list[str]:
        """The words that deal ranks to the hosts in turn."""
        raise NotImplementedError

    def start(
        self, *words: object, ranks: int = 3, hosts: int = 2
    ) -> subprocess.CompletedProcess[str]:
        return run(*self.launcher(ranks, hosts), *words)

    def assert_lines(self, result: subprocess.CompletedProcess[str], expected: list[str]) -> None:
        errors = cluster.LAUNCHER_NOISE.sub("", result.stderr)
        self.assertEqual((result.returncode, errors), (0, ""), result.stdout)
        self.assertCountEqual(result.stdout.splitlines(), expected)

    def test_the_suites_pass(self):
        for program in dict.fromkeys(SUITE[: quick_or_long(2, len(SUITE))]):
            with self.subTest(program):
                result = self.start(BUILD / "tests" / program, ranks=quick_or_long(3, 5))
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_sessions_open_and_close_at_any_time_and_the_process_may_then_end_in_any_way(self):
        for story in STORIES[: quick_or_long(2, len(STORIES))]:
            with self.subTest(story), tempfile.TemporaryDirectory() as folder:
                self.assert_lines(self.start(LIVES, story, folder), ["the end"] * 3)

    def test_a_rank_that_exits_with_0_in_mpi_has_no_other_killed(self):
        result = self.start(RANK, "init", "barrier", "1:sleep=1", "print=done", hosts=1)
        self.assert_lines(result, ["done"] * 3)

    def test_a_killed_rank_ends_the_job(self):
        self.assertIn(self.start(FAILURE, "kill").returncode, self.killed)

    def test_an_abort_ends_ranks_that_are_outside_mpi_and_its_message_is_not_lost(self):
        result = self.start(RANK, "init", "barrier", "1:abort=7", "sleep=600")
        self.assertEqual(result.returncode, self.aborted, result.stderr)
        self.assertRegex(result.stderr, "rank 1 on .* ends the job with code 7")

    def test_a_rank_that_exits_with_0_in_mpi_fails_the_job_that_waits_for_it(self):
        result = self.start(RANK, "init", "1:exit=0", "barrier", "finalize", hosts=1)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("has ended without calling MPI_Finalize", result.stderr)

    def test_a_status_after_finalizing_is_the_jobs(self):
        self.assertEqual(self.start(RANK, "init", "finalize", "1:exit=3").returncode, 3)

    def test_a_session_follows_finalize_on_one_host_and_is_refused_on_two(self):
        self.assert_lines(self.start(LIVES, "after", hosts=1), ["the end"] * 3)
        result = self.start(LIVES, "only-after")
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, "Open a session before .*MPI_ERR_UNSUPPORTED_OPERATION")

    def test_children_run_on_the_roots_host_and_reach_every_parent(self):
        result = self.start(RELATIVE, "spawn=1", "talk", "disconnect", ";", "talk", "disconnect")
        expected = ["alpha hears alpha"] * 3 + ["alpha hears beta"]
        self.assert_lines(result, expected)

    def test_the_launcher_keeps_names(self):
        steps = ["publish=a b=c;%", "lookup=a b=c;%", "lookup=other"]
        lines = self.start(RELATIVE, *steps, ranks=1, hosts=1).stdout.splitlines()
        self.assertEqual(lines[0], "found the port")
        self.assertRegex(lines[1], f'error {MPI_ERR_NAME}: .*"other" is not published')

    def test_a_ranks_second_program_is_refused(self):
        twice = ["sh", "-c", '"$0" init finalize && "$0" init finalize', RANK]
        result = self.start(*twice, ranks=2)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("one MPI program for each rank", result.stderr)


class Srun(Direct, unittest.TestCase):
    # Slurm ends an aborted step with SIGKILL, whatever the code.
    killed = {137}
    aborted = 137

    def launcher(self, ranks: int, hosts: int) -> list[str]:
        place = [f"-n{ranks}", f"-N{hosts}", "--distribution=cyclic"]
        return ["srun", "--mpi=pmi2", "--overcommit", "--time=2", *place]


@unittest.skipUnless(cluster.find_hydra(), cluster.NO_HYDRA)
class Hydra(Direct, unittest.TestCase):
    # It exits with the signal's number, or with 255 if it fails to signal a host that has finished.
    # A rank of the other host may abort first.
    killed = {9, 255, MPI_ERR_PROC_ABORTED}
    aborted = 7

    def launcher(self, ranks: int, hosts: int) -> list[str]:
        place = ["-hosts", ",".join(cluster.HOSTS[:hosts]), "-ppn", "1", "-n", str(ranks)]
        return [str(cluster.find_hydra()), "-launcher", "ssh", *place]

    def test_a_port_serves_as_a_descriptor_does(self):
        result = self.start("-pmi-port", RANK, "init", "place", "finalize")
        self.assert_lines(result, [f"{rank} of 3" for rank in range(3)])
        twice = ["sh", "-c", '"$0" init finalize && "$0" init finalize', RANK]
        self.assertIn("one MPI program for each rank", self.start("-pmi-port", *twice).stderr)

    def test_programs_have_their_numbers(self):
        steps = [RANK, "init", "program", "finalize"]
        result = self.start(*steps, ":", "-n", 2, *steps, ranks=1)
        self.assert_lines(result, ["0 runs program 0", "1 runs program 1", "2 runs program 1"])


if __name__ == "__main__":
    cluster.enter()
    os.environ["UCX_NET_DEVICES"] = "link0"
    unittest.main()
