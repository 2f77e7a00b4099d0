"""Standard input, output and error."""

import os
import random
import re
import signal
import subprocess
import sys
import unittest

from jobs import PATIENCE, RANK, JobTest, shell
from launch import MPIRUN, mpirun

# Each rank writes lines of its own digit, in pieces that end anywhere.
WRITER = """
import os, random, sys
rank = os.environ["WEFT_RANK"]
random.seed(rank)
text = b"".join(rank.encode() * int(length) + b"\\n" for length in sys.argv[1:])
position = 0
while position < len(text):
    piece = text[position : position + random.randrange(1, 20000)]
    position += os.write(1 + int(rank) % 2, piece)
"""


class Input(JobTest):
    def test_long_input_reaches_a_late_rank_0_and_others_get_end_of_file(self) -> None:
        script = shell('[ "$WEFT_RANK" = 0 ] && sleep 1; wc -c')
        result = mpirun("-l", "-n", 3, *script, input="x" * 700_000)
        self.assert_lines(result, ["[0] 700000", "[1] 0", "[2] 0"])

    def test_input_that_rank_0_does_not_read_is_left_for_the_caller(self) -> None:
        loop = f'while read word; do "{MPIRUN}" -n 2 "{RANK}" init 0:print=$word finalize; done'
        job = self.start_command(*shell(loop), stdin=subprocess.PIPE)
        self.assertEqual(job.communicate(b"a\nb\nc\n", PATIENCE)[0], b"a\nb\nc\n")

    def test_rank_0_prompts_and_reads_on_a_terminal(self) -> None:
        ask = shell('printf "Size? "; read size; echo "got $size"')
        job, user = self.start_on_terminal("-n", 1, *ask, ":", "true")
        self.read_until(user, "Size? ")
        os.write(user, b"12\n")
        self.read_until(user, "got 12\r\n")
        self.assertEqual(job.wait(PATIENCE), 0)


class Lines(JobTest):
    def check_whole_lines(self, lengths: list[int]) -> None:
        job = self.start(
            "-l", "-n", 4, sys.executable, "-c", WRITER, *lengths, stderr=subprocess.STDOUT
        )
        seen: list[list[int]] = [[], [], [], []]
        for line in job.communicate(timeout=PATIENCE)[0].splitlines():
            tag, text = line.split(b" ")
            self.assertEqual(text.count(tag[1:2]), len(text))
            seen[int(tag[1:2])].append(len(text))
        self.assertEqual(seen, [lengths] * 4)

    def test_lines_of_different_ranks_never_mix(self) -> None:
        generator = random.Random(1)
        self.check_whole_lines(
            [generator.randrange(2 ** generator.randrange(17)) for _ in range(999)]
        )

    def test_lines_too_long_to_hold_never_mix(self) -> None:
        self.check_whole_lines([6_000_000, 3, 6_000_000])

    def test_a_line_written_slowly_stays_whole(self) -> None:
        result = mpirun("-n", 3, *shell("printf $WEFT_RANK; sleep 0.$((4 - WEFT_RANK)); echo ."))
        self.assert_lines(result, ["0.", "1.", "2."])

    def test_last_lines_without_a_newline_stay_apart(self) -> None:
        self.assert_lines(mpirun("-n", 3, *shell("printf $WEFT_RANK")), ["0", "1", "2"])

    def test_an_unanswered_prompt_does_not_hold_other_ranks_for_ever(self) -> None:
        go = self.folder / "go"
        os.mkfifo(go)
        ask = shell("printf 'Size? '; exec sleep 600")
        job = self.start(*ask, ":", *shell(f"cat '{go}'"))
        self.read_until(job.stdout, "Size? ")
        go.write_text("other\n")
        self.assertEqual(self.read_until(job.stdout, "other\n"), "\nother\n")

    def test_one_ranks_bytes_pass_unchanged(self) -> None:
        data = random.Random(2).randbytes(1_000_000) + b"end"
        job = self.start("-n", 1, "cat", stdin=subprocess.PIPE)
        self.assertTrue(job.communicate(data, PATIENCE)[0] == data)

    def test_stdout_and_stderr_stay_apart_and_both_are_tagged(self) -> None:
        result = mpirun("--tag-output", "-n", 1, *shell("echo a; echo b >&2; echo; echo c"))
        self.assertEqual((result.stdout, result.stderr), ("[0] a\n[0] \n[0] c\n", "[0] b\n"))

    def test_memory_stays_bounded_under_an_endless_line(self) -> None:
        script = shell("head -c 300000000 /dev/zero; grep VmHWM /proc/$PPID/status >&2")
        freeing = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=1"}
        job = self.start("-n", 2, *script, stdout=subprocess.DEVNULL, env=freeing)
        peaks = re.findall(rb"(\d+) kB", job.communicate(timeout=PATIENCE)[1])
        self.assertLess(max(map(int, peaks)), 200_000)

    def test_on_a_terminal_printf_shows_each_line_at_once(self) -> None:
        _, user = self.start_on_terminal("-n", 2, RANK, "print=early", "sleep=600")
        self.assertEqual(self.read_until(user, "\n", times=2), "early\r\n" * 2)


class Readers(JobTest):
    def test_a_reader_that_leaves_ends_the_job(self) -> None:
        job = self.start("-n", 2, "yes")
        self.read_until(job.stdout, "y\n")
        assert job.stdout
        job.stdout.close()
        self.assertEqual(job.wait(PATIENCE), 128 + signal.SIGPIPE)

    def test_a_reader_that_stalls_does_not_stop_the_timeout(self) -> None:
        job = self.start("--timeout", 1, "-n", 2, "yes")
        self.assertEqual(job.wait(PATIENCE), 124)
        self.read_until(job.stderr, "timed out")

    def test_a_reader_that_stalls_does_not_stop_an_interrupt(self) -> None:
        job = self.start("-n", 2, "yes", stderr=subprocess.STDOUT)
        self.read_until(job.stdout, "y\n")
        job.send_signal(signal.SIGINT)
        self.assertEqual(job.wait(PATIENCE), 128 + signal.SIGINT)

    def test_a_late_reader_of_a_nonblocking_pipe_loses_nothing(self) -> None:
        reader = self.start_command(*shell("sleep 1.5; wc -l"), stdin=subprocess.PIPE)
        assert reader.stdin
        os.set_blocking(reader.stdin.fileno(), False)
        job = self.start("-n", 4, "seq", 10_000, stdout=reader.stdin)
        self.assertEqual(reader.communicate(timeout=PATIENCE)[0], b"40000\n")
        self.assertEqual(job.wait(PATIENCE), 0)

    def test_output_that_cannot_be_written_fails_the_job(self) -> None:
        with open("/dev/full", "w") as full:
            job = self.start("-n", 2, "echo", "lost", stdout=full)
        self.assertIn(b"No space left", job.communicate(timeout=PATIENCE)[1])
        self.assertEqual(job.returncode, 1)


if __name__ == "__main__":
    unittest.main()
