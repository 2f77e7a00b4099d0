"""SIGKILL for any one process of a job, at any moment from its start to its end."""

import contextlib
import os
import random
import signal
import time
import unittest
from collections import Counter
from pathlib import Path

from jobs import JobTest, members_of
from launch import BUILD, LEAKY, TRANSPORTS, quick_or_long

WORDS = ["-n", 3, BUILD / "tests" / "strain" / "neighbours", "short_messages", "long_messages"]
MOST_SECONDS = 10


def kernel_segments():
    return Path("/proc/sysvipc/shm").read_text().splitlines()[1:]


class Kills(JobTest):
    def start_job(self, variables):
        # The leak checker starts a process of its own, and waits for ever if that is killed.
        env = {**os.environ, **variables, **LEAKY, "TMPDIR": str(self.folder)}
        return self.start(*WORDS, env=env, cwd=self.folder)

    def duration(self, variables):
        start = time.monotonic()
        self.assertEqual(self.start_job(variables).wait(60), 0)
        return time.monotonic() - start

    def kill_one(self, variables, delay, choice):
        """Returns the status, once the job has ended and left nothing."""
        job = self.start_job(variables)
        time.sleep(delay)
        members = members_of(job.pid) or [job.pid]
        victim = members[choice % len(members)]
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
        errors = job.communicate(timeout=MOST_SECONDS)[1].decode()
        self.wait_until(lambda: not members_of(job.pid))

        # The signal may come just after its victim has exited.
        self.assertIn(job.returncode, (0, -9 if victim == job.pid else 128 + 9), errors)
        if job.returncode > 0:
            self.assertRegex(errors.splitlines()[-1], "^mpirun: .*signal 9")
        self.assertEqual(list(self.folder.iterdir()), [])
        makers = {int(line.split()[4]) for line in kernel_segments()}
        self.assertEqual(makers & set(members), set())
        return job.returncode

    def test_the_job_ends_with_the_right_status_and_leaves_nothing(self):
        seeded = random.Random(10)
        statuses = Counter()
        shared_files = set(Path("/dev/shm").iterdir())
        for transport, variables in TRANSPORTS.items():
            duration = self.duration(variables)
            for run in range(quick_or_long(12, 250)):
                with self.subTest(transport, run=run):
                    delay = seeded.uniform(0, duration)
                    statuses[self.kill_one(variables, delay, seeded.randrange(60))] += 1
        print("Runs by status:", dict(statuses))
        self.assertGreater(statuses[128 + 9], 0)
        if quick_or_long(False, True):  # Otherwise other tests run meanwhile.
            self.assertEqual(set(Path("/dev/shm").iterdir()), shared_files)


if __name__ == "__main__":
    unittest.main()
