"""Ranks that are each bound to a core of a large host, which hwloc is told to imagine."""

import unittest

from launch import BUILD, mpirun

TWO_SOCKETS = "package:2 numa:1 l3:3 core:4 pu:1"
ODD_CACHES = "package:2 numa:2 l3:1 core:6 pu:1"
CORES = 24


class Hierarchies(unittest.TestCase):
    def assert_right(self, machine, ranks, stride, program, *cases):
        env = {"HWLOC_SYNTHETIC": machine, "TEST_CORES": str(CORES), "TEST_STRIDE": str(stride)}
        done = mpirun("-n", ranks, BUILD / "tests/coll" / program, *cases, env=env, timeout=120)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_ranks_in_the_order_of_the_cores(self):
        self.assert_right(TWO_SOCKETS, 23, 1, "shared/lengths")
        self.assert_right(ODD_CACHES, 17, 1, "shared/lengths")

    def test_ranks_dealt_to_the_sockets_in_turn(self):
        self.assert_right(TWO_SOCKETS, 19, 12, "shared/lengths")

    def test_ranks_dealt_to_the_caches_in_turn(self):
        self.assert_right(TWO_SOCKETS, 13, 4, "shared/lengths")

    def test_the_property_tests(self):
        self.assert_right(TWO_SOCKETS, 11, 1, "reductions", "results_have_the_bits_of_the_tree")
        self.assert_right(TWO_SOCKETS, 11, 12, "movement", "blocks_arrive_within_a_group")


if __name__ == "__main__":
    unittest.main()
