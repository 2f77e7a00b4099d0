"""What can go wrong only on RDMA. It runs in the guest, for `scripts/soak guest`."""

import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cluster
import guest
from launch import BUILD, MPIRUN, quick_or_long

READ_ONLY = BUILD / "tests/transport/read_only"
LONG_REDUCTIONS = BUILD / "tests/transport/long_reductions"
TROUBLES = BUILD / "tests/transport/troubles"
FAILURE = BUILD / "tests/cluster/failure"
OFFLOAD = BUILD / "tests/rma/offload"
RELATIVE = BUILD / "tests/processes/relative"

ONE_HOST = ["WEFT_TRANSPORT=ucx", MPIRUN, "-n"]
TWO_HOSTS = [MPIRUN, "--host", "alpha,beta", "-n"]

# UCX gives up on a datagram after 30 s, and looks for that every 10 s at most.
LONGER_THAN_UCX_WAITS = 45

long_only = unittest.skipUnless(quick_or_long(0, 1), "it is for the long form")


def run(*words):
    """The words may begin with variables."""
    return subprocess.run(
        ["env", *map(str, words)], input="", capture_output=True, text=True, timeout=400
    )


def with_limit(limit):
    """Root is exempt from the limit for as long as it has this capability."""
    return ["prlimit", f"--memlock={limit}", "setpriv", "--bounding-set=-ipc_lock"]


class Rdma(unittest.TestCase):
    def assert_works(self, result):
        errors = cluster.LAUNCHER_NOISE.sub("", result.stderr)
        self.assertEqual((result.returncode, errors), (0, ""), errors)

    def need_two_hosts(self):
        if not cluster.find_prterun():
            self.skipTest(cluster.NO_PRTERUN)

    def test_data_may_come_from_read_only_memory(self):
        for version, ucx in VERSIONS.items():
            with self.subTest(version), guest.expecting_verbs():
                self.assert_works(run(*ucx, *ONE_HOST, quick_or_long(2, 3), READ_ONLY))

    def test_a_long_reduction_is_read_and_not_sent(self):
        """In the 8 KiB that UCX packs at a time, the 8 MB would take about 2,000 sends."""
        self.need_two_hosts()
        # The longer segment is more than a receiver's scratch, and so is read in chunks.
        for (version, ucx), segment in zip(VERSIONS.items(), ("64K", "1M"), strict=False):
            with self.subTest(version, segment=segment):
                before = guest.count_rdma_receives()
                job = [*TWO_HOSTS, 2, LONG_REDUCTIONS, "eight_megabytes"]
                self.assert_works(run(*ucx, f"WEFT_SEGMENT={segment}", *job))
                self.assertIn(guest.count_rdma_receives() - before, range(1, 400))

    @long_only
    def test_long_reductions_have_the_same_bits(self):
        for version, ucx in VERSIONS.items():
            for segment in ("64K", "1M"):
                with self.subTest(version, segment=segment), guest.expecting_verbs():
                    job = [*ONE_HOST, 3, LONG_REDUCTIONS]
                    self.assert_works(run(*ucx, f"WEFT_SEGMENT={segment}", *job))

    def test_locks_and_puts_need_nothing_of_their_target(self):
        settings = ["TEST_ON_RDMA=1", "WEFT_PROGRESS=off"]
        case = "locks_and_puts_do_not_wait_for_a_target_outside_mpi"
        for version, ucx in VERSIONS.items():
            with self.subTest(version), guest.expecting_verbs():
                self.assert_works(run(*ucx, *settings, *ONE_HOST, 2, OFFLOAD, case))

    def test_a_low_limit_on_locked_memory_is_named(self):
        limits = ["8388608", "65536", "0", "40000000"][: quick_or_long(2, 4)]
        for version, ucx in list(VERSIONS.items())[: quick_or_long(1, 2)]:
            for limit in limits:
                with self.subTest(version, limit=limit):
                    result = run(*ucx, *with_limit(limit), "env", *ONE_HOST, 2, READ_ONLY)
                    self.assertNotEqual(result.returncode, 0)
                    self.assertIn(f"`ulimit -l` is {int(limit) // 1024} KiB", result.stderr)
                    self.assertLess(len(result.stderr.splitlines()), 50, result.stderr)

    @long_only
    def test_a_limit_with_room_for_little_else_than_ucx_works(self):
        limit = with_limit(f"65536:{120 << 20}")
        for version, ucx in VERSIONS.items():
            with self.subTest(version), guest.expecting_verbs():
                self.assert_works(run(*ucx, *limit, "env", *ONE_HOST, 2, TROUBLES, "long"))

    @long_only
    def test_the_heartbeat_pins_little(self):
        self.need_two_hosts()
        for version, ucx in VERSIONS.items():
            with self.subTest(version), guest.expecting_verbs():
                result = run(*ucx, *TWO_HOSTS, 4, TROUBLES, "pinned")
                self.assert_works(result)
                pinned = sorted(map(int, result.stdout.split()))
                self.assertEqual(len(pinned), 4)
                # The pools of two ranks may differ by 10 MB, and a worker has at least 66.
                self.assertLess(pinned[-1] - pinned[0], 20000, pinned)

    def test_a_stopped_rank_is_not_given_up(self):
        self.need_two_hosts()
        stop = [*TWO_HOSTS, 3, TROUBLES, "stop", quick_or_long(LONGER_THAN_UCX_WAITS, 150)]
        versions = list(VERSIONS.values())[-quick_or_long(1, 2) :]
        with ThreadPoolExecutor() as pool, guest.expecting_verbs():
            for result in pool.map(lambda ucx: run(*ucx, *stop), versions):
                self.assert_works(result)

    def test_a_cut_link_is_found_though_nothing_is_sent(self):
        self.need_two_hosts()
        for version, ucx in list(VERSIONS.items())[: quick_or_long(1, 2)]:
            with self.subTest(version):
                result = run(*ucx, "UCX_RC_TIMEOUT=200ms", *TWO_HOSTS, 2, FAILURE, "cut")
                subprocess.run(["mend-link"], check=True)
                self.assertNotEqual(result.returncode, 0)
                self.assertIn("rank 1 on beta has died or cannot be reached", result.stderr)

    @long_only
    def test_the_death_of_a_connected_job_is_found(self):
        for version, ucx in VERSIONS.items():
            with self.subTest(version), tempfile.TemporaryDirectory() as folder:
                port = Path(folder, "port")
                server = ["ssh", "beta", "WEFT_PORTS=network", *ucx]
                server += ["timeout", 300, RELATIVE, f"accept={port}", "talk", "die"]
                with ThreadPoolExecutor() as pool, guest.expecting_verbs():
                    pool.submit(run, *server)
                    result = run(*ucx, RELATIVE, f"connect={port}", "talk", "listen")
                self.assertIn("of a connected job, on beta, has died", result.stdout)


if __name__ == "__main__":
    guest.enter("--seconds", str(quick_or_long(900, 3000)))
    with guest.ucx_versions() as VERSIONS:
        unittest.main()
