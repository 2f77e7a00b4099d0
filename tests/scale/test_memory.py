"""A rank's own memory does not grow with its job. The job's other hosts are simulated."""

import unittest

from launch import BUILD, mpirun, quick_or_long

RANKS_A_HOST = quick_or_long(5, 125)
SMALL = 1_000
LARGE = 100_000


def costs(ranks):
    program = BUILD / "tests" / "scale" / "first_host"
    done = mpirun("-n", RANKS_A_HOST, program, ranks, env={"UCX_NET_DEVICES": "lo"}, timeout=240)
    assert (done.returncode, done.stderr) == (0, ""), done
    names = ("own KiB", "shared KiB", "connections", "messages")
    return dict(zip(names, map(int, done.stdout.split()), strict=True))


class Memory(unittest.TestCase):
    def test_a_hundred_times_as_many_ranks_cost_a_rank_little_more(self):
        small, large = costs(SMALL), costs(LARGE)
        print(small, large, sep="\n")
        self.assertLess(large["own KiB"] - small["own KiB"], 1024)
        # The host holds the tables once, whatever the number of communicators.
        self.assertLess(1024 * (large["shared KiB"] - small["shared KiB"]), 200 * LARGE)
        # These grow with the logarithm of the number of hosts.
        for name in ("connections", "messages"):
            self.assertIn(large[name], range(small[name], 3 * small[name]), name)


if __name__ == "__main__":
    unittest.main()
