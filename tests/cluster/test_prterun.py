"""Jobs under the real prterun."""

import sys
import unittest

import cluster
from handed_off import RANK, HandedOff, run, shell
from launch import mpirun


class Prterun(HandedOff, unittest.TestCase):
    launcher = ["prterun", "--host", "beta:2", "--bind-to", "none"]
    tag = r"\[[^]]*,1\]<stdout>: ?"

    def abort_within(self, script, code=7):
        steps = [RANK, "init", f"1:abort={code}", "sleep=100"]
        return run(*self.launcher, *shell(script), "sh", *steps)

    def test_a_rank_that_aborts_stays_until_it_is_killed(self) -> None:
        for redirection in "", ">/dev/null 2>&1":
            with self.subTest(redirection):
                result = self.abort_within(f'"$@" {redirection}; echo left early')
                self.assertEqual((result.returncode, result.stdout), (7, ""), result.stderr)

    def test_an_abort_ends_a_job_whose_output_is_closed(self) -> None:
        for script, code, status in (
            ('exec "$@" >/dev/null 2>&1', 7, 7),
            ('exec "$@" >/dev/null 2>&1', 0, 137),
            ('exec >/dev/null 2>&1; "$@"; sleep 200', 7, 137),
        ):
            with self.subTest(script=script, code=code):
                self.assert_status(self.abort_within(script, code), status)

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
