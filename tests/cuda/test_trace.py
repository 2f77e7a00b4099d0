"""WEFT_TRACE shows what is asked of a GPU."""

import unittest

from launch import BUILD, mpirun


class Trace(unittest.TestCase):
    def test_the_gpus_work_is_traced(self):
        case = "strided_data_leaves_its_gaps_alone"
        done = mpirun("-n", 2, BUILD / "tests/cuda/exchange", case, env={"WEFT_TRACE": "cuda"})
        self.assertEqual(done.returncode, 0)
        for line in (
            r"finds 0x\w+ in the memory of GPU \d",
            r"finds 0x\w+ in the managed memory of GPU \d",
            r"has a GPU pack bytes \[0, 524288\) of the data at 0x\w+",
            r"has a GPU unpack bytes \[0, 524288\) of the data at 0x\w+",
            r"has a GPU copy \d+ bytes from 0x\w+ to 0x\w+",
        ):
            self.assertRegex(done.stderr, f"weft: rank 1: MPI_Sendrecv: {line}\n")


if __name__ == "__main__":
    unittest.main()
