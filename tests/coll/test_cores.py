"""A host counts as oversubscribed only if it has more ranks than processors."""

import re
import unittest

from launch import BUILD, mpirun


def barriers_chosen(ranks, cores):
    settings = {"TEST_CORES": str(cores), "WEFT_TRACE": "collectives", "WEFT_TRANSPORT": "ucx"}
    case = "a_barrier_may_overtake_a_nonblocking_collective"
    done = mpirun("-n", ranks, BUILD / "tests/coll/barriers", case, env=settings)
    assert done.returncode == 0, done.stderr
    return set(re.findall(rf"chooses (barrier_\w+) for {ranks} ranks", done.stderr))


class Cores(unittest.TestCase):
    def test_ranks_that_must_take_turns_meet_at_one(self):
        self.assertEqual(barriers_chosen(5, cores=4), {"barrier_star"})

    def test_ranks_with_a_core_each_do_not_however_many_cores_there_are(self):
        for cores in 5, 1024, 1025, 8192:
            with self.subTest(cores):
                self.assertEqual(barriers_chosen(5, cores), {"barrier_dissemination"})


if __name__ == "__main__":
    unittest.main()
