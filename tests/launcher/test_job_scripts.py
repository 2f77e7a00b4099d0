"""What the flags of other launchers' job scripts do to programs, their input and their output."""

import datetime
import os
import random
import socket
import subprocess
import unittest
from pathlib import Path

from jobs import PATIENCE, RANK, JobTest, shell
from launch import BUILD, mpirun

BOTH_STREAMS = shell("echo out$WEFT_RANK; echo err$WEFT_RANK >&2")
FIRST_HANDLER = BUILD / "tests" / "launcher" / "first_handler"
HOST = socket.gethostname()


class InFolder(JobTest):
    def setUp(self) -> None:
        super().setUp()
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.folder)

    def files(self) -> dict[str, str]:
        paths = filter(Path.is_file, Path().rglob("*"))
        return {str(path): path.read_text() for path in paths}


class OutputFiles(InFolder):
    def test_a_folder_gets_a_copy_of_each_ranks_streams(self) -> None:
        result = mpirun("-n", 11, "--output-filename", "50%/a", *BOTH_STREAMS)
        expected = {
            f"50%/a/1/rank.{rank:02}/std{name}": f"{name}{rank}\n"
            for rank in range(11)
            for name in ("out", "err")
        }
        self.assertEqual(self.files(), expected)
        self.assertCountEqual(result.stdout.split(), [f"out{rank}" for rank in range(11)])
        self.assertCountEqual(result.stderr.split(), [f"err{rank}" for rank in range(11)])

    def test_nocopy_writes_only_the_files_and_replaces_old_ones(self) -> None:
        Path("log.1.0.out").write_text("from an earlier job\n")
        self.assert_lines(mpirun("-n", 1, "--output", "tag,file=log:nocopy", *BOTH_STREAMS), [])
        self.assertEqual(self.files(), {"log.1.0.out": "[0] out0\n", "log.1.0.err": "[0] err0\n"})

    def test_a_pattern_takes_one_stream_and_leaves_the_other(self) -> None:
        self.assert_lines(
            mpirun("-n", 2, "-errfile-pattern", "%h.%r", *BOTH_STREAMS), ["out0", "out1"]
        )
        self.assertEqual(self.files(), {f"{HOST}.0": "err0\n", f"{HOST}.1": "err1\n"})

    def test_a_pattern_leaves_the_other_streams_copy(self) -> None:
        flags = ["--output-filename", "all", "-errfile-pattern", "e.%r"]
        self.assert_lines(mpirun("-n", 1, *flags, *BOTH_STREAMS), ["out0"])
        self.assertEqual(self.files(), {"all/1/rank.0/stdout": "out0\n", "e.0": "err0\n"})

    def test_a_file_for_stderr_is_refused_if_the_streams_are_merged(self) -> None:
        self.assert_failed(mpirun("--merge-stderr-to-stdout", "-errfile", "e", "true"), 2, '"e"')

    def test_a_named_pipe_needs_a_reader(self) -> None:
        os.mkfifo("pipe")
        self.assert_failed(mpirun("-n", 1, "-outfile", "pipe", "true"), 2, "nothing reads")
        with subprocess.Popen(["wc", "-l", "pipe"], stdout=subprocess.PIPE, text=True) as reader:
            self.assert_lines(mpirun("-n", 1, "-outfile", "pipe", "seq", 100_000), [])
            self.assertEqual(reader.communicate()[0], "100000 pipe\n")

    def test_one_pattern_for_both_streams_keeps_their_order(self) -> None:
        flags = ["-outfile-pattern", "o.%r", "-errfile-pattern", "o.%r"]
        self.assert_lines(mpirun("-n", 1, *flags, *shell("echo a; echo b >&2; printf c")), [])
        self.assertEqual(self.files(), {"o.0": "a\nb\nc"})

    def test_a_plain_name_takes_all_ranks_but_not_mpiruns_message(self) -> None:
        flags = ["-outfile-pattern", "all", "-errfile-pattern", "all"]
        result = mpirun("-n", 2, *flags, *BOTH_STREAMS, ":", *shell("exit 3"))
        self.assert_failed(result, 3, "rank 2")
        self.assertCountEqual(self.files()["all"].split(), ["out0", "out1", "err0", "err1"])

    def test_a_file_has_every_byte_of_a_rank_that_is_killed(self) -> None:
        data = random.Random(3).randbytes(300_000)
        Path("data").write_bytes(data)
        result = mpirun("-n", 1, "-outfile-pattern", "o.%r", *shell("cat data; kill -9 $$"))
        self.assertEqual(result.returncode, 137)
        self.assertTrue(Path("o.0").read_bytes() == data)

    def test_a_file_that_cannot_be_made_or_written_fails_the_job(self) -> None:
        Path("taken").touch()
        self.assert_failed(mpirun("--output-filename", "taken", "true"), 2, "taken/1/rank.")
        Path("o.0").symlink_to("/dev/full")
        self.assert_failed(mpirun("-n", 1, "-outfile-pattern", "o.%r", "echo"), 1, "No space")


class Lines(InFolder):
    def test_a_time_stamp_is_the_local_time_and_comes_before_the_tag(self) -> None:
        zone = datetime.timezone(datetime.timedelta(hours=5))
        before = datetime.datetime.now(zone) - datetime.timedelta(milliseconds=1)
        result = mpirun("-n", 1, "-l", "--timestamp-output", *BOTH_STREAMS, env={"TZ": "XYZ-5"})
        after = datetime.datetime.now(zone)
        for line, rest in (result.stdout, " [0] out0\n"), (result.stderr, " [0] err0\n"):
            stamp = datetime.datetime.fromisoformat(line.removesuffix(rest) + "+05:00")
            self.assertTrue(before <= stamp <= after, line)

    def test_a_pattern_begins_each_line(self) -> None:
        result = mpirun("-n", 2, "-prepend-pattern", "%h/%r%% ", "printf", "a\\nb\\n")
        self.assert_lines(result, [f"{HOST}/{rank}% {text}" for rank in "01" for text in "ab"])

    def test_merged_streams_keep_their_order(self) -> None:
        script = shell("for n in $(seq 100); do echo $n >&$((1 + n % 2)); done")
        result = mpirun("-n", 1, "--merge-stderr-to-stdout", *script)
        self.assertEqual(
            (list(map(int, result.stdout.split())), result.stderr), ([*range(1, 101)], "")
        )

    def test_spawned_processes_get_the_prefix(self) -> None:
        result = mpirun("-n", 1, "-prepend-pattern", "<%r>", FIRST_HANDLER, "none")
        self.assert_lines(result, ["<0>child fatal fatal"])

    def test_a_progress_bar_shows_as_it_is_drawn_and_does_not_mix(self) -> None:
        os.mkfifo("bar")
        os.mkfifo("other")
        job = self.start("cat", "other", ":", *shell("cat bar; exec sleep 600"))
        Path("bar").write_text("\r10%")
        self.assertEqual(self.read_until(job.stdout, "10%"), "\r10%")
        Path("other").write_text("line\n")
        self.assertEqual(self.read_until(job.stdout, "line\n"), "\nline\n")


class Input(InFolder):
    def test_the_chosen_ranks_get_the_input(self) -> None:
        for ranks, readers in (
            ("none", ""),
            ("0", "0"),
            ("2", "2"),
            ("ALL", "0123"),
            ("0,2-3", "023"),
        ):
            with self.subTest(ranks):
                result = mpirun("-n", 4, "-l", "--stdin", ranks, "cat", input="a\n")
                self.assert_lines(result, [f"[{rank}] a" for rank in readers])

    def test_a_rank_that_reads_late_or_never_holds_nobody_up(self) -> None:
        data = random.Random(4).randbytes(3_000_000)
        os.mkfifo("done")
        ranks = [*shell("cat >first; echo >done"), ":", *shell("read x <done; cat >late")]
        job = self.start("-s", "all", *ranks, ":", "true", stdin=subprocess.PIPE)
        job.communicate(data, PATIENCE)
        self.assertEqual(job.returncode, 0)
        self.assertTrue(Path("first").read_bytes() == Path("late").read_bytes() == data)

    def test_endless_input_does_not_keep_the_job(self) -> None:
        with open("/dev/zero") as zeros:
            job = self.start("-n", 3, "-s", "all", "head", "-c1", stdin=zeros)
        self.assertEqual(job.wait(PATIENCE), 0)


class ProgramFiles(InFolder):
    def test_each_line_is_a_program_however_it_was_typed(self) -> None:
        lines = [
            "\ufeff# the job",
            "-l",
            "",
            "\t-n 2  -env A 'a #b' \\",
            "  printenv A # two of them",
            'echo "x  y" $HOME * : echo z',
        ]
        for flag, end in ("--app", "\n"), ("-configfile", "\r\n"):
            Path("programs").write_bytes(end.join(lines).encode())
            expected = ["[0] a #b", "[1] a #b", "[2] x  y $HOME *", "[3] z"]
            self.assert_lines(mpirun(flag, "programs"), expected)

    def test_mistakes_are_named(self) -> None:
        for text, phrase in (
            ("# nothing\n", "names no program"),
            ("-n 2\n", "no program"),
            ("true\necho 'a\n", "programs, line 2"),
            ("--app programs\n", "second file"),
            ("t\0r\0u\0e\0", "UTF-16"),
        ):
            with self.subTest(text):
                Path("programs").write_text(text)
                self.assert_failed(mpirun("--app", "programs"), 2, phrase)


class Surroundings(InFolder):
    def test_ranks_inherit_only_what_is_listed(self) -> None:
        show = shell("echo ${A--}${B--}${C--}")
        for flags, expected in (
            ("-genvall", "abc"),
            ("-genvnone", "---"),
            ("-genvlist A,C,UNSET", "a-c"),
            ("-genvnone -x B -genv C=x", "-bx"),
            ("-genvnone -envall", "abc"),
            ("-genvlist A -envlist B", "-b-"),
        ):
            with self.subTest(flags):
                variables = {"A": "a", "B": "b", "C": "c"}
                self.assert_lines(mpirun("-n", 1, *flags.split(), *show, env=variables), [expected])
        result = mpirun("-genvnone", "-n", 2, RANK, "init", "place", "finalize")
        self.assert_lines(result, ["0 of 2", "1 of 2"])

    def test_gwdir_is_for_programs_without_their_own(self) -> None:
        result = mpirun("-l", "-gwdir", "/usr", "pwd", ":", "-wdir", "/", "pwd", ":", "pwd")
        self.assert_lines(result, ["[0] /usr", "[1] /", "[2] /usr"])

    def test_path_is_searched_first(self) -> None:
        Path("tools").mkdir()
        Path("tools/false").write_text("#!/bin/sh\necho mine\n")
        Path("tools/false").chmod(0o755)
        self.assert_lines(mpirun("-n", 1, "--path", "absent:tools", "false"), ["mine"])

    def test_each_rank_sees_its_own_gpus(self) -> None:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        show = ["-l", "-n", 2, "printenv", "CUDA_VISIBLE_DEVICES"]
        four = {"CUDA_VISIBLE_DEVICES": "7,5,GPU-a,1"}
        self.assert_lines(mpirun("-gpus-per-proc", 0, *show, env=four), ["[0] ", "[1] "])
        self.assert_lines(mpirun("-gpus-per-proc", 2, *show), ["[0] 0,1", "[1] 2,3"])
        self.assert_lines(mpirun("-gpus-per-proc", 2, *show, env=four), ["[0] 7,5", "[1] GPU-a,1"])
        result = mpirun("-gpus-per-proc", 3, *show, env=four)
        self.assert_failed(result, 2, "3 GPUs each")
        self.assertEqual(result.stdout, "")


class InitialErrorHandler(JobTest):
    def test_it_is_for_one_programs_predefined_communicators(self) -> None:
        flag = ["-initial-errhandler", "MPI_ERRORS_RETURN"]
        result = mpirun(*flag, FIRST_HANDLER, ":", FIRST_HANDLER)
        self.assert_lines(result, ["return return fatal mpi_errors_return", "fatal fatal fatal -"])

    def test_it_takes_errors_before_during_and_after_mpi(self) -> None:
        words = ["-n", 1, FIRST_HANDLER, "outside"]
        self.assert_lines(mpirun("-initial-errhandler", "return", *words), ["3 errors"])
        self.assertNotEqual(mpirun("-initial-errhandler", "abort", *words).returncode, 0)

    def test_children_have_that_of_the_info_key_and_not_their_parents(self) -> None:
        words = ["-n", 1, "-initial-errhandler", "abort", FIRST_HANDLER]
        self.assert_lines(mpirun(*words, "mpi_errors_return"), ["child return return"])
        self.assert_lines(mpirun(*words, "none"), ["child fatal fatal"])
        self.assertRegex(mpirun(*words, "ignore").stderr, '"ignore".*MPI_ERR_INFO_VALUE')


class Reports(InFolder):
    def test_the_map_can_be_shown_without_starting_anything(self) -> None:
        flags = ["--display", "allocation,map", "--do-not-launch", "-n", 2]
        result = mpirun(*flags, "echo", env={"HWLOC_SYNTHETIC": "core:4 pu:1"})
        lines = [f"{HOST} has 4 slots", f"{HOST} runs ranks 0-1"]
        lines += ["rank 0 is bound to CPUs 0-1", "rank 1 is bound to CPUs 2-3"]
        self.assertEqual((result.returncode, result.stdout), (0, ""))
        self.assertEqual(result.stderr.splitlines(), [f"mpirun: {line}" for line in lines])

    def test_every_ranks_status_is_listed(self) -> None:
        result = mpirun("-print-all-exitcodes", "-n", 3, RANK, "init", "finalize", "1:exit=5")
        self.assertEqual(result.returncode, 5)
        self.assertRegex(result.stderr, r"statuses are 0 5 0\n.*rank 1 exited with status 5.\n\Z")

    def test_the_reported_process_is_the_one_that_takes_signals(self) -> None:
        job = self.start("-n", 1, "--report-pid", "pid", "cat", "pid")
        self.assertEqual(int(job.communicate(timeout=PATIENCE)[0]), job.pid)

    def test_quiet_leaves_out_warnings_but_not_failures(self) -> None:
        Path("hosts").write_text("localhost ifhn=eth0\n")
        words = ["--prtemca", "a", "b", "-f", "hosts", "false"]
        self.assertEqual(mpirun(*words).stderr.count("is ignored"), 2)
        self.assert_failed(mpirun("-q", *words), 1, "status 1")


class Others(InFolder):
    def test_flags_that_would_change_nothing_are_silent(self) -> None:
        flags = "--prefix /usr --noprefix -ordered-output -membind firsttouch -launcher fork"
        flags += " --runtime-options error-nonzero-status --map-by :OVERSUBSCRIBE"
        self.assert_lines(mpirun("-n", 1, *flags.split(), "echo", "ran"), ["ran"])

    def test_what_cannot_be_done_is_refused_with_the_nearest_equivalent(self) -> None:
        for flags, phrase in (
            ("--xml", "--tag-output"),
            ("--get-stack-traces", "--report-state-on-timeout"),
            ("-iface ib0", "UCX_NET_DEVICES"),
            ("-disable-auto-cleanup", "-initial-errhandler"),
            ("-membind interleave", "numactl"),
            ("--runtime-options error-nonzero-status=false", "sh -c"),
            ("--output xml", "-outfile-pattern"),
            ("--display topo", "lstopo"),
            ("-prepend-pattern %x", '"%x"'),
            ("-outfile-pattern %h", "Add %r"),
            ("--stdin first", '"first"'),
            ("-n 2 --stdin 2", "the last is 1"),
            ("-initial-errhandler ignore", "mpi_errors_return"),
            ("--report-pid /no/such/file", "/no/such/file"),
            ("--tag-output=yes", "takes none"),
        ):
            with self.subTest(flags):
                result = mpirun(*flags.split(), "echo")
                self.assert_failed(result, 2, phrase)
                self.assertEqual(result.stdout, "")


if __name__ == "__main__":
    unittest.main()
