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
