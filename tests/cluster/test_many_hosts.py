"""Jobs on 32 hosts: their start, the suites, and links that are cut between two of them."""

import collections
import os
import random
import re
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cluster
from handed_off import run
from launch import BUILD, MPIRUN

IS_LONG = bool(os.environ.get("TEST_LONG"))
PAIR = BUILD / "tests/cluster/pair"
SRUN = ["srun", "--mpi=pmix", "--overcommit"]
IMPATIENT = ["UCX_TCP_KEEPIDLE=1s", "UCX_TCP_KEEPINTVL=1s", "UCX_TCP_KEEPCNT=2"]

SUITES = [
    *(f"coll/{name}" for name in ("barriers", "reductions", "movement", "odd_types", "operations")),
    *(f"rma/{name}" for name in ("random_epochs", "order", "passive", "window_objects")),
    *(f"io/{name}" for name in ("views", "files")),
]
SHORT_CASES = [
    ["coll/reductions", "several_are_under_way_at_once"],
    ["rma/window_objects", "a_target_is_a_rank_of_the_window_and_not_of_the_job"],
    ["io/files", "ordered_calls_follow_the_shared_ones"],
]

# Every host has a rank, and some have two or four.
PLACES = [*cluster.HOSTS, *cluster.HOSTS[3::7], *cluster.HOSTS[10:11] * 2, "alpha"]

long_only = unittest.skipUnless(IS_LONG, "it is for the long form, which scripts/soak runs")


class ManyHosts(unittest.TestCase):
    def assert_works(self, result):
        errors = cluster.LAUNCHER_NOISE.sub("", result.stderr)
        self.assertEqual((result.returncode, errors), (0, ""), errors)


class Suites(ManyHosts):
    def run_scattered(self, program, *cases):
        """The ranks of a host are not consecutive."""
        with tempfile.NamedTemporaryFile("w") as hosts:
            print(*random.Random(program).sample(PLACES, len(PLACES)), sep="\n", file=hosts)
            hosts.flush()
            placed = [f"SLURM_HOSTFILE={hosts.name}", *SRUN, "--distribution=arbitrary"]
            allocate = ["salloc", "--quiet", f"--nodes={len(cluster.HOSTS)}", "env"]
            words = [f"-n{len(PLACES)}", BUILD / "tests" / program, *cases]
            return run(*allocate, *placed, *words, patience=3600 if IS_LONG else 300)

    def test_uneven_placement(self):
        for words in [[suite] for suite in SUITES] if IS_LONG else SHORT_CASES:
            with self.subTest(words[0]):
                self.assert_works(self.run_scattered(*words))

    @long_only
    @unittest.skipUnless(cluster.find_prterun(), cluster.NO_PRTERUN)
    def test_uneven_blocks_through_mpirun(self):
        hosts = ",".join(f"{host}:{ranks}" for host, ranks in collections.Counter(PLACES).items())
        for program, case in SHORT_CASES:
            with self.subTest(program):
                self.assert_works(run(MPIRUN, "--host", hosts, BUILD / "tests" / program, case))


class Start(ManyHosts):
    def test_hosts_wait_for_a_late_rank_for_longer_than_for_a_connection(self):
        late = f'[ "$SLURM_PROCID" != 3 ] || sleep {70 if IS_LONG else 1}; exec "$@"'
        words = ["sh", "-c", late, "sh", PAIR, "nothing", 0, 0]
        result = run(*SRUN, "-N2", "-n4", *words, patience=300)
        self.assertEqual(result.returncode, 0, result.stderr)

    @unittest.skipUnless(cluster.find_hydra(), cluster.NO_HYDRA)
    def test_a_rank_asks_the_launcher_only_about_its_parent_and_its_peers(self):
        hydra = [cluster.find_hydra(), "-verbose", "-launcher", "ssh", "-ppn", 1]
        hosts = ["-hosts", ",".join(cluster.HOSTS[:16])]
        result = run(*hydra, *hosts, PAIR, "nothing", 0, 0)
        self.assertEqual(result.returncode, 0, result.stderr)
        asked = re.findall(r"cmd=get kvsname=\S+ key=weft\.(\w+)\.(\d+)\.0\b", result.stdout)
        counts = collections.Counter(kind for kind, _ in asked)
        self.assertEqual((counts["rank"], counts["heartbeat"]), (15, 16))
        # Making a communicator takes four steps, in each of which a rank writes and is answered.
        self.assertLessEqual(counts["ucx"], 16 * 2 * 4)


class Pairs(ManyHosts):
    """Ranks 1 and 4 of six hosts are neither neighbours in the ring nor parent and child."""

    def tell(self, story, hosts):
        """Gives the result, and the seconds from the cut to the job's end."""
        with tempfile.TemporaryDirectory() as folder:
            mark = Path(folder, "cut")
            variables = [f"TEST_CUT=touch {mark}; cut-link", *([] if IS_LONG else IMPATIENT)]
            variables.append(f"TEST_SECONDS={30 if IS_LONG else 4}")
            place = [f"--nodelist={','.join(hosts)}", f"-N{len(hosts)}"]
            # For "ended", rank 8 is the first of a host whose other rank stays.
            ranks = ["-n12", PAIR, story, 3, 8] if story == "ended" else ["-n6", PAIR, story, 1, 4]
            try:
                result = run("env", *variables, *SRUN, *place, *ranks)
                return result, time.time() - mark.stat().st_mtime if mark.exists() else None
            finally:
                run("mend-link", hosts[1], hosts[4])

    def test_only_a_cut_link_ends_the_job(self):
        stories = ["sending", "waiting", "stopped", "ended", *(["strangers"] if IS_LONG else [])]
        groups = [cluster.HOSTS[6 * index :][:6] for index in range(len(stories))]
        with ThreadPoolExecutor(len(stories)) as pool:
            outcomes = list(pool.map(self.tell, stories, groups))
        for story, hosts, (result, seconds) in zip(stories, groups, outcomes, strict=True):
            with self.subTest(story):
                if story in ("stopped", "ended"):
                    self.assert_works(result)
                    continue
                self.assertNotEqual(result.returncode, 0)
                lost = "on {} has died or cannot be reached from {}"
                either = f"{lost.format(hosts[1], hosts[4])}|{lost.format(hosts[4], hosts[1])}"
                self.assertRegex(result.stderr, either)
                if IS_LONG:
                    self.assertLess(seconds, 25, "the manual promises that")


if __name__ == "__main__":
    cluster.enter(hosts=32)
    unittest.main()
