"""What `mpirun --check` says of each wrong program in faults.c, and that its twin gets no word."""

from __future__ import annotations

import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from launch import BUILD, LEAKY, MPIRUN, UCX, mpirun

HERE = Path(__file__).parent
FAULTS = BUILD / "tests/check/faults"
FORTRAN = BUILD / "tests/check/faults_f08"

DISAGREE = "collective calls disagree in"
TYPES = "a send and its receive have different type signatures."
PAST_LEN = "a user operation reads or writes past len elements."
CHANGED = "a send buffer was changed while in flight."
OVERLAP = "two receive buffers overlap"
TO_SECOND = "to rank 1 of MPI_COMM_WORLD, with tag 7"
VECTOR = "1 x a type from MPI_Type_vector (6 MPI_INT)"

# Parts of the report, in their order. A call's line is checked against the source, and left out.
REPORTS = {
    "kind": [f"{DISAGREE} kind or order.", "rank 1: MPI_Barrier: on MPI_COMM_WORLD"],
    "order": [f"{DISAGREE} kind or order.", "rank 1: MPI_Comm_dup"],
    "skipped": [f"{DISAGREE} kind or order.", "rank 1: MPI_Finalize"],
    "root": [f"{DISAGREE} their root.", r'1 x MPI_INT with root 1 on "a\x1b[2J\x0a%s"'],
    "operation": [f"{DISAGREE} their operation.", "1: MPI_Allreduce_init: 2 x MPI_INT by MPI_MAX"],
    "amount": [f"{DISAGREE} amount.", "rank 1: MPI_Reduce: 5 x MPI_INT by MPI_SUM with root 0"],
    "collective_types": [f"{DISAGREE} their type signatures.", "1: MPI_Bcast: 2 x MPI_FLOAT"],
    "own_block": [f"{DISAGREE} amount.", "sends itself 1 x", "receives from itself 3 x"],
    "varied_amount": [
        f"{DISAGREE} amount.",
        "rank 0: MPI_Gatherv: receives 2 x MPI_INT",
        "rank 1: MPI_Gatherv: sends 1 x MPI_INT",
    ],
    "neighbor_amount": [
        f"{DISAGREE} amount.",
        "rank 1: MPI_Neighbor_alltoallv: sends 2 x MPI_INT",
        "rank 2: MPI_Neighbor_alltoallv: receives 1 x MPI_INT",
    ],
    "remote_root": [f"{DISAGREE} their root.", "root MPI_", "rank 2: MPI_Bcast: with root 1"],
    "types": [
        TYPES,
        f"rank 0: MPI_Send: sends 4 x MPI_DOUBLE {TO_SECOND}",
        "rank 1: MPI_Recv: receives it as 4 x MPI_FLOAT",
    ],
    "structs": [
        TYPES,
        r'rank 0: MPI_Bsend: sends 2 x "cell\x09" (2 MPI_INT, MPI_FLOAT)',
        "MPI_Mrecv: receives it as 3 x a type from MPI_Type_create_struct (2 MPI_FLOAT, MPI_INT)",
    ],
    "replaced_types": [TYPES, "rank 1: MPI_Sendrecv_replace: ", "2 x MPI_UNSIGNED"],
    "after_cancelling": [TYPES, "rank 0: MPI_Send: sends 1 x MPI_INT", "as 1 x MPI_FLOAT"],
    "ignored_len": [PAST_LEN, "MPI_Allreduce: gives the operation", "may split", "honour len"],
    "one_too_far": [
        PAST_LEN,
        "3 x MPI_INT, so *len is 3",
        "touches byte 12 of inoutvec, at faults",
    ],
    "changed_send": [CHANGED, f"rank 1: MPI_Isend: sends {VECTOR}", "rank 1: MPI_Wait: completes"],
    "changed_operand": [CHANGED, "rank 1: MPI_Iallreduce: sends", "1: MPI_Request_get_status"],
    "overlap": [OVERLAP, *[f"rank 1: MPI_Irecv: receives {VECTOR}"] * 2],
    "overlapping_blocks": [OVERLAP, *["rank 0: MPI_Gatherv: receives 2 x MPI_INT"] * 2],
    "overlapping_type": ["overlaps itself, at byte 4", f"rank 1: MPI_Sendrecv: receives {VECTOR}"],
    "two_puts": [
        "one-sided accesses to rank 0 of the window conflict in one epoch.",
        "rank 0: MPI_Put: writes bytes 0 to 7",
        "rank 1: MPI_Put: writes bytes 4 to 11",
    ],
    "two_operations": ["to rank 2 of the window", "by MPI_SUM", "1: MPI_Accumulate", "by MPI_MAX"],
    "no_flush": ["conflict", "1: MPI_Put: writes bytes 12 to 15", "1: MPI_Get: reads bytes 12"],
    "unfinished": [
        "communication is unfinished at MPI_Finalize.",
        "rank 1: MPI_Irecv: makes a request that is never completed",
        f"rank 0: MPI_Isend: sends 1 x MPI_INT {TO_SECOND}, which is never received",
    ],
}

# Those in which ranks tell each other something in a way of its own.
OVER_UCX = ["varied_amount", "types", "two_puts", "two_operations", "unfinished"]


def check(*words: object, ranks: int = 3, **env: str) -> subprocess.CompletedProcess[str]:
    return mpirun("--check", "-n", ranks, *words, env=env, timeout=120)


def without_launcher(name: str) -> subprocess.CompletedProcess[str]:
    command = ["env", "WEFT_CHECK=1", FAULTS, name]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def first_lines(name: str) -> str:
    """Of a job that never ends by itself."""
    command = [MPIRUN, "--check", "--timeout", "100", "-n", "3", FAULTS, name]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        lines = job.stderr.readline() + job.stderr.readline()
        job.terminate()
    return lines


class Reports(unittest.TestCase):
    def without_lines(self, report: str) -> str:
        def confirm(found: re.Match[str]) -> str:
            call, file, number = found.groups()
            self.assertIn(f"{call}(", (HERE / file).read_text().splitlines()[int(number) - 1])
            return call

        return re.sub(r"(MPI_\w+) at (faults\w*\.\w+):(\d+)", confirm, report)

    def assert_says(self, result: subprocess.CompletedProcess[str], parts: list[str]) -> None:
        pattern = ".*".join(map(re.escape, parts))
        self.assertRegex(self.without_lines(result.stderr), re.compile(pattern, re.DOTALL))

    def assert_fails(self, result: subprocess.CompletedProcess[str], parts: list[str]) -> None:
        self.assert_says(result, parts)
        self.assertNotEqual(result.returncode, 0)
        self.assertNotIn("finished", result.stdout)

    def assert_silent(self, result: subprocess.CompletedProcess[str]) -> None:
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_the_correct_twins_are_silent(self):
        for env in ({}, UCX, {"THREADED": "1"}):
            with self.subTest(env):
                self.assert_silent(check(FAULTS, **env))

    def test_each_fault_is_reported(self):
        runs = [(name, {}) for name in REPORTS] + [(name, UCX) for name in OVER_UCX]
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda run: check(FAULTS, run[0], **run[1]), runs))
        for (name, env), result in zip(runs, results, strict=True):
            with self.subTest(name, **env):
                self.assert_fails(result, ["weft: --check: ", *REPORTS[name]])

    def test_without_the_flag_these_faults_pass(self):
        for name in ("ring_of_sends", "replaced_types", "overlap", "two_puts", "unfinished"):
            with self.subTest(name):
                self.assert_silent(mpirun("-n", 3, FAULTS, name, env=LEAKY))

    def test_leaks_get_a_warning_that_ranks_share(self):
        result = check(FAULTS, "leaks", ranks=5, **LEAKY)
        self.assertEqual(result.returncode, 0)
        self.assertEqual(
            sorted(self.without_lines(result.stderr).splitlines()[1:-1]),
            [
                f"  rank 0: {call}: makes a {noun} that is never freed (and {more} more like it)"
                for call, noun, more in [
                    ("MPI_Comm_dup_with_info", "communicator", 4),
                    ("MPI_Recv_init", "persistent request", 4),
                    ("MPI_Type_contiguous", "datatype", 24),
                ]
            ],
        )

    def test_another_fault_in_an_operation_goes_to_the_programs_handler(self):
        result = check(FAULTS, "own_fault")
        self.assertEqual(result.returncode, 42)
        self.assertNotIn("--check", result.stderr)

    def test_a_need_for_buffering_is_found(self):
        """These jobs mostly sleep, so they run at once."""
        by_ranks = ["weft: --check: deadlock", "rank 0: MPI_Send: waits to send", "never received"]
        with ThreadPoolExecutor(8) as pool:
            polled = pool.submit(first_lines, "polled_send")
            slow = pool.submit(check, FAULTS, "slow_receiver")
            failing = [
                (pool.submit(check, FAULTS, "ring_of_sends", **UCX), ["deadlock", "MPI_Send"]),
                (pool.submit(check, FAULTS, "early_wait", THREADED="1"), ["deadlock", "MPI_Wait"]),
                (pool.submit(without_launcher, "ring_of_sends"), by_ranks),
            ]
        for number, (job, parts) in enumerate(failing):
            with self.subTest(number):
                self.assert_fails(job.result(), [*parts, "buffers no send"])
        self.assert_silent(slow.result())
        self.assertRegex(self.without_lines(polled.result()), "note: .*\n.*: MPI_Isend: sends 1 x")

    @unittest.skipUnless(FORTRAN.exists(), "this build has no Fortran")
    def test_fortran_callers_get_their_own_lines(self):
        self.assert_silent(check(FORTRAN))
        self.assert_fails(
            check(FORTRAN, "wrong"),
            [TYPES, "rank 0: MPI_Isend: ", "MPI_INTEGER", "rank 1: MPI_Irecv: ", "MPI_REAL"],
        )


if __name__ == "__main__":
    unittest.main()
