"""Jobs under the real prterun."""

import sys
import unittest

import cluster
from handed_off import HandedOff, shell
from launch import mpirun


class Prterun(HandedOff, unittest.TestCase):
    launcher = ["prterun", "--host", "beta:2", "--bind-to", "none"]
    tag = r"\[[^]]*,1\]<stdout>: ?"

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
