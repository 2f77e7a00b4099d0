"""Sessions are opened and closed many times, alone or beside the world model."""

import os
import subprocess
import tempfile
import unittest

from launch import BUILD, LEAKY, MPIRUN, UCX, mpirun

PROGRAM = BUILD / "tests/comm/lives"
STORIES = ["staggered", "threads", "around", "uneven", "after", "at-exit", "fork"]
STORIES += ["busy", "waiting", "finalizing", "exec", "world-_exit", "many", "clearenv"]
STORIES += ["late-attribute"]
LOCAL_STORIES = ["only", "only-after", "late", "rest", "rest-after", "relay", "during"]


class Lives:
    launcher: list[object] = []
    ranks = 3
    settings: dict[str, str] = {}

    def test_every_rank_reaches_the_end(self):
        for story in STORIES + LOCAL_STORIES:
            with self.subTest(story), tempfile.TemporaryDirectory() as folder:
                # A forked child has lost the threads that refer to some of its memory.
                tools = LEAKY if story == "fork" else {}
                done = subprocess.run(
                    [*map(str, self.launcher), PROGRAM, story, folder],
                    env=os.environ | self.settings | tools,
                    capture_output=True,
                    text=True,
                    timeout=60,
                )
                outcome = (done.stdout, done.stderr, done.returncode)
                self.assertEqual(outcome, ("the end\n" * self.ranks, "", 0))


class Alone(Lives, unittest.TestCase):
    ranks = 1


class SharedMemory(Lives, unittest.TestCase):
    launcher = [MPIRUN, "--timeout", 50, "-n", 3]

    def test_mistakes_are_named(self):
        for story, words in [
            ("open", "without calling MPI_Finalize"),
            ("open-_exit", "without calling MPI_Finalize"),
            ("no-world", "MPI_COMM_WORLD, which exists only between MPI_Init and MPI_Finalize"),
            ("closed", "no session is open"),
        ]:
            done = mpirun("-n", 2, PROGRAM, story)
            self.assertGreater(done.returncode, 0)
            self.assertIn(words, done.stderr)

    def test_a_rank_with_nothing_open_can_still_abort_the_job(self):
        self.assertEqual(mpirun("--timeout", 30, "-n", 3, PROGRAM, "abort").returncode, 7)

    def test_a_rank_that_has_ended_fails_the_calls_that_need_it(self):
        for story in "early", "early-world":
            done = mpirun("-n", 3, PROGRAM, story, env={"WEFT_FIND_DEADLOCKS": "0"})
            self.assertGreater(done.returncode, 0)
            self.assertRegex(done.stderr, "rank 0 on .* has closed its sessions and ended")

    def assert_fails(self, story, words, *flags):
        with self.subTest(story), tempfile.TemporaryDirectory() as folder:
            done = mpirun(*flags, "--timeout", 30, "-n", 3, PROGRAM, story, folder)
            self.assertNotIn(done.returncode, (0, 124), done.stderr)
            self.assertRegex(done.stderr, words)

    def test_a_wait_for_a_rank_that_will_never_start_fails(self):
        self.assert_fails("never", "rank 0 exited with status 0 without .* rank 1 waits for it")
        self.assert_fails("never-after", "rank 0 has finished MPI and ended, but rank 1 waits")
        self.assert_fails("gone", "rank 0 on .* has closed its sessions and ended")

    def test_the_faults_of_the_only_rank_that_uses_mpi_are_found(self):
        self.assert_fails("only-_exit", "rank 0 exited with status 0 without calling MPI_Finalize")
        self.assert_fails("only-deadlock", r"deadlock.*\n +rank 0: MPI_Recv")
        self.assert_fails("only-request", "makes a request that is never completed", "--check")

    def test_checked_ranks_need_not_wait_for_all_to_start(self):
        for story in "only", "rest", "late":
            with self.subTest(story), tempfile.TemporaryDirectory() as folder:
                done = mpirun("--check", "--timeout", 30, "-n", 3, PROGRAM, story, folder)
                self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_program_does_not_take_the_ranks_of_the_one_before_for_its_own(self):
        script = '"$0" threads && sleep "$((WEFT_RANK == 2))" && "$0" around'
        done = mpirun("--timeout", 30, "-n", 3, "sh", "-c", script, PROGRAM)
        self.assertEqual((done.stdout, done.stderr, done.returncode), ("the end\n" * 6, "", 0))


class Ucx(Lives, unittest.TestCase):
    launcher = SharedMemory.launcher
    settings = UCX


if __name__ == "__main__":
    unittest.main()
