"""The message, datatype and collective tests, with their ranks on two hosts."""

import os
import tempfile
import unittest
from pathlib import Path

import cluster
from handed_off import run
from launch import BUILD, MPIRUN

PROGRAMS = [
    "engine/background",
    "p2p/messages",
    "p2p/matching",
    "p2p/layouts",
    "p2p/threads",
    "coll/reductions",
    "coll/operations",
    "coll/movement",
    "comm/communicators",
    "rma/random_epochs",
    "rma/contention",
    "rma/order",
    "rma/passive",
]
COLLECTIVES = [name for name in PROGRAMS if name.startswith("coll/")]
DRIVER = BUILD / "stand-in/libcuda.so.1"
SRUN = ["srun", "--mpi=pmix", "--overcommit", "--time=2", "-N2"]


class Across(unittest.TestCase):
    def assert_pass(self, launcher, programs=PROGRAMS):
        for program in programs:
            with self.subTest(program):
                result = run(*launcher, BUILD / "tests" / program)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertEqual(cluster.LAUNCHER_NOISE.sub("", result.stderr), "")

    def assert_stories(self, launcher):
        for story in "staggered", "uneven", "after", "_exit", "world-_exit":
            with self.subTest(story):
                result = run(*launcher, BUILD / "tests/comm/lives", story)
                errors = cluster.LAUNCHER_NOISE.sub("", result.stderr)
                self.assertEqual(
                    (result.stdout, errors, result.returncode), ("the end\n" * 3, "", 0)
                )

    def test_one_rank_a_host(self):
        self.assert_pass([*SRUN, "-n2"], [*PROGRAMS, "p2p/huge"])

    def test_block_placement(self):
        self.assert_pass([*SRUN, "-n6", "--distribution=block"], COLLECTIVES)

    def test_cyclic_placement(self):
        self.assert_pass([*SRUN, "-n5", "--distribution=cyclic"], [*PROGRAMS, "rma/fairness"])

    def test_locks_and_atomics_by_the_network_meet_those_of_the_targets_host(self):
        for offload in "puts", "atomics":
            placed = ["env", f"WEFT_RMA_OFFLOAD={offload}", *SRUN, "-n3", "--distribution=cyclic"]
            self.assert_pass(placed, ["rma/offload", "rma/fairness"])

    def test_uneven_placement(self):
        with tempfile.TemporaryDirectory() as folder:
            hosts = Path(folder, "hosts")
            hosts.write_text("beta\nalpha\nalpha\nalpha\nalpha\nbeta\nalpha\n")
            placed = [f"SLURM_HOSTFILE={hosts}", *SRUN[:-1], "-n7", "--distribution=arbitrary"]
            self.assert_pass(["salloc", "--quiet", "--nodes=2", "env", *placed])

    @unittest.skipUnless(DRIVER.exists(), "this build has no stand-in for the CUDA driver")
    def test_hosts_of_which_only_one_has_gpus_cut_reductions_alike(self):
        preload = f'LD_PRELOAD={DRIVER} ASAN_OPTIONS="$ASAN_OPTIONS:verify_asan_link_order=0"'
        script = f'[ "$SLURMD_NODENAME" = alpha ] || export {preload}; exec "$0"'
        self.assert_pass([*SRUN, "-n3", "sh", "-c", script], ["coll/reductions"])

    def test_communicators_whose_hosts_share_every_list(self):
        launcher = ["env", "WEFT_SHUFFLE=3", *SRUN, "-n5", "--distribution=cyclic"]
        self.assert_pass(launcher, ["comm/constructors", "comm/topologies"])

    def test_files(self):
        self.assert_pass([*SRUN, "-n5", "--distribution=cyclic"], ["io/views", "io/files"])

    def test_sessions_and_partitions(self):
        self.assert_pass([*SRUN, "-n3"], ["comm/sessions", "p2p/partitioned"])
        self.assert_stories([*SRUN, "-n3", "--distribution=cyclic"])

    def test_a_program_that_a_rank_has_become_does_not_hold_up_the_others_sessions(self):
        with tempfile.TemporaryDirectory() as folder:
            wait = f"touch {folder}/$SLURM_PROCID; until [ -e {folder}/1 ]; do sleep 0.1; done"
            story = [BUILD / "tests/comm/lives", "exec"]
            result = run("env", f"TEST_AFTER_EXEC={wait}", *SRUN, "-n2", *story)
        self.assertEqual((result.stdout, result.returncode), ("the end\n" * 2, 0), result.stderr)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_sessions_under_prterun(self):
        self.assert_stories([MPIRUN, "--host", "alpha:1,beta:2"])

    def test_the_algorithms_for_long_data_with_nothing_buffered(self):
        settings = ["WEFT_COLLECTIVES=long", "WEFT_SEGMENT=20000", "WEFT_EAGER_LIMIT=0"]
        for placement in "block", "cyclic":
            launcher = ["env", *settings, *SRUN, "-n5", f"--distribution={placement}"]
            self.assert_pass(launcher, COLLECTIVES)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_prterun_by_itself_and_through_mpirun(self):
        one_ucx = ["-x", "LD_LIBRARY_PATH="]  # Its daemon on beta would lead to conda-forge's.
        self.assert_pass(["prterun", *one_ucx, "--host", "alpha:1,beta:2"], ["p2p/messages"])
        launcher = [MPIRUN, "--host", "alpha:3,beta:2", "--map-by", "node"]
        self.assert_pass(launcher, ["p2p/layouts", "coll/reductions"])

    @unittest.skipUnless(cluster.CONDA_PREFIX.exists(), cluster.NO_PRTERUN)
    def test_the_newer_ucx(self):
        with cluster.newer_ucx() as folder:
            self.assert_pass(["env", f"LD_LIBRARY_PATH={folder}", *SRUN, "-n3"])
            atomics = ["env", f"LD_LIBRARY_PATH={folder}", "WEFT_RMA_OFFLOAD=atomics"]
            self.assert_pass([*atomics, *SRUN, "-n3"], ["rma/offload"])

    def test_hosts_with_no_network_in_common_get_one_message(self):
        result = run("env", "UCX_NET_DEVICES=lo", *SRUN, "-n4", BUILD / "tests/p2p/layouts")
        self.assertNotEqual(result.returncode, 0)
        messages = [line for line in result.stderr.splitlines() if line.startswith("weft: ")]
        self.assertEqual(len(messages), 1, result.stderr)
        self.assertRegex(messages[0], "MPI_Init_thread: .* rank 2 on beta.*Set UCX_NET_DEVICES")


if __name__ == "__main__":
    cluster.enter()
    os.environ["UCX_NET_DEVICES"] = "link0"
    unittest.main()
