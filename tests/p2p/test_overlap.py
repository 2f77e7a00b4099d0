"""A program that works between starting a receive and waiting for it is spared the copy."""

import re
import unittest

from launch import BUILD, mpirun


class Overlap(unittest.TestCase):
    def calls_that_answer(self, **settings):
        settings["WEFT_TRACE"] = "messages"
        done = mpirun("-n", 2, BUILD / "tests/p2p/overlap", env=settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        return re.findall(r"rank 1: ([\w ]+): accepts 1048576 bytes", done.stderr)

    def test_only_the_first_get_is_made_in_the_call_that_starts_it(self):
        first, *later = self.calls_that_answer()
        self.assertEqual((first, len(later)), ("MPI_Irecv", 3))
        self.assertLessEqual(set(later), {"progress in the background", "MPI_Wait"})

    def test_every_get_is_made_at_once_without_the_thread(self):
        calls = self.calls_that_answer(WEFT_PROGRESS="off")
        self.assertEqual(calls, ["MPI_Irecv", "MPI_Irecv", "MPI_Imrecv", "MPI_Start"])


if __name__ == "__main__":
    unittest.main()
