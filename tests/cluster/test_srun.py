"""Jobs under the real srun, in an allocation of both hosts."""

import os
import tempfile
import unittest

import cluster
from handed_off import BOTH, RANK, HandedOff, run, shell
from launch import BUILD, MPIRUN, mpirun


class Srun(HandedOff, unittest.TestCase):
    launcher = ["srun", "--mpi=pmix", "--overcommit", "-N1", "--ntasks-per-node=2", "-n2", "-wbeta"]
    tag = "1: "

    def test_the_allocation_is_the_host_list(self) -> None:
        show = shell("echo $WEFT_RANK $(hostname)")
        self.assert_lines(mpirun(*show), ["0 alpha", "1 beta"])
        self.assert_lines(mpirun("-n", 3, *show), ["0 alpha", "1 alpha", "2 beta"])

    def test_a_job_starts_from_inside_another_step(self) -> None:
        result = run("srun", "--quiet", "-N1", "-n1", MPIRUN, *BOTH, "hostname")
        self.assert_lines(result, ["alpha", "beta"])

    def test_variables_are_passed_on_even_after_export_none(self) -> None:
        variables = {"SLURM_EXPORT_ENV": "NONE", "UCX_TLS": "tcp"}
        self.assert_lines(mpirun("printenv", "UCX_TLS", env=variables), ["tcp", "tcp"])

    def test_slurms_variables_for_output_do_not_hide_the_ranks_ends(self) -> None:
        for name in "SRUN_OUTPUT", "SRUN_ERROR", "SLURM_STDERRMODE":
            self.assert_status(mpirun("true", env={name: "/dev/null"}), 0)
        for name in "SLURM_LABELIO", "SLURM_UNBUFFEREDIO":
            self.assert_lines(mpirun("true", env={name: "1"}), [])

    def test_a_rank_that_is_terminated_from_outside_slurm_keeps_its_status(self) -> None:
        self.assert_status(mpirun(RANK, "1:raise=15", "sleep=100"), 143)

    def test_a_rank_that_does_not_read_yet_keeps_no_input_from_the_others(self) -> None:
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            os.mkfifo(f"{folder}/done")
            ranks = [*shell("wc -c; echo >done"), ":", *shell("read x <done; wc -c")]
            result = mpirun("-gwdir", folder, "-s", "all", *ranks, input="x" * 20_000_000)
        self.assert_lines(result, ["20000000"] * 2)

    def test_a_host_outside_the_allocation_gets_one_message(self) -> None:
        result = mpirun("-H", "beta,gamma", "true")
        self.assert_status(result, 2)
        self.assertRegex(result.stderr, r'\Ampirun: [^\n]*"gamma" is not in this Slurm.*\n\Z')

    def test_srun_without_pmix_is_told_to_use_it(self) -> None:
        result = run("srun", "-n2", RANK, "init", "place", "finalize")
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(result.stdout, "")
        self.assertIn("srun --mpi=pmix", result.stderr)


if __name__ == "__main__":
    cluster.enter_allocation()
    unittest.main()
