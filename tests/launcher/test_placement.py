"""Binding, on machines that hwloc imagines and on the real one."""

import os
import re
import sys
import unittest

from jobs import PATIENCE, JobTest, shell
from launch import BUILD, mpirun

# CPUs 0 to 11 are the first socket. CPUs 2c and 2c + 1 are core c.
TWO_SOCKETS = "package:2 numa:1 l3:2 core:3 pu:2"


def bindings(flags: str, machine: str = TWO_SOCKETS) -> str:
    result = mpirun("--report-bindings", *flags.split(), "true", env={"HWLOC_SYNTHETIC": machine})
    result.check_returncode()
    return " ".join(re.findall(r"rank \d+ is bound to CPUs (\S+)", result.stderr))


class ImaginedMachines(JobTest):
    def check(self, cases: dict[str, str], machine: str = TWO_SOCKETS) -> None:
        for flags, expected in cases.items():
            with self.subTest(flags):
                self.assertEqual(bindings(flags, machine), expected)

    def test_by_default_ranks_get_equal_shares_spread_over_the_sockets(self) -> None:
        self.check(
            {
                "-n 1": "0-23",
                "-n 2": "0-11 12-23",
                "-n 4": "0-5 6-11 12-17 18-23",
                "-n 8": "0-1 2-3 6-7 8-9 12-13 14-15 18-19 20-21",
                "-n 2 --map-by slot": "0-11 12-23",
            }
        )

    def test_without_a_count_there_is_one_rank_a_core(self) -> None:
        self.check({"": "0-1 2-3 4-5", "--map-by hwthread": "0 1 2 3 4 5"}, "core:3 pu:2")

    def test_extra_ranks_get_hardware_threads_and_then_are_not_bound(self) -> None:
        self.check({"-n 4": "0 1 2 3", "-n 5": "0-3 0-3 0-3 0-3 0-3"}, "core:2 pu:2")

    def test_extra_ranks_are_bound_evenly_when_binding_is_asked_for(self) -> None:
        self.check(
            {
                "-n 4 --bind-to core:overload-allowed": "0 1 0 1",
                "-n 4 --bind-to socket": "0 0 1 1",
            },
            "package:2 core:1 pu:1",
        )

    def test_bind_to_gives_one_whole_object(self) -> None:
        self.check(
            {
                "-n 2 --bind-to none": "0-23 0-23",
                "-n 3 --bind-to hwthread": "0 1 2",
                "-n 3 --bind-to core": "0-1 2-3 4-5",
                "-n 2 --bind-to l3cache": "0-5 12-17",
                "-n 2 --bind-to numa": "0-11 12-23",
                "-n 4 --bind-to socket": "0-11 0-11 12-23 12-23",
            }
        )

    def test_map_by_deals_ranks_in_turn(self) -> None:
        self.check(
            {
                "-n 3 --map-by core": "0-1 2-3 4-5",
                "-n 4 --map-by socket": "0-5 12-17 6-11 18-23",
                "-n 4 --map-by package --bind-to core": "0-1 12-13 2-3 14-15",
                "-n 3 --map-by numa --bind-to numa": "0-11 12-23 0-11",
                "--map-by ppr:2:socket": "0-5 6-11 12-17 18-23",
                "-n 1 --map-by :OVERSUBSCRIBE": "0-23",
            }
        )

    def test_pe_gives_each_rank_that_many_cores(self) -> None:
        self.check(
            {
                "--map-by slot:PE=4": "0-7 8-15 16-23",
                "-n 2 --map-by core:pe=2 --bind-to core": "0-3 4-7",
                "-n 3 --map-by socket:PE=2": "0-3 12-15 4-7",
                "--map-by ppr:2:socket:PE=2": "0-3 4-7 12-15 16-19",
                "-n 3 --map-by node:PE=6": "0-11 12-23 0-11",
            }
        )

    def test_pe_warns_once_if_ranks_share_cores(self) -> None:
        for flags, warnings in ("-n 4 --map-by socket:PE=3", 0), ("-n 5 --map-by socket:PE=3", 1):
            result = mpirun(*flags.split(), "true", env={"HWLOC_SYNTHETIC": TWO_SOCKETS})
            self.assertEqual((result.returncode, result.stderr.count("\n")), (0, warnings))
        self.assertIn("3 ranks with PE=3 must share 6 cores", result.stderr)

    def test_aliases_mean_their_long_forms(self) -> None:
        self.check(
            {
                "--npersocket 1": "0-11 12-23",
                "--pernode": "0-23",
                "-n 2 --cpus-per-proc 2": "0-3 4-7",
                "-n 2 --cpus-per-proc 2 --map-by socket": "0-3 12-15",
                "-n 2 --bysocket --bind-to-core": "0-1 12-13",
                "-n 2 -bind-to core:2": "0-3 4-7",
            }
        )

    def test_rank_by_numbers_the_same_places_in_another_order(self) -> None:
        self.check(
            {
                "-n 4 --map-by socket --rank-by slot": "0-5 12-17 6-11 18-23",
                "-n 4 --map-by socket --rank-by core": "0-5 6-11 12-17 18-23",
                "-n 4 --map-by socket --rank-by fill": "0-5 6-11 12-17 18-23",
                "--map-by ppr:2:socket --rank-by span": "0-5 12-17 6-11 18-23",
                "-n 4 --rank-by socket": "0-5 12-17 6-11 18-23",
            }
        )

    def test_a_cpu_set_is_all_that_the_job_has(self) -> None:
        self.check(
            {
                "--cpu-set 1,6-7": "2-3 12-13 14-15",
                "-n 1 --cpu-set 1,6-7": "2-3,12-15",
                "-n 2 --map-by pe-list=0-3": "0-3 4-7",
                "--cpu-list 5,2 --bind-to cpu-list:ordered": "10-11 4-5",
                "--cpu-set 1,2 --use-hwthread-cpus": "1 2",
                "-n 3 -bind-to user:3+1,8-9": "1,3 8-9 1,3",
            }
        )

    def test_hardware_threads_can_count_as_cores(self) -> None:
        self.check(
            {
                "--use-hwthread-cpus": "0 1 2 3",
                "--map-by slot:hwtcpus:PE=2": "0-1 2-3",
                "--map-by core:hwtcpus": "0-1 2-3 0-1 2-3",
            },
            "core:2 pu:2",
        )

    def test_intels_pin_domain_is_taken_from_the_flags(self) -> None:
        self.check(
            {
                "-n 2 -genv I_MPI_PIN_DOMAIN omp -genv OMP_NUM_THREADS 4": "0-3 4-7",
                "-n 3 -genv I_MPI_PIN_DOMAIN socket": "0-11 0-11 12-23",
                "-n 2 -genv I_MPI_PIN_DOMAIN 99": "0-23 0-23",
            }
        )

    def test_a_rank_file_gives_each_rank_its_cores(self) -> None:
        path = self.folder / "ranks"
        lines = ["rank 2=localhost slot=1:*", "# first", "", "Rank 0 = +n0\tSLOT = 1:0-1, 4"]
        lines += ["rank 1=127.0.0.1 slot=0:1;1:1 # both sockets", "rank 3=localhost slot=3,7"]
        path.write_text("\r\n".join(lines))
        self.check(
            {
                f"--rankfile {path}": "12-15,20-21 2-3,14-15 12-23 6-7,14-15",
                f"-n 2 --map-by rankfile:file={path}:hwtcpus": "12-13,16 1,13",
            }
        )

    def test_mistakes_in_a_rank_file_are_named(self) -> None:
        path = self.folder / "ranks"
        for text, phrase in (
            ("# none", "places no rank"),
            ("localhost slot=0", "line 1"),
            ("rank one=localhost", '"one"'),
            ("rank 0=localhost\nrank 2=localhost", "lacks rank 1"),
            ("rank 0=localhost\nrank 0=localhost", "line 2: rank 0 is on line 1 too"),
            ("rank 0=localhost slot=0 1", '"slot=0 1"'),
            ("rank 0=localhost slot=3-1", '"slot=3-1"'),
            ("rank 0=+n1", "no host +n1"),
            ("rank 0=$(id)", "not a host name"),
            ("rank 0=localhost", "1 of the 2 ranks"),
            ("rank 0=localhost\nrank 1=localhost slot=1:6", "core 6, but there are only 6"),
        ):
            with self.subTest(text):
                path.write_text(text)
                result = mpirun("-n", 2, "-rf", path, "true", env={"HWLOC_SYNTHETIC": TWO_SOCKETS})
                self.assert_failed(result, 2, phrase)

    def test_what_the_machine_lacks_is_refused(self) -> None:
        for flags, phrase in (
            ("--cpu-set 12", "core 12"),
            ("-bind-to user:24", "CPU 24"),
            ("-n 13 --nooversubscribe", "13 ranks do not fit in 12 slots"),
            ("-n 3 -H localhost:2 --nooversubscribe", "in 2 slots"),
        ):
            with self.subTest(flags):
                result = mpirun(*flags.split(), "true", env={"HWLOC_SYNTHETIC": TWO_SOCKETS})
                self.assert_failed(result, 2, phrase)

    def test_pe_beyond_the_domain_is_refused(self) -> None:
        result = mpirun("--map-by", "socket:PE=7", "true", env={"HWLOC_SYNTHETIC": TWO_SOCKETS})
        self.assert_failed(result, 2, "PE=7", "only 6")

    def test_a_machine_that_describes_no_cores_or_sockets_still_works(self) -> None:
        self.check({"": "0 1", "-n 2 --bind-to socket": "0-1 0-1"}, "pu:2")


class RealMachine(JobTest):
    def affinities(self, allowed: set[int], *flags: object) -> list[set[int]]:
        show = [sys.executable, "-c", "import os; print(*os.sched_getaffinity(0))"]
        job = self.start(*flags, *show, preexec_fn=lambda: os.sched_setaffinity(0, allowed))
        lines = job.communicate(timeout=PATIENCE)[0].splitlines()
        return [set(map(int, line.split())) for line in lines]

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two processors")
    def test_two_ranks_get_different_processors(self) -> None:
        first, second = sorted(os.sched_getaffinity(0))[:2]
        self.assertCountEqual(self.affinities({first, second}, "-n", 2), [{first}, {second}])

    def test_ranks_stay_within_the_allowed_processors(self) -> None:
        last = {max(os.sched_getaffinity(0))}
        self.assertEqual(self.affinities(last), [last])
        self.assertEqual(self.affinities(last, "-n", 2, "--bind-to", "socket"), [last, last])

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two processors")
    def test_unbound_ranks_stay_within_the_cpu_set(self) -> None:
        allowed = set(sorted(os.sched_getaffinity(0))[:2])
        flags = ["--use-hwthread-cpus", "--bind-to", "none", "--cpu-set"]
        found = [self.affinities(allowed, *flags, number) for number in (0, 1)]
        self.assertCountEqual(found, [[{cpu}] for cpu in allowed])

    def test_a_kernel_for_over_1024_processors_changes_nothing(self) -> None:
        os.environ.pop("OMP_NUM_THREADS", None)
        wide = {
            "LD_PRELOAD": str(BUILD / "tests/launcher/libwide_kernel.so"),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        show = shell("echo ${OMP_NUM_THREADS-none} $(grep Cpus_allowed_list /proc/self/status)")
        processors = len(os.sched_getaffinity(0))
        for ranks, threads in (processors, "none"), (processors + 1, "1"):
            usual = mpirun("-n", ranks, *show).stdout.splitlines()
            self.assertEqual([line.split()[0] for line in usual], [threads] * ranks)
            self.assert_lines(mpirun("-n", ranks, *show, env=wide), usual)


if __name__ == "__main__":
    unittest.main()
