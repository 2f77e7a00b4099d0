"""What holds for a job under every real launcher. A test class mixes it in."""

from __future__ import annotations

import contextlib
import itertools
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from cluster import LAUNCHER_NOISE
from launch import BUILD, MPIRUN, mpirun

RANK = str(BUILD / "tests" / "launcher" / "scripted_rank")
BOTH = ["--host", "alpha,beta"]
PATIENCE = 120
OWN_GROUP = "import os, sys; os.setpgrp(); os.execvp(sys.argv[1], sys.argv[1:])"


def shell(script: str) -> list[str]:
    return ["sh", "-c", script]


def run(*words: object, patience: int = PATIENCE) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(word) for word in words], input="", capture_output=True, text=True, timeout=patience
    )


def is_running(word: str) -> bool:
    """Whether a process on either host has the word in its command line."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if word.encode() in (process / "cmdline").read_bytes():
                return True
    return False


class HandedOff:
    launcher: list[str]  # starts two ranks on beta, without mpirun
    tag: str  # a pattern for the start of rank 1's tagged lines
    refused_readers: tuple[str, ...] = ()  # values of --stdin that the launcher cannot serve

    def assert_lines(self, result: subprocess.CompletedProcess[str], expected: list[str]) -> None:
        self.assertEqual((result.returncode, LAUNCHER_NOISE.sub("", result.stderr)), (0, ""))
        self.assertCountEqual(result.stdout.splitlines(), expected)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def assert_status(self, result: subprocess.CompletedProcess[str], status: int) -> None:
        self.assertEqual(result.returncode, status, result.stderr)

    def test_a_mistyped_setting_gets_one_warning(self) -> None:
        mistake = ["env", "WEFT_STORE=auto"]
        # By itself, prterun passes no variable on.
        for launcher in ([*self.launcher, *mistake], [*mistake, MPIRUN, *BOTH, "-n", 4]):
            result = run(*launcher, RANK, "init", "finalize")
            self.assert_status(result, 0)
            self.assertEqual(result.stderr.count("Did you mean WEFT_STORES?"), 1, result.stderr)

    def test_ranks_run_where_they_are_put_and_are_told_their_place(self) -> None:
        ranks = "$WEFT_RANK $OMPI_COMM_WORLD_RANK $WEFT_SIZE $OMPI_COMM_WORLD_SIZE"
        local = "$WEFT_LOCAL_RANK $OMPI_COMM_WORLD_LOCAL_RANK $MPI_LOCALRANKID"
        sizes = "$WEFT_LOCAL_SIZE $OMPI_COMM_WORLD_LOCAL_SIZE $MPI_LOCALNRANKS"
        show = shell(f"echo $(hostname | cut -c1) {ranks} {local} {sizes}")
        for flags, hosts in (
            ("-H alpha:2,beta:2", "aabb"),
            ("-H alpha:2,beta:2 --map-by node", "abab"),
            ("-H beta:3,localhost", "bbba"),
            ("-H beta:3,alpha:2 --map-by node", "babab"),
            ("-H alpha,beta -ppn 3 -n 4", "aaab"),
            ("-H alpha,beta -n 9", "aaaaabbbb"),
            ("-H alpha,beta -perhost 2 -n 6", "aabbaa"),
            ("-H root@BETA.test,alpha,beta", "bba"),
        ):
            expected = []
            for rank, host in enumerate(hosts):
                numbers = [rank] * 2 + [len(hosts)] * 2
                numbers += [hosts[:rank].count(host)] * 3 + [hosts.count(host)] * 3
                expected.append(" ".join(map(str, [host, *numbers])))
            with self.subTest(flags):
                self.assert_lines(mpirun(*flags.split(), *show), expected)

    def test_parts_have_their_own_variables_and_folder(self) -> None:
        show = shell('echo "$WEFT_RANK $(hostname) $A $B $(pwd -P)"')
        first = ["-n", 2, "-env", "A", "own", "-wdir", "/usr", *show]
        result = mpirun(*BOTH, "-genv", "A", "all", "-x", "B=b c", *first, ":", "-n", 2, *show)
        own = [f"{rank} alpha own b c /usr" for rank in (0, 1)]
        self.assert_lines(result, own + [f"{rank} beta all b c {Path.cwd()}" for rank in (2, 3)])

    def test_the_environment_reaches_the_other_host_unchanged(self) -> None:
        variables = {
            "WEFT_EAGER_LIMIT": "1K",
            "UCX_TLS": "tcp,self",
            "ODD": "a;b 'c' \"d\" $e=*",
            "LD_LIBRARY_PATH": "/no/such/folder",
            "PATH": os.environ["PATH"],
        }
        result = mpirun("-H", "beta", "printenv", *variables, env=variables)
        self.assert_lines(result, list(variables.values()))

    def test_the_ranks_have_the_auditor_and_their_monitors_do_not(self) -> None:
        script = "echo ${LD_AUDIT##*/} $(grep -zc ^LD_AUDIT= /proc/$PPID/environ)"
        self.assert_lines(mpirun(*BOTH, *shell(script)), ["libweft_audit.so 0"] * 2)

    def test_words_after_the_program_reach_it_unchanged(self) -> None:
        words = ["--mca", "a", "b", "--prtemca", "-n", "$HOME; `id` *", "", '"q"', "+", "%t"]
        result = mpirun("-H", "beta", "printf", "%s\\n", *words)
        self.assertEqual(result.stdout.splitlines(), words)

    def test_only_rank_0_has_the_input(self) -> None:
        result = mpirun("-H", "beta,alpha", *shell('echo "$WEFT_RANK $(cat)"'), input="text\n")
        self.assert_lines(result, ["0 text", "1 "])

    def test_the_chosen_ranks_have_the_input(self) -> None:
        show = shell('echo "$WEFT_RANK$(cat)"')
        for ranks, expected in ("none", "0 1 2"), ("1", "0 1x 2"), ("0,2", "0x 1 2x"):
            with self.subTest(ranks):
                result = mpirun("-H", "alpha,beta:2", "--stdin", ranks, *show, input="x\n")
                if ranks in self.refused_readers:
                    self.assert_ends_with(result, 2, "carries input only to")
                else:
                    self.assert_lines(result, expected.split())

    def test_long_input_reaches_a_slow_reader_on_another_host_whole(self) -> None:
        text = "".join(f"{number}\n" for number in range(400_000))
        result = mpirun("-H", "beta", *shell("sleep 0.5; cksum"), input=text)
        expected = subprocess.check_output("cksum", input=text, text=True)
        self.assertEqual((result.returncode, result.stdout), (0, expected))

    def test_input_for_no_rank_is_left_for_the_caller(self) -> None:
        job = [MPIRUN, "-H", "beta", "--stdin", "none", "true"]
        self.assert_lines(run(*shell('echo left | { "$@"; cat; }'), "sh", *job), ["left"])

    def test_programs_from_a_file_run_on_their_own_hosts(self) -> None:
        show = "sh -c 'echo $WEFT_RANK $(hostname) $WEFT_LOCAL_RANK $0'"
        programs = f"-H beta:2 {show} a\n-H alpha,beta {show} b\n"
        result = mpirun("--app", "/dev/stdin", input=programs)
        self.assert_lines(result, ["0 beta 0 a", "1 beta 1 a", "2 alpha 0 b"])

    def test_a_rank_file_gives_hosts_and_cores(self) -> None:
        ranks = "rank 0=beta slot=2\nrank 1=alpha slot=0-1\nrank 2=beta slot=1,3\n"
        flags = ["-rf", "/dev/stdin", "--display-map"]
        result = mpirun(*flags, "true", input=ranks, env={"HWLOC_SYNTHETIC": "core:4 pu:1"})
        found = re.findall(r"rank (\d) on (\w+) is bound to CPUs (\S+)", result.stderr)
        expected = [("0", "beta", "2"), ("1", "alpha", "0-1"), ("2", "beta", "1,3")]
        self.assertEqual((result.returncode, sorted(found)), (0, expected))
        self.assertIn("mpirun: beta runs ranks 0,2\n", result.stderr)

    def test_output_is_merged_marked_and_copied_to_files_up_to_an_abort(self) -> None:
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            flags = ["--output", f"merge,dir={folder}", "-prepend-pattern", "%h:%r "]
            steps = ["init", "print=early", "flush", "barrier", "1:abort=7", "sleep=100"]
            result = mpirun("-H", "beta:2", *flags, RANK, *steps)
            files = [path.read_text() for path in sorted(Path(folder).glob("1/rank.?/*"))]
        self.assert_status(result, 7)
        self.assertEqual(len(files), 2)
        self.assertRegex(files[0], r"\Abeta:0 early\n")
        self.assertRegex(files[1], r"\Abeta:1 early\nbeta:1 weft: .*MPI_Abort")
        self.assertRegex(result.stdout, r"(?m)^beta:1 weft: .*MPI_Abort")

    def test_marked_output_arrives_through_a_filter_that_outlives_its_rank(self) -> None:
        rank = shell("(sleep 0.3; echo late) &")
        self.assert_lines(mpirun(*BOTH, "-prepend-pattern", "%r ", *rank), ["0 late", "1 late"])

    def test_a_ranks_file_that_cannot_be_written_fails_the_job(self) -> None:
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            Path(folder, "1").symlink_to("/dev/full")
            result = mpirun(*BOTH, "-outfile-pattern", f"{folder}/%r", "hostname")
        self.assert_status(result, 1)
        self.assertIn("rank 1 on beta: some output was lost", result.stderr)

    def test_a_progress_bar_shows_as_it_is_drawn(self) -> None:
        draw = r"printf '\r[#  ] 1'; read x; printf '\r[## ] 2'; read x; echo ' done'"
        variables = os.environ | {"SLURM_UNBUFFEREDIO": "1"}
        command = [MPIRUN, "--timeout", str(PATIENCE), "-H", "beta", *shell(draw)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, env=variables) as job:
            for expected in b"\r[#  ] 1", b"\r[## ] 2":
                self.assertEqual(b"".join(job.stdout.read(1) for _ in expected), expected)
                job.stdin.write(b"\n")
            self.assertEqual(job.communicate()[0], b" done\n")

    def test_output_can_be_tagged(self) -> None:
        result = mpirun(*BOTH, "--tag-output", "hostname")
        self.assertRegex(result.stdout, f"(?m)^{self.tag}beta$")
        self.assertEqual((result.returncode, LAUNCHER_NOISE.sub("", result.stderr)), (0, ""))
        result = mpirun("-H", "beta", "--tag-output", *shell("printf unfinished >&2"))
        self.assertRegex(LAUNCHER_NOISE.sub("", result.stderr), r"\A\S+ unfinished\n\Z")

    def test_each_host_binds_its_ranks_as_one_machine_would(self) -> None:
        show = shell("echo $WEFT_LOCAL_RANK $(grep Cpus_allowed_list /proc/self/status)")
        for flags in ([], ["--bind-to", "none"], ["--bind-to", "hwthread"]):
            with self.subTest(flags):
                alone = mpirun("-H", "localhost:2", *flags, *show).stdout.splitlines()
                self.assert_lines(mpirun(*BOTH, "-ppn", 2, *flags, *show), alone * 2)
        report = mpirun(*BOTH, "--report-bindings", "true").stderr
        self.assertRegex(report, r"mpirun: rank 1 on beta is bound to CPUs \d")

    def test_an_mpi_program_starts_and_ends_with_or_without_mpirun(self) -> None:
        for start in ([MPIRUN, "-H", "beta:2"], self.launcher):
            with self.subTest(start):
                result = run(*start, RANK, "init", "place", "barrier", "finalize")
                self.assert_lines(result, ["0 of 2", "1 of 2"])

    def test_an_abort_gives_its_code_with_or_without_mpirun(self) -> None:
        result = mpirun("-H", "beta:2", RANK, "init", "1:abort=7", "sleep=100")
        self.assert_status(result, 7)
        self.assertIn("rank 1 on beta: MPI_Abort", result.stderr)
        self.assert_status(run(*self.launcher, RANK, "init", "abort=7"), 7)

    def test_an_abort_with_only_high_bits_is_a_failure(self) -> None:
        for start in ([MPIRUN, "-H", "beta:2"], self.launcher):
            self.assert_status(run(*start, RANK, "init", "1:abort=256", "sleep=100"), 1)

    def test_a_dead_rank_ends_the_job_with_its_status_and_is_named(self) -> None:
        for step, status in (("raise=9", 137), ("raise=11", 139), ("exit=3", 3)):
            with self.subTest(step):
                result = mpirun(*BOTH, RANK, "sleep=1", f"1:{step}", "sleep=100")
                self.assert_status(result, status)
                if status > 128:
                    self.assertRegex(result.stderr, "rank 1 .*beta")

    def assert_ends_with(
        self, result: subprocess.CompletedProcess[str], status: int, phrase: str
    ) -> None:
        self.assert_status(result, status)
        self.assertRegex(result.stderr, rf"(?m)^mpirun: .*{phrase}.*\n\Z")

    def test_an_abort_with_code_0_gives_0(self) -> None:
        result = mpirun(*BOTH, RANK, "init", "1:abort=0", "sleep=100")
        self.assert_ends_with(result, 0, "rank 1 aborted the job with code 0")

    def test_a_rank_that_skips_finalize_fails_the_job(self) -> None:
        result = mpirun("-H", "beta:2", RANK, "init", "1:exit=0", "sleep=100")
        self.assert_ends_with(result, 1, "rank 1 exited with status 0 without calling MPI_Finalize")

    def test_a_rank_that_skips_init_fails_the_job(self) -> None:
        result = mpirun(*BOTH, RANK, "1:exit=0", "sleep=1", "init", "finalize")
        self.assert_ends_with(result, 1, "rank 1 exited with status 0 without calling MPI_Init")

    def test_a_failure_after_finalize_lets_the_others_finish(self) -> None:
        result = mpirun(*BOTH, RANK, "init", "finalize", "1:exit=3", "sleep=3", "print=saved")
        self.assert_ends_with(result, 3, "rank 1 exited with status 3")
        self.assertEqual(result.stdout, "saved\n")

    def test_a_rank_that_ignores_sigterm_does_not_change_the_status(self) -> None:
        script = "trap '' TERM; sleep 1; [ $WEFT_RANK = 0 ] && exit 3; sleep 100"
        self.assert_ends_with(mpirun(*BOTH, *shell(script)), 3, "rank 0 exited with status 3")

    def test_each_program_knows_its_number(self) -> None:
        steps = [RANK, "init", "program", "finalize"]
        result = mpirun(*BOTH, *steps, ":", "-n", 2, *steps, ":", *steps)
        numbers = enumerate([0, 1, 1, 2])
        self.assert_lines(result, [f"{rank} runs program {number}" for rank, number in numbers])
        self.assert_lines(run(*self.launcher, *steps), ["0 runs program 0", "1 runs program 0"])

    def test_a_job_that_a_rank_starts_is_judged_apart(self) -> None:
        script = f"[ $WEFT_RANK = 0 ] || {MPIRUN} -H localhost {RANK} init abort=5 2>&-; echo $?"
        self.assert_lines(mpirun(*BOTH, *shell(script)), ["0", "5"])

    def test_stderr_arrives_as_it_was_written(self) -> None:
        # Slurm cuts a line after 1,024 bytes.
        for text in "", "unfinished", "0: ", "\x1eweft-report of mine\n", "x" * 3000 + "\n":
            with self.subTest(text[:20]):
                result = mpirun("-H", "beta", *shell('printf %s "$0" >&2'), text)
                self.assertEqual(
                    (result.returncode, LAUNCHER_NOISE.sub("", result.stderr)), (0, text)
                )
        self.assert_status(mpirun("-H", "beta", *shell("printf %1015s . >&2")), 0)

    def test_stdout_arrives_byte_for_byte(self) -> None:
        lookalike = b"[prterun-alpha-1@1,0]<stdout>: "
        data = random.Random(1).randbytes(300_000) + lookalike + b"unfinished"
        with tempfile.NamedTemporaryFile(dir=BUILD) as file:
            Path(file.name).write_bytes(data)
            for words in ([*BOTH, "true", ":"], ["-H", "beta"]):
                command = [MPIRUN, *words, "cat", file.name]
                result = subprocess.run(command, input=b"", capture_output=True, timeout=PATIENCE)
                self.assertEqual(result.returncode, 0)
                self.assertTrue(result.stdout == data, result.stderr)

    def test_an_unfinished_line_keeps_its_stream_and_has_one_tag(self) -> None:
        rank = shell("printf un; sleep 0.3; echo other >&2; sleep 0.3; printf finished")
        result = mpirun(*BOTH, "--tag-output", "true", ":", *rank)
        self.assertRegex(result.stdout, rf"\A{self.tag}unfinished\n\Z")

    def test_lines_that_are_written_in_pieces_do_not_mix(self) -> None:
        script = "for i in 1 2 3; do printf $WEFT_RANK; sleep 0.2; done; echo"
        self.assert_lines(mpirun(*BOTH, "-n", 3, *shell(script)), ["000", "111", "222"])

    def test_no_report_shows_after_a_long_unfinished_line(self) -> None:
        # Slurm cuts a line after 1,024 bytes, and so each rank's report at another place.
        lengths = [1000, 1010, *range(1017, 1022), 1024, 2043]
        script = 'shift $WEFT_RANK; printf "%0$1d" 0 >&2'
        for flags in [], ["--tag-output"]:
            result = mpirun(*BOTH, *flags, "-n", len(lengths), *shell(script), "sh", *lengths)
            text = LAUNCHER_NOISE.sub("", result.stderr)
            text = re.sub(r"(?m)^\S+ (0+)\n", r"\1", text) if flags else text
            # Except under srun, one rank's last line is kept apart from the next one's.
            text = text if "SLURM_JOB_ID" in os.environ else re.sub("(?<=0)\n(?=0)", "", text)
            self.assertEqual((result.returncode, text.strip("0"), len(text)), (0, "", sum(lengths)))

    def test_a_reader_that_leaves_stderr_early_does_not_fail_the_job(self) -> None:
        job = f"{MPIRUN} -H beta sh -c 'for i in 1 2 3; do echo $i >&2; sleep 0.5; done'"
        result = run(*shell(f"{{ {job} 2>&1; echo $? >&2; }} | head -1"))
        self.assertEqual(result.stderr, "0\n")

    def test_a_reader_that_leaves_endless_output_ends_the_job(self) -> None:
        rank = shell("while printf '%09000d unread\\n' 0; do sleep 0.02; done")
        result = run(*shell('{ "$@"; echo $? >&2; } | head -1'), "sh", MPIRUN, *BOTH, *rank)
        self.assertRegex(result.stderr, r"reader of its output has gone.\n141\n\Z")
        self.wait_until(lambda: not is_running("unread"))

    def test_output_that_cannot_be_written_fails_the_job(self) -> None:
        result = run(*shell('"$@" >/dev/full'), "sh", MPIRUN, *BOTH, "hostname")
        self.assert_ends_with(result, 1, "output was lost")

    def test_a_reader_that_leaves_after_the_last_line_does_not_fail_the_job(self) -> None:
        job = f"{MPIRUN} -H beta sh -c 'echo found; sleep 1'"
        result = run(*shell(f"{{ {job} 2>&1; echo $? >&2; }} | grep -q found"))
        self.assertEqual(result.stderr, "0\n")

    def test_a_fault_on_one_host_names_it(self) -> None:
        # Each host has a /dev/shm of its own.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            result = mpirun("-H", "beta", "-wdir", folder, "true")
        self.assert_status(result, 2)
        self.assertIn(f'mpirun: rank 0 on beta: cannot enter "{folder}"', result.stderr)

    def test_the_time_out_ends_the_job(self) -> None:
        result = mpirun(*BOTH, "--timeout", 1, "sleep", 100)
        self.assert_status(result, 124)
        self.assertIn("timed out after 1 s", result.stderr.splitlines()[-1])

    def test_ranks_on_both_hosts_say_what_they_wait_for(self) -> None:
        hangs = BUILD / "tests" / "launcher" / "hangs"
        flags = ["--timeout", str(PATIENCE), "-n", "2", "-x", "WEFT_WHERE_AFTER=1"]
        command = [MPIRUN, *BOTH, *flags, hangs, "tag"]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
            own = (line.decode() for line in job.stderr if line.startswith(b"weft: "))
            lines = sorted(itertools.islice(own, 3))
            job.terminate()
            job.communicate()
        self.assertRegex(lines[0], r"weft: rank 0 on alpha: MPI_Finalize at hangs.c:\d+ waits")
        self.assertRegex(lines[1], r"weft: rank 1 on beta: MPI_Recv at hangs.c:\d+ waits")
        self.assertIn("rank 1 on beta: only the tag differs", lines[2])

    def start_waiting_job(self, *wrapper: str, traps: str = "") -> subprocess.Popen[str]:
        """Returns once both ranks run."""
        rank = shell(f"trap 'exit 0' USR1; {traps}echo waiting-rank; while :; do sleep 0.1; done")
        job = subprocess.Popen(
            [MPIRUN, *BOTH, *wrapper, *rank],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.addCleanup(job.stdout.close)
        self.addCleanup(job.kill)
        self.assertEqual([job.stdout.readline() for _ in range(2)], ["waiting-rank\n"] * 2)
        self.assertTrue(is_running("waiting-rank"))
        return job

    def test_signals_to_mpirun_reach_the_ranks_and_leave_none(self) -> None:
        for number, status in (
            (signal.SIGUSR1, 0),
            (signal.SIGINT, 130),
            (signal.SIGTERM, 143),
            (signal.SIGKILL, -9),
        ):
            with self.subTest(number):
                job = self.start_waiting_job()
                job.send_signal(number)
                self.assertEqual(job.wait(PATIENCE), status)
                self.wait_until(lambda: not is_running("waiting-rank"))

    def test_a_rank_with_a_process_group_of_its_own_gets_signals_and_is_not_left(self) -> None:
        job = self.start_waiting_job(sys.executable, "-c", OWN_GROUP)
        job.send_signal(signal.SIGUSR1)
        self.assertEqual(job.wait(PATIENCE), 0)

        job = self.start_waiting_job("timeout", "300", traps="trap '' TERM; ")
        job.terminate()
        self.assertEqual(job.wait(PATIENCE), 143)
        self.wait_until(lambda: not is_running("waiting-rank"))

    def test_a_failure_while_the_job_starts_leaves_no_rank(self) -> None:
        for _ in range(3):
            result = mpirun("-H", "beta,alpha", RANK, "1:exit=3", "sleep=100", "print=left-behind")
            self.assertNotEqual(result.returncode, 0)
            self.wait_until(lambda: not is_running("left-behind"))
