"""On a host with GPUs, ranks choose by where the long data is, and they all choose alike."""

import re
import unittest

from launch import BUILD, mpirun

RANKS = 3
IN_SLOTS = {
    "MPI_Bcast": "bcast_shared",
    "MPI_Allgather": "allgather_shared",
    "MPI_Alltoall": "alltoall_shared",
    "MPI_Reduce": "reduce_halving",
    "MPI_Allreduce": "allreduce_halving",
    "MPI_Reduce_scatter_block": "reduce_scatter_shared",
}


class Choices(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        program = BUILD / "tests/coll/shared/mixed_memory"
        cases = "long_data_is_on_the_host_or_on_one_device", "a_long_scan_is_on_the_host"
        done = mpirun("-n", RANKS, program, *cases, env={"WEFT_TRACE": "collectives"})
        assert done.returncode == 0, done.stderr
        cls.trace = done.stderr

    def choice(self, call, communicator):
        """A rank's first choice in a call is for asking the others where their data is."""
        pattern = rf"rank (\d+): {call}: chooses (\w+) for \d+ ranks of \W?{communicator}\b"
        last = dict(re.findall(pattern, self.trace))
        self.assertEqual(len(last), RANKS, self.trace)
        self.assertEqual(len(set(last.values())), 1, last)
        return last["0"]

    def test_host_data_goes_through_slots(self):
        self.assertEqual({call: self.choice(call, "host") for call in IN_SLOTS}, IN_SLOTS)

    def test_host_data_in_messages_has_the_segments_of_a_host_without_gpus(self):
        lengths = re.findall(r"MPI_Scan: cuts its data into segments of (\d+)", self.trace)
        self.assertEqual(lengths, [str(64 * 1024)] * RANKS)

    def test_device_data_on_any_one_rank_makes_all_send_messages(self):
        for communicator in "first", "last":
            for call in IN_SLOTS:
                with self.subTest(call, rank_with_device=communicator):
                    self.assertNotRegex(self.choice(call, communicator), "shared|halving")


if __name__ == "__main__":
    unittest.main()
