"""A rank that ends while the background thread is at work gives its own status."""

import unittest

from jobs import RANK, JobTest
from launch import LEAKY, TRANSPORTS, mpirun, quick_or_long


class Ending(JobTest):
    def assert_status(self, step, status):
        for transport, env in TRANSPORTS.items():
            for _ in range(quick_or_long(3, 30)):
                with self.subTest(transport):
                    steps = ("init", "barrier", "under-way", f"1:{step}", "sleep=60")
                    done = mpirun("-n", 3, RANK, *steps, env=env | LEAKY)
                    self.assertEqual(done.returncode, status, done.stderr)

    def test_exit(self):
        self.assert_status("exit=7", 7)

    def test_abort(self):
        self.assert_status("abort=9", 9)


if __name__ == "__main__":
    unittest.main()
