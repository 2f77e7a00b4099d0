"""Jobs that mpirun gives to the real Hydra: MPICH's, or the one that WEFT_HYDRA names."""

import os
import signal
import sys
import unittest

import cluster
from handed_off import BOTH, PATIENCE, RANK, is_running, run, shell
from jobs import JobTest
from launch import BUILD, MPIRUN, mpirun
from outside_slurm import OutsideSlurm


class Hydra(OutsideSlurm, unittest.TestCase):
    launcher = [str(cluster.find_hydra()), "-hosts", "beta", "-n", "2"]
    tag = r"\[1,1\]<stdout>: "
    refused_readers = ("1", "0,2")

    def test_input_that_is_not_read_does_no_harm(self) -> None:
        for rank in "true", "exec <&-; sleep 0.3":
            result = run(*shell('yes | "$@"'), "sh", MPIRUN, "-H", "beta,alpha", *shell(rank))
            self.assert_lines(result, [])

    def test_a_killed_rank_is_blamed_and_not_those_that_notice(self) -> None:
        result = mpirun(*BOTH, "-n", 5, RANK, "init", "barrier", "3:raise=9", "barrier")
        self.assert_ends_with(result, 137, "rank 3 was killed by signal 9")
        self.assertEqual(result.stdout, "")

    def test_signals_that_hydra_does_not_carry_still_act(self) -> None:
        for number, status in (signal.SIGUSR2, 0), (signal.SIGHUP, 129), (signal.SIGQUIT, 131):
            with self.subTest(number):
                job = self.start_waiting_job(traps="trap 'exit 0' USR2; ")
                job.send_signal(number)
                self.assertEqual(job.wait(PATIENCE), status)
                self.wait_until(lambda: not is_running("waiting-rank"))

    def test_a_failure_ends_the_job_after_a_hosts_ranks_have_all_ended(self) -> None:
        script = "case $WEFT_RANK in 1) sleep 0.3; exit 3;; 2) sleep 100;; esac"
        result = mpirun("-H", "beta,alpha:2", *shell(script))
        message = "mpirun: rank 1 exited with status 3, which ends the job.\n"
        self.assertEqual((result.returncode, result.stdout, result.stderr), (3, "", message))

    def test_what_a_rank_leaves_running_has_a_moment_and_is_then_ended(self) -> None:
        script = "setsid sh -c 'sleep 0.3; echo late; sleep 300; : left-behind' &"
        self.assert_lines(mpirun("-H", "beta", *shell(script)), ["late"])
        self.assertFalse(is_running("left-behind"))

    def test_a_spawned_jobs_failure_sets_the_status_but_a_refused_spawn_does_not(self) -> None:
        parents = ["-H", "beta,alpha", BUILD / "tests/processes/relative"]
        result = mpirun(*parents, "spawn=1", "disconnect", "abort=5", ";", "disconnect")
        self.assert_ends_with(result, 5, "a spawned job ended with status 5")
        self.assert_status(mpirun(*parents, "run=/no/such/file", "forgive", "spawn=1", ";"), 0)

    def test_collectives_run_with_the_ranks_dealt_in_turn(self) -> None:
        program = BUILD / "tests/coll/reductions"
        self.assert_lines(mpirun("-H", "alpha:3,beta:2", "--map-by", "node", program), [])

    def test_a_remote_shell_that_hangs_is_not_left(self) -> None:
        agent = self.write("hanging-agent", "#!/bin/sh\nwhile :; do sleep 0.1; done\n")
        self.assert_status(mpirun(*BOTH, "-launcher-exec", agent, "--timeout", 1, "true"), 124)
        self.assertFalse(is_running("hanging-agent"))

    def test_tagged_errors_say_their_stream(self) -> None:
        result = mpirun("-H", "beta", "--tag-output", *shell("echo text >&2"))
        self.assertEqual(result.stderr, "[1,0]<stderr>: text\n")


class Terminal(JobTest):
    def test_typing_reaches_rank_0_and_ctrl_c_reaches_each_rank_once(self) -> None:
        script = "trap 'echo caught; exit' INT; read -r l; echo got-$l; while :; do sleep 0.1; done"
        job, user = self.start_on_terminal("-H", "beta,alpha", *shell(script))
        os.write(user, b"text\n")
        self.assertIn("got-text", self.read_until(user, "got-", times=2))
        os.write(user, b"\x03")
        self.assertEqual(self.read_until(user, "the job was ended").count("caught"), 2)
        self.assertEqual(job.wait(PATIENCE), -signal.SIGINT)


if __name__ == "__main__":
    if not (hydra := cluster.find_hydra()):
        print(f"Skipped: {cluster.NO_HYDRA}")
        sys.exit(cluster.SKIPPED)
    cluster.enter("--no-slurm")
    os.environ.update(WEFT_PRTERUN="", WEFT_HYDRA=hydra)
    unittest.main()
