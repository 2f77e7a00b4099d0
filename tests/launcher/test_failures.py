"""How a rank's end becomes the job's status and mpirun's one line."""

import signal
import subprocess
import unittest

from jobs import RANK, JobTest, is_alive, shell
from launch import mpirun


def run(steps: str, ranks: int = 3) -> subprocess.CompletedProcess[str]:
    return mpirun("-n", ranks, RANK, *steps.split())


class Deaths(JobTest):
    def test_a_killed_rank_ends_the_job_and_is_named(self) -> None:
        for number in (signal.SIGKILL, signal.SIGTERM):
            with self.subTest(number.name):
                result = run(f"init barrier 1:raise={number.value} barrier finalize")
                self.assert_failed(result, 128 + number, "rank 1 ", number.name)

    def test_a_rank_killed_behind_a_shell_ends_the_job(self) -> None:
        result = mpirun("-n", 3, *shell(f'"{RANK}" init barrier 2:raise=9 barrier; exit $?'))
        self.assert_failed(result, 137, "rank 2 ", "SIGKILL")

    def test_a_death_is_noticed_behind_a_script_that_carries_on(self) -> None:
        result = mpirun("-n", 2, *shell(f'"{RANK}" init barrier 1:raise=9 barrier; sleep 600'))
        self.assert_failed(result, 1, "rank 1 ", "MPI_Finalize")

    def test_the_code_of_an_abort_is_printed_and_becomes_the_status(self) -> None:
        for code, status in ((7, 7), (0, 0), (-1, 255), (300, 44), (256, 1)):
            with self.subTest(code):
                result = run(f"init barrier 2:abort={code} barrier finalize")
                self.assert_failed(result, status, "rank 2 ", f"code {code}.")

    def test_an_abort_on_every_rank_is_reported_once(self) -> None:
        self.assert_failed(run("init abort=5", ranks=6), 5, "code 5")

    def test_output_from_before_a_death_appears_and_the_cause_comes_last(self) -> None:
        steps = f'exec "{RANK}" init barrier 1:raise=9 barrier'
        result = mpirun("-n", 3, *shell(f"seq 20000; printf unfinished >&2; {steps}"))
        self.assertEqual(len(result.stdout.splitlines()), 60_000)
        self.assertRegex(result.stderr, r"\A(unfinished\n){3}mpirun: rank 1 [^\n]*\n\Z")

    def test_ranks_that_ignore_sigterm_still_end(self) -> None:
        steps = f'exec "{RANK}" init barrier 0:abort=3 sleep=600'
        result = mpirun("-n", 3, *shell(f"trap '' TERM; echo $$; {steps}"))
        self.assert_failed(result, 3, "rank 0 ")
        self.assertEqual([is_alive(int(word)) for word in result.stdout.split()], [False] * 3)


class Exits(JobTest):
    def test_an_exit_without_finalize_fails_the_job(self) -> None:
        for code, status in ((0, 1), (4, 4)):
            with self.subTest(code):
                result = run(f"init barrier 1:exit={code} barrier finalize")
                self.assert_failed(result, status, "rank 1 ", "without calling MPI_Finalize")

    def test_an_exit_before_init_fails_the_job_whichever_comes_first(self) -> None:
        for steps, status in (
            ("1:exit=0 sleep=1 init", 1),
            ("1:sleep=1 1:exit=0 init", 1),
            ("1:exit=6 init", 6),
        ):
            with self.subTest(steps):
                self.assert_failed(run(steps), status, "rank 1 ", "without calling MPI_Init")

    def test_a_status_after_finalize_does_not_cut_other_ranks_off(self) -> None:
        result = run("init finalize 1:exit=9 sleep=3 print=done")
        self.assert_failed(result, 9, "rank 1 ")
        self.assertEqual(result.stdout, "done\n" * 2)

    def test_finalizing_in_an_exit_handler_keeps_the_status(self) -> None:
        for _ in range(20):
            result = run("init finalize-at-exit exit=1", ranks=4)
            self.assert_failed(result, 1, "exited with status 1.")

    def test_programs_without_mpi_end_when_they_like(self) -> None:
        self.assert_lines(run("0:exit=0 sleep=1 print=done"), ["done", "done"])

    def test_a_failure_without_mpi_ends_the_job_after_a_while(self) -> None:
        result = run("0:exit=3 print=seen flush sleep=600")
        self.assert_failed(result, 3, "rank 0 ")
        self.assertEqual(result.stdout, "seen\n" * 2)

    def test_what_ranks_leave_behind_may_finish_writing_and_is_then_ended(self) -> None:
        result = mpirun("-n", 1, *shell("(sleep 0.2; echo late) & setsid sleep 600 & echo $!"))
        process, late = result.stdout.split()
        self.assertEqual((result.returncode, late, is_alive(int(process))), (0, "late", False))

    def test_the_timeout_ends_the_job(self) -> None:
        result = mpirun("--timeout", 1, "-n", 2, RANK, "init", "0:sleep=600", "barrier")
        self.assertEqual(result.returncode, 124)
        self.assertIn("raise --timeout", result.stderr.splitlines()[-1])

    def test_a_variable_gives_the_timeout_unless_the_flag_does(self) -> None:
        one_second = {"MPIEXEC_TIMEOUT": "1"}
        self.assert_failed(mpirun("-n", 1, "sleep", 600, env=one_second), 124, "after 1 s")
        self.assert_lines(mpirun("--timeout", 50, "-n", 1, "sleep", 1.2, env=one_second), [])
        for no_limit in ("", "0", "-1"):
            self.assert_lines(mpirun("-n", 1, "true", env={"MPIEXEC_TIMEOUT": no_limit}), [])
        self.assert_failed(mpirun("true", env={"MPIEXEC_TIMEOUT": "soon"}), 2, "MPIEXEC_TIMEOUT")


class ProgramsThatCannotStart(JobTest):
    def test_a_missing_program_is_named_once_and_no_part_starts(self) -> None:
        result = mpirun("echo", "started", ":", "-n", 4, "no-such-program")
        self.assert_failed(result, 127, "no-such-program")
        self.assertEqual(result.stdout, "")

    def test_a_file_that_cannot_run_is_named_once(self) -> None:
        program = self.folder / "program"
        for text, mode, status in (
            ("#!/bin/sh\n", 0o644, 126),
            ("echo this must not reach a shell\n", 0o755, 126),
            ("#!/no/such/interpreter\n", 0o755, 127),
        ):
            with self.subTest(text):
                program.write_text(text)
                program.chmod(mode)
                result = mpirun("-n", 4, program)
                self.assert_failed(result, status, str(program))
                self.assertEqual(result.stderr.count("\n"), 1)


if __name__ == "__main__":
    unittest.main()
