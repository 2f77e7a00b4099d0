"""Deadlock reports and the view of a running job. The jobs mostly sleep, so they run at once."""

from __future__ import annotations

import os
import re
import signal
import socket
import subprocess
import unittest
from pathlib import Path
from typing import Any

from jobs import PATIENCE, JobTest, shell
from launch import BUILD, HAS_THREAD_SANITIZER, UCX, mpirun

HANGS = BUILD / "tests" / "launcher" / "hangs"
SOURCE = Path(__file__).with_name("hangs.c").read_text().splitlines()

FIRST_LINE = "mpirun: deadlock: every rank waits for something that no rank can supply."
ADVICE = (
    "A send may wait for its receive, and a long one always does. Post the receive first, or use "
    "MPI_Isend or MPI_Sendrecv."
)


def at(call: str, mark: str) -> str:
    """The call, at the line of hangs.c that has the mark as its comment."""
    (number,) = (n for n, line in enumerate(SOURCE, 1) if line.endswith(f"/* {mark} */"))
    return f"{call} at hangs.c:{number}"


def on_world(rank: int, tag: int) -> str:
    return f"rank {rank}, with tag {tag}, on MPI_COMM_WORLD"


RECEIVES = at("MPI_Recv", "receive") + " waits to receive from"
FINALIZES = at("MPI_Finalize", "finalize") + " waits for the other ranks of the job"
OTHERS = "waits for the other ranks of"
UNMATCHED = "has no receive for a waiting message from"
BUSY = "does not wait in MPI: it computes, sleeps, polls or moves data"

# For three ranks: what the report has, in this order.
REPORTS = {
    "ring": [f"rank {rank}: {RECEIVES} {on_world((rank + 2) % 3, 7)}" for rank in range(3)],
    "tag": [
        f"ranks 0, 2: {FINALIZES}",
        f"rank 1: {RECEIVES} {on_world(0, 7)}",
        f"Near misses:\n  rank 1: only the tag differs in a waiting message from {on_world(0, 8)}",
    ],
    "source": [f"rank 1: only the source differs in a waiting message from {on_world(0, 7)}"],
    "communicator": [
        f"""rank 1: {RECEIVES} rank 2 (the job's 0), with tag 7, on "back\\x1b[2J\\x0a%s"\n""",
        f"rank 1: only the communicator differs in a waiting message from {on_world(0, 7)}",
    ],
    "sends": [f"rank 2: {at('MPI_Send', 'send')} waits to send to {on_world(0, 3)}", ADVICE],
    "sendrecv": [
        "rank 1: MPI_Sendrecv at ",
        f"waits to send to {on_world(0, 3)}",
        f"rank 0: {UNMATCHED} {on_world(1, 3)}",
    ],
    "probe": [f"rank 1: {at('MPI_Probe', 'probe')} waits to receive from any rank, with any tag"],
    "any": [
        f"rank 1: {at('MPI_Waitany', 'any')} waits to receive from {on_world(0, 5)}",
        f"rank 1: has also started a receive from {on_world(2, 6)}",
    ],
    "buffered": ["rank 1: MPI_Buffer_detach at ", f"rank 0: {UNMATCHED} {on_world(1, 2)}"],
    "partitioned": [f"waits to send to {on_world(1, 9)}", f"receive from {on_world(0, 9)}"],
    "allreduce": [
        f"rank 0: {FINALIZES}",
        f"ranks 1-2: {at('MPI_Allreduce', 'allreduce')} {OTHERS} MPI_COMM_WORLD",
    ],
    "ibarrier": [
        f"ranks 1-2: {at('MPI_Wait', 'ibarrier')} waits in its MPI_Ibarrier for the other ranks "
        "of an unnamed communicator of 3"
    ],
    "fence": [f'ranks 1-2: {at("MPI_Win_fence", "fence")} {OTHERS} "halo"'],
    "start": [f'rank 1: {at("MPI_Win_start", "start")} waits for rank 0 of "halo"'],
    "lock": [f"rank 1: {at('MPI_Win_lock', 'lock')} waits for ", 'rank 2 of "halo"'],
    "file": [f"ranks 1-2: {at('MPI_File_write_at_all', 'file')} {OTHERS} ", '/file"'],
    "session": ["rank 0: has finished MPI", "ranks 1-2: MPI_Barrier at "],
    "two_threads": [f"ranks 0-2: {at('MPI_Recv', 'thread')} waits to receive from rank 0"],
    "dormant_thread": [f"rank 2: {RECEIVES} {on_world(2, 1)}"],
    "pool": [f"rank 1: {RECEIVES} {on_world(0, 7)}"],
    "generalized_thread": ["ranks 0-2: MPI_Wait at ", "waits for MPI_Grequest_complete"],
}
OVER_UCX = ["tag", "sends", "allreduce", "lock", "two_threads"]


@unittest.skipIf(HAS_THREAD_SANITIZER, "ThreadSanitizer has a thread that looks as if it could act")
class Deadlocks(JobTest):
    def hangs(
        self, *words: object, ranks: int = 3, env: dict[str, str] | None = None, **options: Any
    ) -> subprocess.Popen[bytes]:
        variables = {**os.environ, "TEST_FILE": str(self.folder / "file"), **(env or {})}
        return self.start("-n", ranks, *words, env=variables, **options)

    def finish(self, job: subprocess.Popen[bytes], text: bytes | None = None) -> tuple[int, str]:
        errors = job.communicate(text, timeout=2 * PATIENCE)[1]
        return job.returncode, errors.decode()

    def report_of(self, job: subprocess.Popen[bytes]) -> str:
        status, report = self.finish(job)
        self.assertEqual((status, report.partition("\n")[0]), (1, FIRST_LINE), report)
        return report

    def assert_has(self, text: str, phrases: list[str]) -> None:
        self.assertRegex(text, re.compile(".*".join(map(re.escape, phrases)), re.DOTALL))

    def where(self, job: subprocess.Popen[bytes], wanted: str) -> str:
        self.wait_until(lambda: wanted in mpirun("--where", job.pid).stdout)
        return mpirun("--where", job.pid).stdout

    def test_each_wrong_program_is_reported_and_its_twin_is_not(self) -> None:
        runs = [(name, {}) for name in REPORTS] + [(name, UCX) for name in OVER_UCX]
        twins = [(name, self.hangs(HANGS, name, "right", env=env)) for name, env in runs]
        twins += [
            (name, self.hangs(HANGS, name))
            for name in ("polls", "operates", "opens_late", "reopens")
        ]
        for name, job in [(name, self.hangs(HANGS, name, env=env)) for name, env in runs]:
            with self.subTest(name):
                report = self.report_of(job)
                self.assert_has(report, REPORTS[name])
                self.assertEqual(ADVICE in report, name in ("sends", "sendrecv"))
        for name, job in twins:
            with self.subTest(name):
                self.assertEqual(self.finish(job), (0, ""))

    def test_many_ranks_share_lines_and_a_place_needs_no_debug_information(self) -> None:
        subprocess.run(["strip", "-g", "-o", self.folder / "bare", HANGS], check=True)
        ring = self.hangs(HANGS, "ring", ranks=21)
        scattered = self.hangs(HANGS, "scattered", ranks=21)
        bare = self.hangs(*shell(f"'{self.folder}/bare' tag; exit"))
        self.assertEqual(
            self.report_of(ring).splitlines()[1:],
            [f"  ranks 0-20: {RECEIVES} its own rank - 1, with tag 7, on MPI_COMM_WORLD"],
        )
        self.assertEqual(
            self.report_of(scattered).splitlines()[1:],
            [f"  rank {rank}: {RECEIVES} {on_world(20 - rank, rank)}" for rank in range(3)]
            + [f"  ranks 3-20: {RECEIVES} various ranks"],
        )
        self.assertRegex(
            self.report_of(bare), r"rank 1: MPI_Recv at receive_word \(bare\+0x[0-9a-f]+\) waits"
        )

    def test_no_alarm_while_somebody_could_act_or_when_it_is_turned_off(self) -> None:
        ignored = self.hangs("--timeout", 4, HANGS, "tag", env={"WEFT_FIND_DEADLOCKS": "0"})
        server = self.hangs(HANGS, "accepts")
        stopped = self.hangs(HANGS, "reads", stdin=subprocess.PIPE)
        port = self.read_until(server.stdout, "\n").strip()

        # Every rank waits, but the stopped one has a message that it has not seen.
        process = int(self.read_until(stopped.stdout, "\n"))
        self.where(stopped, f"rank 1: {RECEIVES}")
        os.kill(process, signal.SIGSTOP)
        self.where(stopped, "rank 1: is stopped")
        os.write(stopped.stdin.fileno(), b"\n")
        self.where(stopped, f"rank 0: {RECEIVES}")
        self.where(server, "rank 0: a process of another job could still act")

        status, errors = self.finish(ignored)
        self.assertEqual((status, "deadlock" in errors), (124, False))
        client = self.hangs(HANGS, "connects", "right", ranks=1, env={"TEST_PORT": port})
        with self.assertRaises(subprocess.TimeoutExpired):
            stopped.wait(2)
        os.kill(process, signal.SIGCONT)
        for job in stopped, client, server:
            self.assertEqual(self.finish(job), (0, ""))

    def test_a_running_job_can_be_looked_at(self) -> None:
        job = self.hangs(HANGS, "reads", stdin=subprocess.PIPE)
        process = int(self.read_until(job.stdout, "\n"))
        expected = (
            "mpirun: where the job of 3 ranks is:\n"
            f"  rank 0: {BUSY}\n  rank 1: {RECEIVES} {on_world(0, 7)}\n  rank 2: {FINALIZES}\n"
        )
        self.assertIn(f", {process} (rank 1), ", self.where(job, expected))
        self.assertIn(expected, mpirun("--where").stdout)
        self.assertEqual(self.finish(job, b"\n"), (0, ""))
        self.assert_failed(mpirun("--where", job.pid), 1, "runs no rank")
        self.assert_failed(mpirun("--where", "soon"), 2, "whole number")

    def test_the_timeout_says_where_the_job_was(self) -> None:
        late = shell(f"[ $WEFT_RANK = 1 ] && sleep 600; exec '{HANGS}' ring")
        status, errors = self.finish(self.hangs("--timeout", 2, *late))
        self.assertEqual(status, 124)
        waiting = ["0, 2: MPI_Init", "waits for every rank"]
        self.assert_has(errors, [*waiting, "rank 1: has not started MPI", "timed out"])

    def test_each_rank_can_print_its_own_state(self) -> None:
        own = f"weft: rank {{}} on {socket.gethostname()}: {{}}\n"
        waits = {own.format(1, f"{RECEIVES} {on_world(0, 7)}"), own.format(2, FINALIZES)}
        timed = self.hangs(HANGS, "reads", env={"WEFT_WHERE_AFTER": "1"}, stdin=subprocess.PIPE)
        asked = self.hangs(HANGS, "reads", env={"WEFT_WHERE_SIGNAL": "usr2"}, stdin=subprocess.PIPE)
        self.where(asked, f"{on_world(0, 7)}\n  rank 2: {FINALIZES}")
        asked.send_signal(signal.SIGUSR2)
        for job, lines in (asked, waits | {own.format(0, BUSY)}), (timed, waits):
            printed = self.read_until(job.stderr, "\n", len(lines))
            self.assertEqual(set(printed.splitlines(keepends=True)), lines)
            self.assertEqual(self.finish(job, b"\n")[0], 0)


if __name__ == "__main__":
    unittest.main()
