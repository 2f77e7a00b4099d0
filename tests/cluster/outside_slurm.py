"""What holds under both prterun and Hydra, which reach other hosts through a remote shell."""

from __future__ import annotations

import tempfile
from pathlib import Path

from handed_off import BOTH, RANK, HandedOff, shell
from launch import mpirun

PLACE = shell("echo $WEFT_RANK $(hostname)")
OWN_SHELL = '#!/bin/sh\necho "$@" >"$0.words"\nexec ssh "$@"\n'


class OutsideSlurm(HandedOff):
    def write(self, name: str, text: str) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        path = Path(folder.name, name)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def test_ranks_fill_a_pbs_allocation_or_go_where_flags_say(self) -> None:
        # prterun and Hydra both read these variables too.
        job = {"PBS_ENVIRONMENT": "PBS_BATCH", "PBS_JOBID": "7.alpha"}
        for nodes, flags, hosts in (
            ("alpha beta beta", "", "alpha beta beta"),
            ("alpha.test beta.test", "-n 5 --map-by node", "alpha beta alpha beta alpha"),
            ("alpha beta", "-H beta:3", "beta beta beta"),
            ("alpha", "-H beta,alpha", "beta alpha"),
        ):
            job["PBS_NODEFILE"] = str(self.write("nodes", nodes.replace(" ", "\n") + "\n"))
            expected = [f"{rank} {host}" for rank, host in enumerate(hosts.split())]
            with self.subTest(nodes=nodes, flags=flags):
                self.assert_lines(mpirun(*flags.split(), *PLACE, env=job), expected)

    def test_a_variable_that_would_stay_behind_goes_when_a_flag_names_it(self) -> None:
        variables = {"DISPLAY": ":7", "TMPDIR": "/var/tmp", "SSH_TTY": "here"}
        flags = ["-H", "beta", "-x", "DISPLAY", "-envlist", "TMPDIR"]
        result = mpirun(*flags, *shell("echo $DISPLAY $TMPDIR $SSH_TTY"), env=variables)
        self.assert_lines(result, [":7 /var/tmp"])

    def test_the_remote_shell_and_its_arguments_are_used(self) -> None:
        agent = self.write("agent", OWN_SHELL)
        for flags, variables in (
            (["--mca", "plm_rsh_agent", f"absent : {agent} -p 2222"], {}),
            (["-launcher-exec", agent, "--mca", "plm_rsh_args", "-p 2222"], {}),
            ([], {"HYDRA_LAUNCHER_EXEC": str(agent), "OMPI_MCA_plm_rsh_args": "-p 2222"}),
        ):
            with self.subTest(flags=flags, variables=variables):
                result = mpirun(*BOTH, *flags, *PLACE, env=variables)
                self.assert_lines(result, ["0 alpha", "1 beta"])
                words = agent.with_suffix(".words")
                self.assertRegex(words.read_text(), "-p 2222 (-x )?beta ")
                words.unlink()

    def test_mpi_operators_variables_start_a_job_on_its_workers(self) -> None:
        agent = self.write("ssh", OWN_SHELL.replace("exec ssh", "exec $TEST_CLUSTER/bin/ssh"))
        variables = {
            "HYDRA_HOST_FILE": str(self.write("hostfile", "beta.test:3\n")),
            "HYDRA_LAUNCH_EXTRA_ARGS": "-o ConnectionAttempts=10",
            "PATH": f"{agent.parent}:/usr/bin:/bin",
        }
        result = mpirun(RANK, "init", "place", "barrier", "finalize", env=variables)
        self.assert_lines(result, [f"{rank} of 3" for rank in range(3)])
        self.assertIn("-o ConnectionAttempts=10 ", agent.with_suffix(".words").read_text())

    def test_a_remote_shell_whose_path_another_shell_would_misread_is_refused(self) -> None:
        for name in "my ssh", "$ssh":
            result = mpirun(*BOTH, "-launcher-exec", self.write(name, OWN_SHELL), "true")
            self.assert_status(result, 2)
            self.assertIn(f'{name}" has a blank', result.stderr)

    def test_a_remote_shell_that_fails_fails_the_job(self) -> None:
        agent = self.write("agent", "#!/bin/sh\necho Permission denied >&2\nexit 255\n")
        result = mpirun(*BOTH, "-launcher-exec", agent, "sleep", 100)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("Permission denied", result.stderr)
