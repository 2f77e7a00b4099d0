"""Host lists and host files, and the hosts that they give the ranks."""

import os
import socket
import unittest

from stand_ins import TRUE, StandInTest

SHOW_SIZE = ["/bin/sh", "-c", "echo $WEFT_SIZE"]


class Spellings(StandInTest):
    def setUp(self) -> None:
        super().setUp()
        self.allocate("a", "b")

    def test_every_flag_names_hosts(self) -> None:
        path = self.host_file("a:2\nb\n")
        cases = [(flag, "a:2,b") for flag in ("--host", "-host", "-H", "-hosts")]
        cases += [(flag, path) for flag in ("--hostfile", "-hostfile", "-machinefile", "-f")]
        cases += [("-H", "a,a,b"), ("-H", "a:2, b,"), ("-H", "a:2", "-H", "b"), ("--host=a:2,b",)]
        for flags in cases:
            with self.subTest(flags):
                self.assertEqual(self.hosts_of_ranks(*flags), list("aab"))

    def test_files_mean_the_same_however_they_are_typed(self) -> None:
        for text in (
            "a slots=2\nb slots=1\n",
            "a slots=2 max_slots=8\nb max-slots=1",
            "a\nb\na\n",
            "ann@a slots=2\nb user=ann\n",
            "a:2 binding=user:0,1 ifhn=a-fast\nb:1\n",
            "\ufeffa:2\r\n\ufeffb\r\n",
            "a:2\rb\r",
            "# the hosts\n\n  a\tslots=2  # fast\n \t\n#c\nb#slow\n\n",
            "A SLOTS=2\nB\n",
            "a slots = 2\nb : 1\n",
            "a.example.org cpu=2\nb.example.org\n",
        ):
            with self.subTest(text):
                self.assertEqual(self.hosts_of_ranks("-f", self.host_file(text)), list("aab"))

    def test_ignored_words_get_one_warning(self) -> None:
        result = self.mpirun("-f", self.host_file("a\nb ifhn=x\na ifhn=y\n"), TRUE)
        self.assertRegex(result.stderr, r"\Ampirun: \S+, line 2: ifhn= is ignored[^\n]*\n\Z")

    def test_a_bad_line_is_named_with_its_value_and_a_remedy(self) -> None:
        for line, value, remedy in (
            ("b slots=many", '"many"', "whole number"),
            ("b slots=0", '"0"', "leave the host out"),
            ("b:-1", '"-1"', "whole number"),
            ("b:", '""', "whole number"),
            ("b:99999999999999999999", "9999", "whole number"),
            ("b 4", '"4"', "NAME:SLOTS"),
            ("b slot=4", '"slot=4"', "slots=SLOTS"),
            ("b:2 slots=3", "2 and 3", "Keep one"),
            ("b slots=4 max_slots=2", "max_slots=2", "Raise"),
            ("b\u00a0slots=2", '"b??slots=2"', "letters"),
            ("fe80::1", '"fe80::1"', "IPv6"),
            ("bob@a", '"bob"', "Keep one"),
            ("c", '"c"', "Name only those"),
        ):
            with self.subTest(line):
                path = self.host_file(f"ann@a\r\n\r\n{line}\r\n")
                result = self.mpirun("-f", path, TRUE)
                self.assert_refused(result, 2, f"{path}, line 3: ", value, remedy)

    def test_a_name_is_never_an_option_a_file_a_range_or_a_command(self) -> None:
        hosts = ["-b", "./b", "/b", "b[1-2]", "b*2", "+n1", "^b", "b;c", "$(b)", "'b'", "b" * 254]
        for name in [*hosts, "-l@b", "@b", "ann@-b"]:
            for flags in (("-H", name), ("-f", self.host_file(name))):
                with self.subTest(name):
                    self.assert_refused(self.mpirun(*flags, TRUE), 2, "is not a", "name")

    def test_a_file_that_is_no_host_list_is_refused(self) -> None:
        for content, phrase in ((b"# none\n", "names no host"), ("a\n".encode("utf-16"), "UTF-8")):
            self.assert_refused(self.mpirun("-f", self.host_file(content), TRUE), 2, phrase)
        self.assert_refused(self.mpirun("-f", self.folder / "absent", TRUE), 2, "absent", "No such")
        self.assert_refused(self.mpirun("-f", self.folder, TRUE), 2, "directory")
        self.assert_refused(self.mpirun("-H", ",", TRUE), 2, "no host is named")

    def test_a_program_has_one_list(self) -> None:
        result = self.mpirun("-H", "a", "-f", self.host_file("b"), TRUE)
        self.assert_refused(result, 2, "second host list")


class Limits(StandInTest):
    def test_the_most_hosts_are_taken_with_a_line_for_each_rank(self) -> None:
        names = [f"compute-node-{number:05}" for number in range(16384)]
        self.allocate(*names)
        path = self.host_file("\n".join(names * 8))
        self.assertEqual(self.hosts_of_ranks("-f", path, "--map-by", "node"), names * 8)

    def test_more_is_refused_with_the_limit(self) -> None:
        self.allocate("a", "b")
        path = self.host_file("".join(f"n{number}\n" for number in range(16385)))
        self.assert_refused(self.mpirun("-f", path, TRUE), 2, "line 16385", "16384 hosts")
        os.truncate(path, (64 << 20) + 1)
        self.assert_refused(self.mpirun("-f", path, TRUE), 2, "64 MiB")
        for flags in ("-H a:4194304,b", "-n 4194305", "-ppn 2147483647"):
            self.assert_refused(self.mpirun(*flags.split(), TRUE), 2, "4194304")


class Layout(StandInTest):
    def test_flags_and_slots_decide_each_ranks_host(self) -> None:
        self.allocate("a", "b", "c", tasks="2(x2),1")
        self.variables["HWLOC_SYNTHETIC"] = "package:2 core:2 pu:1"
        for flags, expected in (
            ("", "aabbc"),
            ("-n 3", "aab"),
            ("--map-by slot", "aabbc"),
            ("--map-by node", "abcab"),
            ("--map-by node -n 2", "ab"),
            ("-ppn 3", "aaabbbccc"),
            ("-ppn 1 -n 2", "ab"),
            ("--map-by ppr:2:node", "aabbcc"),
            ("-H c:1,a:3", "caaa"),
            ("-H a:1,b:3 --map-by node", "abbb"),
            ("-H a,b -n 6", "aaabbb"),
            ("-H a:4,b:4 -n 12", "aaaaaabbbbbb"),
            ("-H a,b -n 5 --map-by node", "ababa"),
            ("-H a,b -perhost 2 -n 7", "aabbaab"),
            ("-H a,b -rr -n 3", "aba"),
            ("-n 3 --map-by node --rank-by slot", "abc"),
            ("--map-by node --rank-by slot", "aabbc"),
            ("-n 3 --rank-by node", "aba"),
            ("-H a:4,b:4 -n 6 --map-by socket:span", "aabbaa"),
            ("-H b,a,b,c --map-by seq -n 3", "bab"),
            (f"-H c:2 {TRUE} : -H a,b", "ccab"),
            (f"-H b:2,a:2 -n 3 {TRUE} : -H b:2,a:2", "bbaa"),
            (f"-n 3 {TRUE} : -H c {TRUE} :", "aabcc"),
        ):
            with self.subTest(flags):
                self.assertEqual("".join(self.hosts_of_ranks(*flags.split())), expected)

    def test_a_rank_file_may_count_the_allocations_hosts(self) -> None:
        self.allocate("a", "b", "c")
        path = self.host_file("rank 1=+n0 slot=0\nrank 0=+n2 slot=0\nrank 2=C.example slot=1\n")
        self.assertEqual(self.hosts_of_ranks("--rankfile", path), list("cac"))

    def test_the_map_is_shown_and_nothing_is_started(self) -> None:
        self.allocate("a", "b", "c", tasks="3(x2),1")
        result = self.mpirun("-v", "--do-not-launch", "-n", 4, TRUE)
        lines = [
            "a has 3 slots",
            "b has 3 slots",
            "c has 1 slot",
            "a runs ranks 0-2",
            "b runs rank 3",
        ]
        self.assertEqual((result.returncode, result.stdout), (0, ""))
        self.assertEqual(result.stderr.splitlines(), [f"mpirun: {line}" for line in lines])

    def test_max_slots_is_a_limit(self) -> None:
        self.allocate("a", "b")
        path = self.host_file("a\nb slots=1 max_slots=2\n")
        self.assertEqual(self.hosts_of_ranks("-f", path, "-n", 5), list("aaabb"))
        self.assert_refused(self.mpirun("-f", path, "-n", 6, TRUE), 2, "line 2", "max_slots=2")


class ThisMachine(StandInTest):
    def test_a_list_of_only_this_machine_runs_here_with_its_slots(self) -> None:
        name = socket.gethostname()
        for hosts in ("localhost:3", f"{name.upper()}:2,LocalHost", "127.0.0.1,127.0.1.1:2"):
            with self.subTest(hosts):
                self.assertEqual(self.mpirun("-H", hosts, *SHOW_SIZE).stdout, "3\n" * 3)

    def test_flags_override_its_slots(self) -> None:
        for flag in ("-n", "-ppn"):
            self.assertEqual(self.mpirun("-H", "localhost:3", flag, 1, *SHOW_SIZE).stdout, "1\n")

    def test_an_allocation_is_left_alone_if_the_job_needs_no_other_machine(self) -> None:
        self.allocate("a", "b")
        self.assertEqual(self.mpirun("-H", "localhost", *SHOW_SIZE).stdout, "1\n")
        self.allocate("a")
        self.assertEqual(self.hosts_of_ranks(), ["a"])
        self.variables["SLURMD_NODENAME"] = "a"
        self.assertEqual(self.mpirun("-n", 1, *SHOW_SIZE).stdout, "1\n")


if __name__ == "__main__":
    unittest.main()
