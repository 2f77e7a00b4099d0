"""Jobs that are watched while they run."""

from __future__ import annotations

import contextlib
import fcntl
import os
import pty
import select
import shutil
import signal
import subprocess
import tempfile
import termios
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import BUILD, MPIRUN

RANK = str(BUILD / "tests" / "launcher" / "scripted_rank")
PATIENCE = 30


def shell(script: str) -> list[str]:
    return ["sh", "-c", script]


def is_alive(process: int) -> bool:
    try:
        return Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def members_of(session: int) -> list[int]:
    """The live processes of a session, in order."""
    members = []
    for process in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ProcessLookupError):
            members += [process] if os.getsid(process) == session and is_alive(process) else []
    return sorted(members)


def as_user(test: JobTest, user: int, program: object) -> tuple[list[str], Path, Path]:
    """The words that run a command as another user, and copies of mpirun and `program` for it."""
    if os.geteuid() != 0:
        test.skipTest("only root may be another user")
    test.folder.chmod(0o777)
    for file in (MPIRUN, BUILD / "lib" / "libmpi_abi.so.1", program):
        shutil.copy(str(file), test.folder)
    words = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    words += ["env", f"LD_LIBRARY_PATH={test.folder}"]
    return words, test.folder / "mpirun", test.folder / Path(str(program)).name


class JobTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def start_command(self, *words: object, **options: Any) -> subprocess.Popen[bytes]:
        """Starts a command in a session of its own, which is killed if it outlasts the test."""
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        job = subprocess.Popen(
            [str(word) for word in words], start_new_session=True, **{**streams, **options}
        )

        def end() -> None:
            with job:
                # Once a process has been waited for, its id may be given to a stranger.
                if job.returncode is None:
                    os.killpg(job.pid, signal.SIGKILL)

        self.addCleanup(end)
        return job

    def start(self, *words: object, **options: Any) -> subprocess.Popen[bytes]:
        return self.start_command(MPIRUN, *words, **options)

    def start_on_terminal(self, *words: object) -> tuple[subprocess.Popen[bytes], int]:
        """Returns the job, and the descriptor through which its user types and reads."""
        user, line = pty.openpty()
        self.addCleanup(os.close, user)
        job = self.start(
            *words,
            stdin=line,
            stdout=line,
            stderr=line,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(line)
        return job, user

    def read_until(self, source: Any, wanted: str, times: int = 1) -> str:
        """Reads a descriptor or an unread pipe until `wanted` has come that many times."""
        descriptor = source if isinstance(source, int) else source.fileno()
        text = ""
        while text.count(wanted) < times:
            readable = select.select([descriptor], [], [], PATIENCE)[0]
            more = os.read(descriptor, 65536) if readable else b""
            self.assertTrue(more, f"{wanted!r} never came after {text!r}")
            text += more.decode()
        return text

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def assert_failed(
        self, result: subprocess.CompletedProcess[str], status: int, *phrases: str
    ) -> None:
        """The job has that status, and mpirun printed one line, which has each phrase."""
        lines = [line for line in result.stderr.splitlines() if line.startswith("mpirun: ")]
        self.assertEqual((result.returncode, len(lines)), (status, 1), result.stderr)
        for phrase in phrases:
            self.assertIn(phrase, lines[0])

    def assert_lines(self, result: subprocess.CompletedProcess[str], expected: list[str]) -> None:
        """The job succeeded silently, and printed these lines in any order."""
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(sorted(result.stdout.splitlines()), sorted(expected))
