"""The command line, and the process that a rank finds itself in."""

import os
import re
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from jobs import PATIENCE, RANK, JobTest, shell
from launch import BUILD, MPIRUN, mpirun

SHOW_RANK = shell("echo $WEFT_RANK")


class Counts(JobTest):
    def test_every_spelling_of_the_count_starts_that_many(self) -> None:
        for flags in ("-n 3", "-np 3", "--np 3", "--np=3", "-ppn 3", "-N 3", "-n 3 -ppn 8"):
            with self.subTest(flags):
                self.assert_lines(mpirun(*flags.split(), *SHOW_RANK), ["0", "1", "2"])

    def test_parts_share_one_world_and_keep_their_own_arguments(self) -> None:
        steps = [RANK, "init", "place", "finalize"]
        result = mpirun("-l", "-n", 2, *steps, "print=a", ":", *steps, "print=b")
        places = [f"[{rank}] {rank} of 3" for rank in range(3)]
        self.assert_lines(result, [*places, "[0] a", "[1] a", "[2] b"])

    def test_a_large_job_starts_under_a_low_limit_on_files_and_ranks_keep_the_limit(self) -> None:
        rank = shell(f'ulimit -Sn; exec "{RANK}" init place finalize')
        job = self.start_command(*shell('ulimit -Sn 200; exec "$@"'), "-", MPIRUN, "-n", 100, *rank)
        lines = job.communicate(timeout=4 * PATIENCE)[0].decode().splitlines()
        self.assertEqual(job.returncode, 0)
        self.assertCountEqual(lines, ["200"] * 100 + [f"{rank} of 100" for rank in range(100)])

    def test_a_job_too_large_for_the_hard_limit_is_refused(self) -> None:
        self.assert_failed(mpirun("-n", 2**31 - 1, "true"), 1, "ulimit -Hn")

    def test_mpiexec_is_the_same_program(self) -> None:
        self.assertTrue((BUILD / "bin" / "mpiexec").samefile(MPIRUN))


class Flags(JobTest):
    def test_mistakes_get_one_message_and_start_nothing(self) -> None:
        for words, phrase in (
            ("", "no program"),
            ("-n 2", "no program"),
            ("echo :", "no program"),
            (": echo", "no program"),
            ("-n", "-n N"),
            ("-n 0 echo", '"0"'),
            ("-n -1 echo", '"-1"'),
            ("-n 2x echo", '"2x"'),
            ("-n 99999999999999999999 echo", "whole number"),
            ("--frobnicate echo", "--frobnicate"),
            ("--time 5 echo", "--time is not"),
            ("--timeout soon echo", "whole number"),
            ("-env A", "NAME VALUE"),
            ("-x =1 echo", "names no variable"),
            ("--bind-to moon echo", "socket"),
            ("--map-by moon echo", "ppr:N"),
            ("--map-by core:PE=0 echo", "PE"),
            ("--map-by ppr:2 echo", "ppr:N"),
            ("-wdir /no/such/folder echo", "/no/such/folder"),
            ("-x WEFT_EAGER_LIMIT=lots -n 3 echo", "WEFT_EAGER_LIMIT"),
        ):
            with self.subTest(words):
                result = mpirun(*words.split())
                self.assert_failed(result, 2, phrase)
                self.assertEqual(result.stdout, "")

    def test_an_inherited_bad_setting_is_named_once(self) -> None:
        result = mpirun("-n", 3, RANK, "init", env={"WEFT_EAGER_LIMIT": "lots"})
        self.assert_failed(result, 2)
        self.assertEqual(result.stderr.count("WEFT_EAGER_LIMIT"), 1)

    def test_open_mpi_flags_are_accepted_with_one_warning(self) -> None:
        flags = "--oversubscribe --allow-run-as-root --mca btl self -mca pml ob1 -n 1"
        result = mpirun(*flags.split(), "echo", "ran")
        self.assertEqual((result.returncode, result.stdout), (0, "ran\n"))
        self.assertRegex(result.stderr, r"\Ampirun: --mca [^\n]*ignored[^\n]*\n\Z")

    def test_words_after_the_program_reach_it_unchanged(self) -> None:
        words = ["-n", "--help", "$HOME; `id` *", "", "a:b"]
        result = mpirun("-n", 1, "printf", "%s\\n", *words)
        self.assertEqual(result.stdout.splitlines(), words)

    def test_help_ends_with_the_settings_and_the_manual_has_each_flag(self) -> None:
        flags, settings = mpirun("--help").stdout.split("\nSettings")
        self.assertIn("WEFT_EAGER_LIMIT", settings)
        names = re.findall(r"(?:^  |, )(-[-\w]+)", flags, re.MULTILINE)
        self.assertIn("-np", names)
        docs = Path(__file__).parents[2] / "docs/reference"
        for name in names:
            self.assertRegex((docs / "mpirun.md").read_text(), f"`{name}[ `]")
        self.assertIn(settings.partition("\n")[2], (docs / "settings.md").read_text())

    def test_ranks_that_outnumber_the_processors_get_one_thread_each(self) -> None:
        processors = len(os.sched_getaffinity(0))
        for ranks, given, expected in (
            (processors, "", "none"),
            (processors + 1, "", "1"),
            (processors + 1, "OMP_NUM_THREADS=3", "3"),
        ):
            command = ["env", "-uOMP_NUM_THREADS", *given.split(), MPIRUN, "-n", str(ranks)]
            shown = subprocess.check_output([*command, "sh", "-c", "echo ${OMP_NUM_THREADS-none}"])
            self.assertEqual(shown.decode().split(), [expected] * ranks)

    def test_version_names_weft(self) -> None:
        self.assertRegex(mpirun("--version").stdout, r"Weft\) \d+\.\d+")


class Surroundings(JobTest):
    def test_ranks_are_told_their_place(self) -> None:
        ranks = "$WEFT_RANK $WEFT_LOCAL_RANK $OMPI_COMM_WORLD_LOCAL_RANK $MPI_LOCALRANKID"
        script = shell(f"echo {ranks} $WEFT_SIZE $WEFT_LOCAL_SIZE")
        result = mpirun("-n", 2, *script, env={"WEFT_RANK": "7"})
        self.assert_lines(result, ["0 0 0 0 2 2", "1 1 1 1 2 2"])

    def test_env_is_for_one_part_and_the_others_for_all(self) -> None:
        show = shell("echo $WEFT_RANK $A $B $C $D")
        first = ["-env", "A", "own", "-genv", "A", "all", "-x", "B=b=c", "-x", "D"]
        result = mpirun(*first, *show, ":", "-genv", "C=c", *show, env={"A": "old", "D": "d"})
        self.assert_lines(result, ["0 own b=c c d", "1 all b=c c d"])

    def test_settings_for_mpiruns_own_hwloc_do_not_reach_ranks(self) -> None:
        result = mpirun("-n", 1, "printenv", "HWLOC_PLUGINS_PATH", env={"HWLOC_PLUGINS_PATH": "/x"})
        self.assert_lines(result, ["/x"])

    def test_wdir_is_for_one_part(self) -> None:
        result = mpirun("-l", "-wdir", self.folder, "pwd", ":", "pwd")
        self.assert_lines(result, [f"[0] {self.folder}", f"[1] {Path.cwd()}"])

    def test_a_program_is_found_in_the_working_folder_or_on_the_ranks_path(self) -> None:
        (self.folder / "hello").write_text("#!/bin/sh\necho hello\n")
        (self.folder / "hello").chmod(0o755)
        self.assert_lines(mpirun("-n", 1, "-wdir", self.folder, "hello"), ["hello"])
        self.assert_lines(mpirun("-n", 1, "-x", f"PATH={self.folder}", "hello"), ["hello"])
        job = self.start("-n", 1, "-wdir", "/", "./hello", cwd=self.folder)
        self.assertEqual(job.communicate(timeout=PATIENCE)[0], b"hello\n")

    def test_ranks_have_only_three_descriptors(self) -> None:
        with open(os.devnull) as stray:
            job = self.start("-n", 8, *shell("ls /proc/$$/fd; :"), pass_fds=[stray.fileno()])
        self.assertCountEqual(job.communicate(timeout=PATIENCE)[0].split(), [b"0", b"1", b"2"] * 8)

    def test_ranks_block_and_ignore_no_signal(self) -> None:
        def disturb() -> None:
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])

        job = self.start("-n", 1, "cat", "/proc/self/status", preexec_fn=disturb)
        status = job.communicate(timeout=PATIENCE)[0].decode()
        masks = re.findall(r"Sig(?:Blk|Ign):\s*(\w+)", status)
        ordinary_signals = 2**31 - 1
        self.assertEqual([int(mask, 16) & ordinary_signals for mask in masks], [0, 0])

    def test_a_job_runs_with_its_standard_streams_closed(self) -> None:
        words = [MPIRUN, "-n", 2, RANK, "init", "place", "finalize"]
        job = self.start_command(*shell('exec "$@" <&- >&- 2>&-'), "-", *words)
        self.assertEqual(job.wait(PATIENCE), 0)

    def test_a_job_can_be_started_from_python_inside_another(self) -> None:
        inner = [str(MPIRUN), "-n", "2", RANK, "init", "place", "finalize"]
        result = mpirun(
            "-n", 1, sys.executable, "-c", f"import subprocess; subprocess.run({inner})"
        )
        self.assert_lines(result, ["0 of 2", "1 of 2"])

    def test_the_server_listens_on_loopback_only(self) -> None:
        job = self.start("-n", 1, *shell("echo $PPID; read line"), stdin=subprocess.PIPE)
        supervisor = int(self.read_until(job.stdout, "\n"))
        links = Path(f"/proc/{supervisor}/fd").iterdir()
        files = {os.path.basename(os.path.realpath(link)) for link in links}
        rows = [
            line.split()
            for table in Path("/proc/net").glob("tcp*")
            for line in table.read_text().splitlines()[1:]
        ]
        addresses = {row[1].split(":")[0] for row in rows if f"socket:[{row[9]}]" in files}
        self.assertEqual(addresses, {"0100007F"})


if __name__ == "__main__":
    unittest.main()
