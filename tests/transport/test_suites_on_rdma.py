"""Runs the programs in TEST_PROGRAMS, such as p2p/messages, over RDMA with each UCX.

Those of tests/io have their files on NFS: 3 with the older UCX, and 4.2 with the newer. In the long
form, those of tests/rma run over datagrams too, on which UCX emulates remote memory access.
"""

import os
import sys
import time
import unittest

import guest
from launch import BUILD, mpirun, quick_or_long

# Another case has buffers of 4 GiB that it hardly touches, but which RDMA would pin whole.
CASES = {
    "p2p/partitioned": [
        "partitions_arrive_as_they_are_marked_however_each_side_cuts",
        "they_match_in_the_order_of_making_and_only_each_other",
        "a_sender_may_be_rounds_ahead",
        "threads_mark_and_look_while_another_waits",
        "the_sizes_may_be_zero_or_differ",
    ]
}


def runs() -> list[tuple[str, list[str]]]:
    """Each program, with the settings of each of its runs."""
    programs = os.environ["TEST_PROGRAMS"].split()
    windows = [program for program in programs if program.startswith("rma/")]
    return [(program, []) for program in programs] + [
        (program, ["UCX_TLS=ud"]) for program in windows[: quick_or_long(0, len(windows))]
    ]


class Suites(unittest.TestCase):
    def assert_passes(self, program, ucx, nfs):
        place = ["on-nfs", nfs] if program.startswith("io/") else []
        # The programs' own long forms would take days under emulation.
        settings = ["env", "-u", "TEST_LONG", "TEST_ROUNDS=4", "WEFT_TRANSPORT=ucx", *ucx]
        if program in ("p2p/partitioned", "p2p/buffered"):
            settings.append("WEFT_EAGER_LIMIT=16K")  # as their own tests have it
        words = [BUILD / "tests" / program, *CASES.get(program, [])]
        with guest.expecting_verbs():
            result = mpirun("-n", 3, *place, *settings, *words, timeout=1800)
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stderr)

    def test_they_pass(self):
        with guest.ucx_versions() as versions:
            for (version, ucx), nfs in zip(versions.items(), ("3", "4.2"), strict=False):
                for program, settings in runs():
                    name = " ".join([program, *settings])
                    with self.subTest(name, version=version):
                        start = time.monotonic()
                        self.assert_passes(program, ucx + settings, nfs)
                        seconds = time.monotonic() - start
                        print(f"{name} passed in {seconds:.0f} s with {version}", file=sys.stderr)


if __name__ == "__main__":
    guest.enter("--nfs", "--seconds", str(quick_or_long(900, 20000)))
    unittest.main()
