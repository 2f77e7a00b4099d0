"""The heat solver in examples/ gives the right answer however its grid is divided."""

import math
import re
import unittest

from launch import BUILD, mpirun


def run_heat(ranks, *arguments):
    return mpirun("-n", str(ranks), f"{BUILD}/tests/examples/heat", *map(str, arguments))


class Heat(unittest.TestCase):
    def error(self, ranks, cells):
        job = run_heat(ranks, cells)
        self.assertEqual(job.returncode, 0, job.stdout + job.stderr)
        return float(re.search(r"exact solution: (\S+)", job.stdout).group(1))

    def test_every_division_of_the_grid_gives_the_same_answer(self):
        alone = self.error(1, 20)
        for ranks in (2, 3, 4, 7, 8, 12):
            with self.subTest(ranks=ranks):
                self.assertEqual(self.error(ranks, 20), alone)

    def test_a_block_may_be_one_point_thick(self):
        self.assertEqual(self.error(7, 8), self.error(1, 8))

    def test_the_error_falls_with_the_square_of_the_spacing(self):
        order = math.log2(self.error(4, 24) / self.error(4, 48))
        self.assertAlmostEqual(order, 2, delta=0.1)

    def test_the_residual_covers_the_whole_cube(self):
        # The exact du/dt is -14 pi^2 u, and the product of three sines has the L2 norm 8^(-1/2).
        rate = 14 * math.pi**2
        expected = rate * math.exp(-rate * 0.02) / math.sqrt(8)
        last = float(re.findall(r"residual (\S+)", run_heat(4, 48).stdout)[-1])
        self.assertAlmostEqual(last / expected, 1, delta=0.02)

    def test_bad_arguments_get_one_usage_message(self):
        for arguments in (["many"], ["20x"], [7], [-20], [10**30], [20, 20]):
            with self.subTest(arguments=arguments):
                job = run_heat(2, *arguments)
                self.assertNotEqual(job.returncode, 0)
                self.assertEqual(job.stderr.count("usage: heat"), 1, job.stderr)

    def test_a_grid_too_small_for_the_ranks_is_refused(self):
        job = run_heat(11, 8)
        self.assertNotEqual(job.returncode, 0)
        self.assertIn("11 ranks need at least 12 cells", job.stderr)


if __name__ == "__main__":
    unittest.main()
