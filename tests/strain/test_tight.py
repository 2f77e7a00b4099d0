"""Ordinary work in places that lack something."""

import os
import subprocess
import unittest

from jobs import RANK, JobTest, as_user, shell
from launch import BUILD, MPIRUN, TRANSPORTS, mpirun, quick_or_long

PROGRAM = BUILD / "tests" / "strain" / "neighbours"
WORK = ["long_messages", "short_messages", "shared_window", "shared_file_pointer"]
MAY_MOUNT = subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0


class Tight(JobTest):
    def run_after(self, preparation, *words, front=(), env=None):
        return subprocess.run(
            [*front, *shell(f'{preparation} && exec "$0" "$@"'), *map(str, words)],
            env={**os.environ, **(env or {})},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=200,
        )

    def assert_works_after(self, preparation, ranks, front=()):
        for transport, env in TRANSPORTS.items():
            with self.subTest(transport):
                words = (MPIRUN, "-n", ranks, PROGRAM, *WORK)
                self.assert_lines(self.run_after(preparation, *words, front=front, env=env), [])

    def assert_works_with_mount(self, options, place, ranks, then="true"):
        if not MAY_MOUNT:
            self.skipTest("only root may mount")
        preparation = f"mkdir -p {place} && mount -t tmpfs -o {options} none {place} && {then}"
        self.assert_works_after(preparation, ranks, front=["unshare", "--mount"])

    def test_a_containers_dev_shm(self):
        self.assert_works_with_mount("size=64m", "/dev/shm", 16)

    def test_no_dev_shm(self):
        self.assert_works_with_mount("ro", "/dev/shm", 16)

    def test_a_read_only_temporary_folder(self):
        self.assert_works_with_mount("ro", "tmp", 3, then="export TMPDIR=$PWD/tmp")

    def test_a_full_temporary_folder(self):
        fill = "export TMPDIR=$PWD/tmp && ! cp /dev/zero tmp/full 2>/dev/null"
        self.assert_works_with_mount("size=4k", "tmp", 3, then=fill)

    def test_one_processor(self):
        self.assert_works_after(
            "true", 5, front=["taskset", "-c", str(max(os.sched_getaffinity(0)))]
        )

    def test_an_ordinary_user(self):
        front, launcher, program = as_user(self, 60001, PROGRAM)
        self.assert_lines(
            self.run_after("true", launcher, "-n", 3, program, *WORK, front=front), []
        )

    def test_few_open_files(self):
        self.assert_works_after("ulimit -n 80", 5)

    def test_any_limit_on_open_files_either_works_or_is_named(self):
        for transport, env in TRANSPORTS.items():
            for behind_mpirun in (False, True):
                statuses = set()
                for limit in (*range(6, 34, quick_or_long(3, 1)), 80):
                    with self.subTest(transport, limit=limit, behind_mpirun=behind_mpirun):
                        lower = f"ulimit -n {limit}"
                        rank = shell(f'{lower} && exec "$0" "$@"') if behind_mpirun else []
                        words = (MPIRUN, "-n", 2, *rank, PROGRAM, "short_messages")
                        done = self.run_after("true" if behind_mpirun else lower, *words, env=env)
                        statuses.add(done.returncode == 0)
                        self.assertTrue(done.returncode == 0 or "ulimit" in done.stderr, done)
                self.assertEqual(statuses, {False, True})

    def test_a_low_limit_on_file_size_is_named(self):
        done = self.run_after("ulimit -f 1000", MPIRUN, "-n", 2, PROGRAM, "short_messages")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("Raise ulimit -f", done.stderr)

    def test_ranks_may_fork(self):
        for transport, env in TRANSPORTS.items():
            with self.subTest(transport):
                self.assert_lines(mpirun("-n", 3, PROGRAM, "children", env=env), [])

    def test_a_rank_may_start_a_job_of_its_own(self):
        env = {"TEST_COMMAND": f'"{MPIRUN}" -n 3 "{RANK}" init place finalize'}
        done = mpirun("-n", 2, PROGRAM, "command", env=env)
        self.assert_lines(done, 2 * ["0 of 3", "1 of 3", "2 of 3"])

    def test_an_mpi_program_that_a_rank_runs_is_alone(self):
        env = {"TEST_COMMAND": f'"{RANK}" init place finalize'}
        self.assert_lines(mpirun("-n", 2, PROGRAM, "command", env=env), 2 * ["0 of 1"])


if __name__ == "__main__":
    unittest.main()
