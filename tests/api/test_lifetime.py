"""Starting and ending MPI, fatal errors, and what the library exports."""

import os
import re
import socket
import subprocess
import unittest
from pathlib import Path

from launch import BUILD, LEAKY, TRANSPORTS, mpirun

PROGRAM = Path(BUILD, "tests/api/lifetime")


def alone(choice, **settings):
    return subprocess.run(
        [PROGRAM, choice], env=os.environ | settings, capture_output=True, text=True, timeout=60
    )


class Lifetime(unittest.TestCase):
    def assert_fails(self, done, *words):
        self.assertGreater(done.returncode, 0)
        for word in words:
            self.assertIn(word, done.stderr)

    def test_a_program_started_alone_is_a_job_of_one_rank(self):
        done = alone("describe", SLURM_STEP_NUM_TASKS="1")
        expected = [
            "version 5.0",
            "abi 1.0",
            "library Weft",
            "initialized 0 finalized 0",
            "serialized 1 1",
            "initialized 1 finalized 0",
            f"size 1 on {socket.gethostname()}",
            "time passes 1",
            "initialized 1 finalized 1",
        ]
        self.assertEqual((done.stdout.splitlines(), done.returncode), (expected, 0))

    def test_one_of_several_tasks_without_a_server_refuses_to_run(self):
        for name in "SLURM_STEP_NUM_TASKS", "PMI_SIZE":
            self.assert_fails(alone("describe", **{name: "4"}), "--mpi=pmix", f"{name} is 4")

    def test_signals_and_floating_point_are_left_alone(self):
        done = mpirun("-n", "2", PROGRAM, "leave-alone")
        lines = done.stdout.splitlines()
        self.assertEqual((len(lines), len(set(lines)), done.returncode), (6, 1, 0), done)

    def test_a_fatal_error_says_what_where_and_what_to_do(self):
        self.assert_fails(
            mpirun("-n", "2", PROGRAM, "truncate"),
            f"weft: rank 1 on {socket.gethostname()}: MPI_Recv: the message from rank 0 (tag 7) "
            "has 4096 bytes, but the buffer holds 1024 (256 x MPI_INT). Pass a larger count, or "
            "size the buffer with MPI_Probe. [MPI_ERR_TRUNCATE]\n",
        )

    def test_an_error_with_no_communicator_goes_to_self_if_it_has_a_handler(self):
        self.assertEqual(alone("world-returns").stdout, "returned 1\n")
        self.assert_fails(alone("self-aborts"), "MPI_ERR_COMM")

    def test_calls_outside_the_lifetime_fail(self):
        self.assert_fails(alone("early"), "MPI_Barrier", "Call MPI_Init first")
        self.assert_fails(alone("late"), "MPI_Barrier", "MPI_Finalize has been called")

    def test_a_fatal_handler_wins_among_several(self):
        self.assert_fails(alone("two-handlers"), "MPI_Waitall", "MPI_ERR_TRUNCATE")

    def test_finalize_finishes_transfers_whose_requests_were_freed(self):
        for ranks in 1, 2, 3:
            for transport in TRANSPORTS.values():
                done = mpirun("-n", ranks, PROGRAM, "freed", env=transport | LEAKY)
                self.assertEqual((done.stdout, done.returncode), (f"{1 << 23}\n" * ranks, 0))

    def test_no_other_thread_takes_a_signal(self):
        for transport in TRANSPORTS.values():
            done = mpirun("-n", 2, PROGRAM, "signal", env=transport)
            self.assertEqual((done.stdout, done.returncode), ("collected 1\n" * 2, 0))

    def test_a_closed_stream_stays_closed(self):
        self.assertEqual(alone("closed").returncode, 0)

    def test_a_limit_on_file_size_is_named(self):
        done = mpirun("-n", 2, "sh", "-c", 'ulimit -f 100; exec "$0" describe', PROGRAM)
        self.assert_fails(done, "ulimit -f")

    def test_abort_needs_no_launcher(self):
        done = alone("abort")
        self.assert_fails(done, "MPI_Abort", "42")
        self.assertEqual(done.returncode, 42)

    def test_a_wrong_setting_is_named(self):
        self.assert_fails(alone("describe", WEFT_SEGMENT="lots"), 'WEFT_SEGMENT is "lots"')

    def test_the_library_exports_what_the_header_declares_and_no_more(self):
        symbols = ["nm", "-D", "--defined-only", "-j", Path(BUILD, "lib/libmpi_abi.so.1")]
        exported = set(subprocess.check_output(symbols, text=True).split())
        for_fortran = ("weft_fortran_", "weft_status_ignore_", "weft_statuses_ignore_")
        exported = {name for name in exported if not name.startswith(for_fortran)}
        header = Path(BUILD, "include/mpi.h").read_text()
        functions = re.findall(r"^(?:WEFT_REMOVED\S+ )?\w+ (P?MPIX?_\w+)\(", header, re.MULTILINE)
        variables = re.findall(r"^extern \w+ \*(MPI_\w+);", header, re.MULTILINE)
        self.assertEqual(exported, {*functions, *variables})
        self.assertIn("PMPI_Allreduce_c", exported)


if __name__ == "__main__":
    unittest.main()
