"""Spawning under the real launchers, and ports between hosts."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import cluster
from handed_off import BOTH, PATIENCE, run
from launch import BUILD, MPIRUN, mpirun

RELATIVE = BUILD / "tests/processes/relative"
ON_BETA = ["srun", "--quiet", "--time=2", "-N1", "-n1", "-wbeta", "--mpi=pmix"]


class Spawning(unittest.TestCase):
    def assert_lines(self, result, expected):
        self.assertEqual(
            (result.returncode, cluster.LAUNCHER_NOISE.sub("", result.stderr)), (0, "")
        )
        self.assertCountEqual(result.stdout.splitlines(), expected)

    def test_slurm_says_that_it_cannot(self):
        result = run("srun", "--quiet", "--mpi=pmix", "-N2", RELATIVE, "spawn=1", ";")
        self.assertEqual(result.stdout.count("error 53: "), 2, result.stdout + result.stderr)
        self.assertIn("cannot spawn, as Slurm", result.stdout)

    def test_other_hosts_reach_a_port_only_when_it_is_meant_for_them(self):
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            port = Path(folder, "port")
            for reach, expected in (
                ("auto", "WEFT_PORTS=network"),
                ("network", "beta hears alpha"),
            ):
                port.unlink(missing_ok=True)
                words = [MPIRUN, "-n", "2", RELATIVE, f"accept={port}", "talk", "disconnect"]
                variables = {**os.environ, "WEFT_PORTS": reach}
                with subprocess.Popen(words, env=variables, stdout=subprocess.DEVNULL) as server:
                    client = run(*ON_BETA, RELATIVE, f"connect={port}", "talk", "disconnect")
                    if reach == "auto":
                        server.terminate()
                    server.wait(PATIENCE)
                self.assertIn(expected, client.stdout, client.stderr)
            self.assertEqual(server.returncode, 0)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_prterun_spawns_on_another_host_and_serves_names(self):
        script = ["on=beta", "spawn=1", "talk", "disconnect", ";", "talk", "disconnect"]
        expected = ["alpha hears beta", "beta hears alpha"]
        self.assert_lines(
            run(cluster.find_prterun(), "--allow-run-as-root", *BOTH, "-n", 1, RELATIVE, *script),
            expected,
        )

        script = ["publish=it", "spawn=1", "lookup=it", "disconnect", ";", "disconnect"]
        self.assert_lines(
            run(cluster.find_prterun(), "--allow-run-as-root", *BOTH, "-n", 1, RELATIVE, *script),
            ["found the port"],
        )

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_prterun_says_that_a_program_is_missing(self):
        result = mpirun(*BOTH, "-n", 1, RELATIVE, "run=no-such-program", "spawn=1", ";")
        self.assertRegex(result.stdout, 'error 53: .*cannot spawn "no-such-program"', result.stderr)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_a_childs_failure_is_the_jobs_even_if_mpiruns_path_has_a_space(self):
        with tempfile.TemporaryDirectory(prefix="a b", dir=BUILD) as folder:
            words = [shutil.copy(MPIRUN, folder), *BOTH, RELATIVE, "spawn=1", "disconnect"]
            self.assert_lines(run(*words, "say=born", ";", "disconnect"), ["born"])
            self.assertEqual(run(*words, "die", ";", "disconnect").returncode, 137)
            self.assertEqual(run(*words, "leave", ";", "disconnect").returncode, 1)

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_a_childs_unfinished_line_stays_on_stdout(self):
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            child = Path(folder, "child")
            child.write_text(f'#!/bin/sh\n"{RELATIVE}" "$@"; printf unfinished; sleep 0.3\n')
            child.chmod(0o755)
            steps = [f"run={child}", "on=beta", "spawn=1", "disconnect", ";", "disconnect"]
            self.assert_lines(mpirun(*BOTH, RELATIVE, *steps), ["unfinished"])

    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_a_job_on_both_hosts_has_families(self):
        cases = [
            "messages_reach_children",
            "cousins_meet_through_their_parents",
            "children_follow_one_another",
            "names_come_and_go",
        ]
        # Each has a job of its own: when one case's children end, PRRTE can drop a request of
        # the next case (docs/reference/processes.md).
        for case in cases:
            with self.subTest(case):
                self.assert_lines(mpirun(*BOTH, BUILD / "tests/processes/families", case), [])


if __name__ == "__main__":
    cluster.enter()
    unittest.main()
