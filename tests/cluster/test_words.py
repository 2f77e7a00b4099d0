"""Which launcher gets the job, what it is told, and what happens when there is none."""

import os
import subprocess
import sys
import time
import unittest

from launch import MPIRUN
from stand_ins import FIRST, REPORTER, SECOND, TRUE, StandInTest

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
        result = self.mpirun("-H", FIRST, TRUE)
        self.assert_refused(result, 127, "salloc", "PRRTE", "WEFT_PRTERUN", "mpich", "WEFT_HYDRA")

    def test_gpus_that_are_named_by_uuid_stay_behind(self) -> None:
        for value, is_passed in ("0,1", True), ("GPU-5ebe9f43", False):
            self.variables["CUDA_VISIBLE_DEVICES"] = value
            words = self.handed_over("-H", FIRST, TRUE)["words"]
            self.assertEqual("CUDA_VISIBLE_DEVICES" in words, is_passed)

    def test_a_variable_for_the_ranks_is_not_in_its_environment(self) -> None:
        report = self.handed_over("-H", FIRST, "-x", "FOR_RANKS=1", TRUE)
        self.assertFalse({"FOR_RANKS", "LD_AUDIT"} & set(report["variables"]))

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

    def test_bars_and_lines_stay_apart_wherever_the_output_is_cut(self) -> None:
        tags = [f"[prterun-a-1@1,{rank}]<stdout>: " for rank in range(2)]
        text = f"{tags[1]}\r[#] 1{tags[0]}li{tags[1]}\r[p] 2{tags[0]}ne\n{tags[1]}\r3\n"
        script = f"import os, time\nfor byte in {text.encode()!r}:\n"
        script += "    os.write(1, bytes([byte])); time.sleep(0.001)\n"
        self.install("prterun", f"#!{sys.executable} -S\n{script}")
        result = self.mpirun("-H", FIRST, TRUE)
        self.assertEqual(result.stdout.splitlines(), ["", "[#] 1", "[p] 2", "line", "", "3"])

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


class Hydra(StandInTest):
    def setUp(self) -> None:
        super().setUp()
        self.install("mpiexec.hydra", REPORTER)

    def chosen(self, *flags: object) -> str:
        return os.path.basename(self.handed_over("-H", FIRST, *flags, TRUE)["words"][0])

    def test_it_is_used_if_prterun_is_missing_or_a_setting_names_it(self) -> None:
        self.assertEqual(self.chosen(), "prterun")
        self.variables["WEFT_HYDRA"] = "mpiexec.hydra"
        self.assertEqual(self.chosen(), "mpiexec.hydra")
        self.variables["WEFT_PRTERUN"] = "prterun"
        self.assertEqual(self.chosen(), "prterun")
        (self.folder / "prterun").unlink()
        self.variables.update(WEFT_PRTERUN="", WEFT_HYDRA="")
        self.assertEqual(self.chosen(), "mpiexec.hydra")
        self.variables["WEFT_HYDRA"] = "/no/hydra"
        self.assert_refused(self.mpirun("-H", FIRST, TRUE), 127, "WEFT_HYDRA", "/no/hydra")

    def test_a_schedulers_own_way_to_start_processes_needs_it(self) -> None:
        self.assertEqual(self.chosen("-launcher", "LSF"), "mpiexec.hydra")
        (self.folder / "mpiexec.hydra").unlink()
        self.assert_refused(self.mpirun("-H", FIRST, "-launcher", "lsf", TRUE), 127, "WEFT_HYDRA")

    def test_a_way_that_cannot_reach_the_hosts_is_refused(self) -> None:
        for flags, status, phrase in (
            ("-launcher fork", 2, "only on this machine"),
            ("-launcher slurm", 2, "salloc"),
            ("-launcher telnet", 2, '"telnet"'),
            ("-launcher-exec absent", 127, '"absent"'),
        ):
            self.assert_refused(self.mpirun("-H", FIRST, *flags.split(), TRUE), status, phrase)

    def test_its_host_file_gives_ranks_in_turn_a_line_for_each_host(self) -> None:
        (self.folder / "prterun").unlink()
        hosts = self.hosts_of_ranks("-H", f"{FIRST}:3,{SECOND}:2", "--map-by", "node")
        self.assertEqual(hosts, [f"{FIRST}:1", f"{SECOND}:1"])


class Srun(StandInTest):
    def setUp(self) -> None:
        super().setUp()
        self.allocate("a", "b", tasks="2(x2)")

    def test_an_allocation_is_given_to_srun_with_pmix(self) -> None:
        words = self.handed_over("-n", 3, TRUE)["words"]
        self.assertEqual(words[0], str(self.folder / "srun"))
        self.assertLessEqual({"--mpi=pmix", "--ntasks=3", "--nodelist=a,a,b"}, set(words))
        self.assertNotIn("--nodes", " ".join(words))

    def test_pmi2_is_asked_for_only_where_pmix_is_missing(self) -> None:
        # Before 22.05 the list was on stderr.
        for listing, plugin in ("none pmi2 >&2", "pmi2"), ("pmi2 pmix pmix_v4", "pmix"):
            self.install("reporter", REPORTER)
            lister = f"printf 'srun: %s\\n' {listing}"
            script = f'#!/bin/sh\n[ "$1" = --mpi=list ] || exec reporter "$@"\n{lister}\n'
            self.install("srun", script)
            self.assertIn(f"--mpi={plugin}", self.handed_over(TRUE)["words"])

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
