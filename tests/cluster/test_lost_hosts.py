"""mpirun's status when beta is lost, which srun and prterun by themselves get wrong."""

import os
import subprocess
import time
import unittest

import cluster
from handed_off import BOTH, PATIENCE, run
from jobs import JobTest, shell
from launch import BUILD, MPIRUN

RELATIVE = BUILD / "tests/processes/relative"
IMPATIENT = {
    f"PRTE_MCA_oob_tcp_keepalive_{name}": value
    for name, value in (("time", "1"), ("intvl", "1"), ("probes", "2"))
}
# Rank 0, on alpha, exits with the status that it is given. Rank 1 stays.
OBEY = shell('echo running; [ $WEFT_RANK = 0 ] || exec sleep 300; read -r s; exit "$s"')


class LostHost(JobTest):
    def start_both(self, *words, **options):
        job = self.start_command(*words, stdin=subprocess.PIPE, **options)
        self.read_until(job.stdout, "running", times=2)
        return job

    def assert_ends(self, job, answer, status, phrase):
        errors = job.communicate(answer, timeout=PATIENCE)[1].decode()
        self.assertEqual(job.returncode, status, errors)
        self.assertRegex(errors, f"mpirun: .*{phrase}")


@unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
class Prterun(LostHost):
    def test_a_loss_that_no_rank_notices_fails_the_job(self):
        job = self.start_both(MPIRUN, *BOTH, *OBEY, env={**os.environ, **IMPATIENT})
        with cluster.cut_link():
            self.assert_ends(job, b"0\n", 1, "not seen to end")

    def test_a_rank_that_fails_after_the_loss_ends_the_job(self):
        job = self.start_both(MPIRUN, *BOTH, *OBEY)
        with cluster.cut_link():
            self.assert_ends(job, b"3\n", 3, "rank 0 exited with status 3")

    def test_the_loss_of_a_child_that_outlives_its_parents_fails_the_job(self):
        child = ["disconnect", f"await={self.folder}/never"]
        parents = [RELATIVE, "on=beta", "spawn=1", *child, ";", "disconnect"]
        words = [MPIRUN, *BOTH, *shell('"$@"; echo running'), "sh", *parents]
        job = self.start_both(*words, env={**os.environ, **IMPATIENT})
        time.sleep(1)  # for the parents' ends to be reported
        with cluster.cut_link():
            self.assert_ends(job, b"", 1, "not seen to end")


@unittest.skipUnless(cluster.find_hydra(), cluster.NO_HYDRA)
@unittest.skipUnless(os.environ.get("TEST_LONG"), "it takes minutes, so scripts/soak runs it")
class Hydra(LostHost):
    variables = {**os.environ, "WEFT_PRTERUN": "", "WEFT_HYDRA": str(cluster.find_hydra())}

    def test_a_loss_that_no_rank_notices_fails_the_job(self):
        job = self.start_both(MPIRUN, *BOTH, *OBEY, env=self.variables)
        with cluster.cut_link():
            self.assert_ends(job, b"0\n", 1, "nothing has been heard of rank 1 on beta")

    def test_a_rank_that_fails_after_the_loss_ends_the_job(self):
        job = self.start_both(MPIRUN, *BOTH, *OBEY, env=self.variables)
        with cluster.cut_link():
            self.assert_ends(job, b"3\n", 3, "rank 0 exited with status 3")

    def test_neither_a_quiet_job_nor_a_slow_reader_is_taken_for_a_loss(self):
        ranks = [["sleep", 85], ["head", "-c", "10M", "/dev/zero"]]
        jobs = [self.start(*BOTH, *rank, env=self.variables) for rank in ranks]
        time.sleep(85)
        ends = [(len(job.communicate(timeout=PATIENCE)[0]), job.returncode) for job in jobs]
        self.assertEqual(ends, [(0, 0), (20 << 20, 0)])


class Srun(LostHost):
    def test_a_host_that_slurm_gives_up_fails_a_job_that_may_carry_on(self):
        allocate = ["salloc", "--quiet", "--no-kill", "--nodes=2", "--ntasks=2"]
        job = self.start_both(*allocate, "env", "SLURM_NO_KILL=set", MPIRUN, *OBEY)
        with cluster.cut_link():
            run("scontrol", "update", "NodeName=beta", "State=DOWN", "Reason=test")
            errors = job.communicate(b"0\n", timeout=PATIENCE)[1].decode()
        self.assertEqual(job.returncode, 1, errors)


if __name__ == "__main__":
    cluster.enter()
    unittest.main()
