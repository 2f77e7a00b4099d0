"""Sessions are opened and closed many times, alone or beside the world model."""

import os
import subprocess
import unittest

from launch import BUILD, LEAKY, MPIRUN, UCX, mpirun

PROGRAM = BUILD / "tests/comm/lives"
STORIES = ["staggered", "threads", "around", "uneven", "after", "at-exit", "fork"]
STORIES += ["busy", "waiting", "finalizing", "exec", "world-_exit", "many", "clearenv"]


class Lives:
    launcher: list[object] = []
    ranks = 3
    settings: dict[str, str] = {}

    def test_every_rank_reaches_the_end(self):
        for story in STORIES:
            with self.subTest(story):
                # A forked child has lost the threads that refer to some of its memory.
                tools = LEAKY if story == "fork" else {}
                done = subprocess.run(
                    [*map(str, self.launcher), PROGRAM, story],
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


class Ucx(Lives, unittest.TestCase):
    launcher = SharedMemory.launcher
    settings = UCX


if __name__ == "__main__":
    unittest.main()
