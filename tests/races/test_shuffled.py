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
IN_SLOTS = (
    "coll/reductions",
    "coll/movement",
    "coll/odd_types",
    "coll/shared/shortage",
    "coll/shared/latecomers",
    "coll/shared/threaded",
    "coll/shared/lengths",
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

    # Then a quarter of the slots are refused, so that slots and messages mix in one collective.
    def test_collectives_in_slots_stay_right(self):
        for turn in range(quick_or_long(2, 10)):
            for seed, program in enumerate(IN_SLOTS, start=101 + turn * len(IN_SLOTS)):
                ranks = (3, 5, 9)[turn % 3]
                with self.subTest(program, ranks=ranks, WEFT_SHUFFLE=seed):
                    env = {"WEFT_SHUFFLE": str(seed)}
                    done = mpirun("-n", ranks, BUILD / "tests" / program, env=env)
                    self.assertEqual(done.returncode, 0, done.stderr)


if __name__ == "__main__":
    unittest.main()
