"""Jobs under the real prterun."""

import sys
import unittest

import cluster
from handed_off import RANK, run, shell
from launch import mpirun
from outside_slurm import OutsideSlurm


class Prterun(OutsideSlurm, unittest.TestCase):
    launcher = ["prterun", "--host", "beta:2", "--bind-to", "none"]
    tag = r"\[[^]]*,1\]<stdout>: ?"
    refused_readers = ("0,2",)

    def abort_within(self, script, hosts="beta:2", code=7):
        """Rank 1 aborts, and is the script's "$@"."""
        steps = [RANK, "init", "1:print=last words", f"1:abort={code}", "sleep=100"]
        launcher = ["prterun", "--host", hosts, "--bind-to", "none"]
        return run(*launcher, "bash", "-c", script, "bash", *steps)

    def test_an_abort_ends_a_job_whose_output_ends_with_the_program(self) -> None:
        # A rank on prterun's own host delays the order to kill the others by half a second.
        for program in '"$@"', '"$@" >/dev/null 2>&1':
            with self.subTest(program):
                script = f"{program}; exec sleep 200 >&- 2>&-"
                self.assert_status(self.abort_within(script, "alpha:1,beta:2"), 7)

    def test_an_abort_from_another_process_group_ends_the_job(self) -> None:
        script = '[ $PMIX_RANK = 1 ] || exec "$@"; timeout 200 "$@"; exec sleep 200 >&- 2>&-'
        self.assert_status(self.abort_within(script, "alpha:1,beta:2"), 7)

    def test_an_abort_ends_a_job_whose_output_has_ended_before(self) -> None:
        for script, code, status in (
            ('exec "$@" >/dev/null 2>&1', 7, 7),
            ('exec >/dev/null 2>&1; exec > >(cat); exec "$@"', 7, 7),
            ('exec "$@" >/dev/null 2>&1', 0, 137),
            ('exec >/dev/null 2>&1; "$@"; sleep 200', 7, 137),
        ):
            with self.subTest(script=script, code=code):
                self.assert_status(self.abort_within(script, code=code), status)

    def test_a_filter_passes_on_the_last_output_before_an_abort(self) -> None:
        for hosts in "alpha:2", "beta:2":
            with self.subTest(hosts):
                result = self.abort_within('"$@" 2>&1 | tail', hosts)
                self.assert_status(result, 7)
                self.assertIn("last words", result.stdout)

    def test_an_abort_gives_its_code_if_only_a_filter_has_the_output(self) -> None:
        self.assert_status(self.abort_within('exec > >(cat) 2>&1; "$@"; true'), 7)

    def test_an_abort_under_a_ranks_own_prterun_spares_that_rank(self) -> None:
        inner = [cluster.find_prterun(), "--allow-run-as-root", "--host", "localhost:2"]
        script = 'exec >/dev/null 2>&1; env -i PATH="$PATH" HOME="$HOME" "$@"; [ $? = 7 ]'
        rank = [*shell(script), "sh", *inner, RANK, "init", "1:abort=7", "sleep=100"]
        self.assert_status(run("prterun", "--host", "beta", *rank), 0)

    def test_an_unknown_host_gets_one_message(self) -> None:
        result = mpirun("-H", "beta,gamma", "true")
        self.assert_status(result, 2)
        self.assertRegex(result.stderr, r'\Ampirun: [^\n]*"gamma" is unknown.*/etc/hosts.*\n\Z')

    def test_names_and_addresses_of_one_machine_are_one_host(self) -> None:
        show = shell("echo $(hostname) $WEFT_LOCAL_SIZE")
        result = mpirun("-H", "10.50.0.2,alpha.test,beta,10.50.0.1", *show)
        self.assert_lines(result, ["alpha 2", "beta 2"] * 2)

    def test_this_machines_other_names_need_no_prterun(self) -> None:
        result = mpirun("-H", "alpha.test,10.50.0.1", "hostname", env={"WEFT_PRTERUN": "/absent"})
        self.assert_lines(result, ["alpha"] * 2)


if __name__ == "__main__":
    if not cluster.find_prterun():
        print(f"Skipped: {cluster.NO_PRTERUN}")
        sys.exit(cluster.SKIPPED)
    cluster.enter("--no-slurm")
    unittest.main()
