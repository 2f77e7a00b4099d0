"""Which launcher gets the job, what it is told, and what happens when there is none."""

import os
import subprocess
import time
import unittest

from launch import MPIRUN
from stand_ins import REPORTER, TRUE, StandInTest

FIRST = "198.51.100.71"
SECOND = "198.51.100.72"
# A launcher that runs only rank 0 of the job, and runs it here.
RUN_RANK_0 = '#!/bin/sh\nwhile [ "$2" != --as-rank ]; do shift; done; PMIX_RANK=0 "$@"\n'


class Prterun(StandInTest):
    def test_hosts_with_ranks_are_one_word(self) -> None:
        hosts = f"ann@{FIRST}:2,127.0.0.1,{SECOND}"
        words = self.handed_over("-H", hosts, "-n", 3, TRUE)["words"]
        self.assertEqual(words[0], str(self.folder / "prterun"))
        self.assertEqual(words[words.index("--host") + 1], f"ann@{FIRST}:2,localhost:1")

    def test_variables_are_passed_by_name_and_a_logins_own_stay_behind(self) -> None:
        self.variables.update(UCX_TLS="not-for-ps", SSH_AUTH_SOCK="/agent")
        words = self.handed_over("-H", FIRST, TRUE)["words"]
        self.assertEqual(words[words.index("UCX_TLS") - 1], "-x")
        self.assertNotIn("not-for-ps", " ".join(words))
        self.assertNotIn("SSH_AUTH_SOCK", words)

    def test_counting_this_machines_sockets_leaves_the_environment_alone(self) -> None:
        self.variables["HWLOC_PLUGINS_PATH"] = "/x"
        report = self.handed_over("-H", FIRST, "--map-by", "ppr:1:socket", TRUE)
        self.assertEqual(report["variables"]["HWLOC_PLUGINS_PATH"], "/x")

    def test_silent_hosts_are_probed_and_the_users_own_timing_is_kept(self) -> None:
        self.variables["PRTE_MCA_oob_tcp_keepalive_probes"] = "99"
        variables = self.handed_over("-H", FIRST, TRUE)["variables"]
        self.assertEqual(variables["PRTE_MCA_oob_tcp_keepalive_time"], "10")
        self.assertEqual(variables["PRTE_MCA_oob_tcp_keepalive_probes"], "99")

    def test_a_setting_names_one_that_is_not_on_the_path(self) -> None:
        self.install("other", REPORTER)
        self.variables["WEFT_PRTERUN"] = str(self.folder / "other")
        self.assertEqual(self.handed_over("-H", FIRST, TRUE)["words"][0], f"{self.folder}/other")
        self.variables["WEFT_PRTERUN"] = "/no/such/prterun"
        self.assert_refused(self.mpirun("-H", FIRST, TRUE), 127, "WEFT_PRTERUN", "/no/such/prterun")

    def test_without_it_the_message_says_what_to_install(self) -> None:
        (self.folder / "prterun").unlink()
        self.assert_refused(self.mpirun("-H", FIRST, TRUE), 127, "salloc", "PRRTE", "WEFT_PRTERUN")

    def test_a_stray_number_is_not_an_address(self) -> None:
        self.assert_refused(self.mpirun("-H", f"{FIRST},4", TRUE), 2, '"4"', "NAME:SLOTS")

    def test_a_fault_that_shows_here_is_named_once(self) -> None:
        self.assert_refused(self.mpirun("-H", f"{FIRST}:4", "absent"), 127, "absent")
        result = self.mpirun("-H", f"{FIRST}:4", "-x", "WEFT_EAGER_LIMIT=lots", TRUE)
        self.assert_refused(result, 2, "WEFT_EAGER_LIMIT")

    def test_its_status_is_the_jobs(self) -> None:
        self.install("prterun", "#!/bin/sh\nexit 42\n")
        self.assertEqual(self.mpirun("-H", FIRST, TRUE).returncode, 42)
        self.install("prterun", "#!/bin/sh\nkill -KILL $$\n")
        self.assert_refused(self.mpirun("-H", FIRST, TRUE), 137, "prterun was killed")

    def test_its_status_0_is_not_taken_on_trust(self) -> None:
        self.install("prterun", RUN_RANK_0)
        self.assertEqual(self.mpirun("-H", FIRST, TRUE).returncode, 0)
        result = self.mpirun("-H", f"{FIRST},{SECOND}", TRUE)
        self.assert_refused(result, 1, "1 of 2 ranks were not seen to end", f"rank 1 on {SECOND}")

    def test_a_report_that_is_damaged_on_the_way_is_not_believed(self) -> None:
        # This makes the status in each report 0, where the rank's was 3.
        damage = ' 2>&1 | /bin/sed "s/ 768 / 0 /" >&2\n'
        self.install("prterun", RUN_RANK_0.rstrip() + damage)
        result = self.mpirun("-H", FIRST, "/bin/sh", "-c", "exit 3")
        self.assertEqual(result.returncode, 1, result.stderr)

    def test_a_report_is_found_after_the_start_of_another(self) -> None:
        self.install(
            "prterun", RUN_RANK_0.rstrip() + ' 2>&1 | /bin/sed "s/^/\x1eweft-report 1/" >&2\n'
        )
        self.assertEqual(self.mpirun("-H", FIRST, TRUE).returncode, 0)

    def test_after_a_failure_it_is_ended_but_not_while_a_slow_reader_holds_it_up(self) -> None:
        self.install("prterun", f"{RUN_RANK_0}/usr/bin/head -c 1M /dev/zero; exec /bin/sleep 100\n")
        words = [MPIRUN, "-H", FIRST, "/bin/sh", "-c", "exit 3"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(words, env={**os.environ, **self.variables}, **pipes) as job:
            time.sleep(6)
            output = job.communicate(timeout=60)[0]
        self.assertEqual((job.returncode, len(output)), (3, 1 << 20))

    def test_one_that_will_not_end_is_killed(self) -> None:
        self.install("prterun", "#!/bin/sh\ntrap '' TERM\nexec /bin/sleep 100\n")
        self.assert_refused(self.mpirun("-H", FIRST, "--timeout", 1, TRUE), 124, "timed out")


class Srun(StandInTest):
    def setUp(self) -> None:
        super().setUp()
        self.allocate("a", "b", tasks="2(x2)")

    def test_an_allocation_is_given_to_srun_with_pmix(self) -> None:
        words = self.handed_over("-n", 3, TRUE)["words"]
        self.assertEqual(words[0], str(self.folder / "srun"))
        self.assertLessEqual({"--mpi=pmix", "--ntasks=3", "--nodelist=a,a,b"}, set(words))
        self.assertNotIn("--nodes", " ".join(words))

    def test_localhost_is_this_machines_name_in_the_allocation(self) -> None:
        self.variables["SLURMD_NODENAME"] = "b"
        self.assertEqual(self.hosts_of_ranks("-H", "localhost,a"), ["b", "a"])

    def test_without_it_the_message_says_what_to_install(self) -> None:
        (self.folder / "srun").unlink()
        self.assert_refused(self.mpirun(TRUE), 127, "srun", "slurm-client")

    def test_an_allocation_that_cannot_be_listed_is_reported(self) -> None:
        self.install("scontrol", "#!/bin/sh\nexit 1\n")
        self.assert_refused(self.mpirun(TRUE), 1, "SLURM_JOB_NODELIST")


if __name__ == "__main__":
    unittest.main()
