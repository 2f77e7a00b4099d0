"""A job ends, and says why, if a collective in slots can never finish."""

import os
import unittest

from jobs import PATIENCE, JobTest, members_of
from launch import BUILD, HAS_THREAD_SANITIZER, LEAKY

PROGRAM = BUILD / "tests/coll/shared/unfinished"


class Unfinished(JobTest):
    def start_case(self, case, cores):
        env = {**os.environ, **LEAKY, "TEST_CORES": str(cores), "WEFT_TRACE": "collectives"}
        return self.start("-n", 3, PROGRAM, case, env=env)

    def errors_of(self, job):
        errors = job.communicate(timeout=PATIENCE)[1].decode()
        self.wait_until(lambda: not members_of(job.pid))
        return errors

    def test_a_rank_that_is_killed_ends_the_job(self):
        for case, algorithm in (
            ("killed_in_a_broadcast", "bcast_shared"),
            ("killed_in_an_allreduce", "allreduce_halving"),
        ):
            for cores in 1, 256:
                with self.subTest(case, cores=cores):
                    job = self.start_case(case, cores)
                    errors = self.errors_of(job)
                    self.assertEqual(job.returncode, 128 + 9, errors)
                    self.assertIn(f"chooses {algorithm}", errors)
                    self.assertRegex(errors, "mpirun: rank 1 .*signal 9")

    @unittest.skipIf(HAS_THREAD_SANITIZER, "its own thread hides a deadlock")
    def test_a_deadlock_is_reported_with_the_name_of_the_call(self):
        jobs = [
            (self.start_case("readers_wait_for_a_slot", 1), "MPI_Iallreduce", "allreduce_shared"),
            (self.start_case("a_writer_waits_for_room", 256), "MPI_Ibcast", "bcast_shared"),
        ]
        for job, call, algorithm in jobs:
            with self.subTest(call):
                errors = self.errors_of(job)
                self.assertNotEqual(job.returncode, 0)
                self.assertIn(f"chooses {algorithm}", errors)
                self.assertIn("mpirun: deadlock: ", errors)
                self.assertRegex(errors, f"ranks 0-1: MPI_Wait .*waits in its {call} for the other")


if __name__ == "__main__":
    unittest.main()
