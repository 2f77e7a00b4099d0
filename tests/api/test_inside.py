"""MPIX_Type_dump and WEFT_TRACE."""

import re
import unittest

from launch import BUILD, UCX, mpirun

DUMP = r""""column\x1b", MPI_Type_vector: size 24, extent 40, bounds [0, 40), true bounds [0, 40)
Built as:
  "column\x1b", MPI_Type_vector(count 3, blocklength 1, stride 2) of
    MPI_DOUBLE
Compiled to:
  at 0: 3 times, 16 bytes apart
    at +0: a run of 8 bytes
Its bytes, 1 to a mark (# data, + some, . none, * overlap):
       0  ########........########........########
"""


class Inside(unittest.TestCase):
    def trace(self, topics, **settings):
        """The lines, without the addresses in them."""
        done = mpirun("-n", 2, BUILD / "tests/api/inside", env={"WEFT_TRACE": topics, **settings})
        self.assertEqual((done.returncode, done.stdout), (0, DUMP), done.stderr)
        return re.sub(r"(?m)^weft: rank | at 0x\w+", "", done.stderr).splitlines()

    def test_nothing_is_traced_unasked(self):
        self.assertEqual(self.trace(""), [])

    def test_pack_gives_the_ranges(self):
        self.assertEqual(
            sorted(self.trace("pack")),
            [
                "0: MPI_Send: packs bytes [0, 24) of the data, from +0 to +39",
                "1: MPI_Recv: unpacks bytes [0, 24) of the data, from +0 to +39",
            ],
        )

    def test_messages_gives_the_protocol_and_the_transport(self):
        for way, settings in ("shared memory", {}), ("UCX", UCX):
            text = "\n".join(self.trace("messages", **settings))
            short = rf"with tag 7, on all\x0a: 24 bytes, eager, by {way}"
            long = rf"with tag 8, on all\x0a: 1048576 bytes, rendezvous, by {way}"
            for message in short, long:
                self.assertIn(f"0: MPI_Send: sends to rank 1, {message}", text)
                self.assertIn(f"1: MPI_Recv: hears from rank 0, {message}", text)
            self.assertIn("1: MPI_Recv: accepts 1048576 bytes from rank 0, and ", text)
            self.assertNotIn("chooses", text)

    def test_messages_includes_those_of_windows(self):
        text = "\n".join(self.trace("messages"))
        self.assertRegex(text, r"0: MPI_Put: sends to rank 1, with tag 0, on .* by shared memory")
        self.assertRegex(text, r"1: .*: hears from rank 0, with tag 0, on .* by shared memory")

    def test_collectives_gives_the_algorithm_and_the_segments(self):
        lines = self.trace("pack,collectives", WEFT_COLLECTIVES="long", WEFT_SEGMENT="4100")
        self.assertIn(r"1: MPI_Allreduce: chooses allreduce_ring for 2 ranks of all\x0a", lines)
        self.assertIn("1: MPI_Allreduce: cuts its data into segments of 4096 bytes", lines)
        self.assertLess(
            set(lines), set(self.trace("all", WEFT_COLLECTIVES="long", WEFT_SEGMENT="4K"))
        )


if __name__ == "__main__":
    unittest.main()
