"""The tests of files, with their ranks placed unevenly on several hosts."""

import unittest

import cluster
from launch import BUILD, mpirun

PROGRAMS = BUILD / "tests" / "io"
PLACEMENT = "alpha:1,beta:3,host02:1,host03:2"


class Hosts(unittest.TestCase):
    def assert_passes(self, program: str, *cases: str, **variables: str) -> None:
        placed = ["-H", PLACEMENT, "--map-by", "node"]
        job = mpirun(*placed, PROGRAMS / program, *cases, env=variables)
        errors = cluster.LAUNCHER_NOISE.sub("", job.stderr)
        self.assertEqual((job.returncode, errors), (0, ""), errors)

    def test_random_runs(self) -> None:
        self.assert_passes("pieces", TEST_ROUNDS="8")

    def test_costs(self) -> None:
        self.assert_passes("file_costs")

    def test_pointers_hints_and_threads(self) -> None:
        self.assert_passes("files")

    def test_the_shared_pointer_without_the_progress_thread(self) -> None:
        cases = (
            "the_shared_pointer_is_where_the_model_has_it",
            "a_rank_may_first_use_the_shared_pointer_while_others_close",
        )
        self.assert_passes("clients", *cases, WEFT_PROGRESS="off")


if __name__ == "__main__":
    cluster.enter("--no-slurm", hosts=4)
    unittest.main()
