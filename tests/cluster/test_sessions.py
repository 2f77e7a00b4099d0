"""Sessions on two hosts, where some ranks start MPI late or never."""

import tempfile
import unittest

import cluster
from handed_off import run
from launch import BUILD, HAS_THREAD_SANITIZER, MPIRUN

LIVES = BUILD / "tests/comm/lives"
SRUN = ["srun", "--mpi=pmix", "--overcommit", "--time=2", "-N2", "-n3"]
HOSTS = ["--host", "alpha:2,beta:1"]
STORIES = ["only", "only-after", "late", "rest", "rest-after", "relay", "during"]


def tell(launcher, story):
    with tempfile.TemporaryDirectory() as folder:
        return run(*launcher, LIVES, story, folder)


class Sessions(unittest.TestCase):
    def assert_pass(self, launcher, stories):
        for story in stories:
            with self.subTest(story):
                result = tell(launcher, story)
                errors = cluster.LAUNCHER_NOISE.sub("", result.stderr)
                self.assertEqual(
                    (result.stdout, errors, result.returncode), ("the end\n" * 3, "", 0)
                )

    def assert_fails(self, launcher, story, words):
        with self.subTest(story):
            result = tell(launcher, story)
            self.assertNotEqual(result.returncode, 0)
            self.assertRegex(result.stderr, words)

    def test_under_srun(self):
        self.assert_pass([*SRUN, "--distribution=block"], STORIES)
        self.assert_pass([*SRUN, "--distribution=cyclic"], ["rest", "relay", "during"])

    def test_all_join_after_some_have_met(self):
        self.assert_pass([*SRUN, "--distribution=cyclic"], ["pair-first"])

    def test_slurm_answers_one_rank_while_another_connects_again(self):
        self.assert_pass([*SRUN, "--distribution=block"], ["often-beside"] * 4 + ["often-before"])

    def test_the_ranks_of_a_host_find_each_others_addresses_after_connecting_again(self):
        over_ucx = ["env", "WEFT_TRANSPORT=ucx", *SRUN, "--distribution=block"]
        self.assert_pass(over_ucx, ["often-before", "rest", "relay"])

    def test_ranks_notice_by_themselves_one_that_has_come_and_gone(self):
        block = [*SRUN, "--distribution=block", "--kill-on-bad-exit"]
        self.assert_fails(block, "gone", "rank 0 on alpha has closed its sessions and ended")

    def test_the_watch_over_other_hosts_lasts_through_exit_handlers(self):
        self.assert_pass(SRUN, ["at-exit", "fork"])

    @unittest.skipUnless(HAS_THREAD_SANITIZER, "only ThreadSanitizer sees the race")
    def test_the_watch_over_other_hosts_ends_before_ucx_does(self):
        # UCX's own thread may still be reported, since its workers are left open.
        self.assertNotIn("heartbeat.c", tell(SRUN, "open").stderr)

    def test_a_program_does_not_use_the_addresses_of_the_one_before(self):
        result = run(*SRUN, "sh", "-c", '"$0" around && "$0" rest', LIVES)
        self.assertEqual((result.stdout, result.returncode), ("the end\n" * 6, 0), result.stderr)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_under_prterun(self):
        self.assert_pass([MPIRUN, *HOSTS], STORIES)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_prterun_counts_every_rank_in_a_fence_that_follows_closed_sessions(self):
        self.assert_pass([MPIRUN, *HOSTS], ["often-before"] * 3)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_mpirun_ends_a_wait_for_a_rank_of_another_host_that_will_never_come(self):
        apart = [MPIRUN, "--host", "alpha:1,beta:2"]
        self.assert_fails(apart, "never", "rank 0 exited with status 0 without .* rank 1 waits")
        self.assert_fails(apart, "early-world", "rank 0 has finished MPI and ended")
        self.assert_fails(apart, "only-_exit", "rank 0 exited .* without calling MPI_Finalize")


if __name__ == "__main__":
    cluster.enter()
    unittest.main()
