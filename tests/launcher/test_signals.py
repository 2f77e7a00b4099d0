"""Signals sent to mpirun, and what is left afterwards."""

import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from jobs import PATIENCE, RANK, JobTest, is_alive, shell
from launch import HAS_THREAD_SANITIZER, MPIRUN

# Names each signal that it gets, and exits after the one that its argument names.
LISTENER = """
import os, signal, sys
wanted = {signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM, signal.SIGINT}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
name = "ready"
while True:
    os.write(1, f"{name}\\n".encode())
    if name == sys.argv[1]:
        break
    name = signal.Signals(signal.sigwait(wanted)).name
"""


def listener(last: str) -> list[str]:
    return [sys.executable, "-c", LISTENER, last]


class Forwarding(JobTest):
    def test_user_signals_reach_every_rank_and_the_job_carries_on(self) -> None:
        job = self.start("-n", 2, *listener("SIGUSR2"))
        self.read_until(job.stdout, "ready\n", times=2)
        for number in (signal.SIGUSR1, signal.SIGUSR2):
            job.send_signal(number)
            self.assertEqual(self.read_until(job.stdout, "\n", times=2), f"{number.name}\n" * 2)
        self.assertEqual(job.wait(PATIENCE), 0)

    def test_sigterm_reaches_a_program_behind_a_shell(self) -> None:
        job = self.start("-n", 2, *shell('"$@"; echo after'), "-", *listener("SIGTERM"))
        self.read_until(job.stdout, "ready\n", times=2)
        job.terminate()
        output, errors = job.communicate(timeout=PATIENCE)
        self.assertEqual((job.returncode, output), (143, b"SIGTERM\n" * 2))
        self.assertRegex(errors, rb"\Ampirun: the job was ended by [^\n]*SIGTERM[^\n]*\n\Z")

    def test_ctrl_c_arrives_once_and_ends_even_ranks_that_carry_on(self) -> None:
        job, user = self.start_on_terminal("-n", 2, *listener("never"))
        self.read_until(user, "ready", times=2)
        os.write(user, b"\x03")
        before, _ = self.read_until(user, "mpirun: ").split("mpirun: ")
        self.assertEqual(before.count("SIGINT"), 2)
        self.assertEqual(job.wait(PATIENCE), -signal.SIGINT)

    def test_a_hangup_ends_the_job(self) -> None:
        job = self.start(
            "-n",
            2,
            *shell("echo ready; exec sleep 600"),
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        )
        self.read_until(job.stdout, "ready\n", times=2)
        job.send_signal(signal.SIGHUP)
        self.assertEqual(job.wait(PATIENCE), 128 + signal.SIGHUP)

    def test_under_nohup_the_job_survives_a_hangup(self) -> None:
        job = self.start_command("nohup", MPIRUN, "-n", 2, *listener("SIGUSR1"))
        self.read_until(job.stdout, "ready\n", times=2)
        os.killpg(job.pid, signal.SIGHUP)
        job.send_signal(signal.SIGUSR1)
        self.assertEqual(job.wait(PATIENCE), 0)


class Kills(JobTest):
    def start_tangle(self) -> tuple[subprocess.Popen[bytes], int, list[int]]:
        """Starts MPI programs behind shells, each beside a process in a session of its own.

        Returns the job, its supervisor, and all of those processes.
        """
        script = f"""
            trap '' TERM
            setsid sleep 100 &
            stray=$!
            "{RANK}" init barrier print=ready flush sleep=100 &
            echo $PPID $$ $stray $! >&2
            wait
        """
        job = self.start("-n", 2, *shell(script), env={**os.environ, "TMPDIR": str(self.folder)})
        words = self.read_until(job.stderr, "\n", times=2).split()
        self.read_until(job.stdout, "ready\n", times=2)
        processes = [int(word) for word in words]
        self.assertTrue(all(map(is_alive, processes)))
        return job, processes[0], processes

    def test_sigkill_of_mpirun_leaves_no_process_and_no_file(self) -> None:
        job, _, processes = self.start_tangle()
        for process in processes:
            self.assertNotIn("/dev/shm/", Path(f"/proc/{process}/maps").read_text())
        job.kill()
        self.wait_until(lambda: not any(map(is_alive, processes)))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_sigkill_of_the_supervisor_leaves_no_process(self) -> None:
        job, supervisor, processes = self.start_tangle()
        os.kill(supervisor, signal.SIGKILL)
        self.assertEqual(job.wait(PATIENCE), 128 + signal.SIGKILL)
        self.assertFalse(any(map(is_alive, processes)))

    @unittest.skipIf(HAS_THREAD_SANITIZER, "ThreadSanitizer starts a thread of its own first")
    def test_a_crash_of_the_pmix_server_ends_the_job_in_good_order(self) -> None:
        job, supervisor, processes = self.start_tangle()
        threads = [int(task.name) for task in Path(f"/proc/{supervisor}/task").iterdir()]
        # The server's thread is the first to be started, and Linux prefers the one that is named.
        os.kill(threads[1], signal.SIGSEGV)
        self.assertIn(b"the PMIx server crashed", job.communicate(timeout=PATIENCE)[1])
        self.assertEqual(job.returncode, 1)
        self.assertFalse(any(map(is_alive, processes)))

    def test_sigterm_leaves_no_process_even_if_it_is_ignored(self) -> None:
        job, _, processes = self.start_tangle()
        job.terminate()
        self.assertEqual(job.wait(PATIENCE), 128 + signal.SIGTERM)
        self.assertFalse(any(map(is_alive, processes)))


if __name__ == "__main__":
    unittest.main()
