"""The property tests, while the transports delay and reorder all that they may."""

import unittest

from launch import BUILD, TRANSPORTS, mpirun, quick_or_long

PROGRAMS = (
    "p2p/matching",
    "p2p/layouts",
    "p2p/partitioned",
    "coll/reductions",
    "coll/movement",
    "rma/random_epochs",
)


class Shuffled(unittest.TestCase):
    # An even seed has the ranks act as if they shared cores, and an odd one as if they did not.
    def test_results_stay_right(self):
        for turn in range(quick_or_long(1, 9)):
            for seed, program in enumerate(PROGRAMS, start=1 + turn * (len(PROGRAMS) + 1)):
                for transport, variables in TRANSPORTS.items():
                    with self.subTest(program, transport=transport, WEFT_SHUFFLE=seed):
                        env = {**variables, "WEFT_SHUFFLE": str(seed)}
                        done = mpirun("-n", 3 + turn % 3, BUILD / "tests" / program, env=env)
                        self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    unittest.main()
