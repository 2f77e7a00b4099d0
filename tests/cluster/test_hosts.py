"""The test cluster itself, on which the other tests rely, and a batch script on it."""

import errno
import shlex
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

import cluster
from handed_off import PATIENCE, run
from launch import MPIRUN


def knock(address: str, seconds: float) -> int:
    """ECONNREFUSED if the host answers, since nothing listens there, or EAGAIN after silence."""
    with socket.socket() as probe:
        probe.settimeout(seconds)
        return probe.connect_ex((address, 9))


class Hosts(unittest.TestCase):
    def test_each_host_has_its_own_name_and_identity(self) -> None:
        ask = "hostname; cat /proc/sys/kernel/random/boot_id; readlink /proc/self/ns/net"
        alpha, beta = (run("ssh", host, ask).stdout.split() for host in cluster.HOSTS)
        self.assertEqual((alpha[0], beta[0]), cluster.HOSTS)
        self.assertEqual(len({*alpha, *beta}), 6)

    def test_a_cut_link_is_silent_and_leaves_the_other_until_it_is_mended(self) -> None:
        with cluster.cut_link("link1"):
            self.assertEqual(knock("10.50.1.2", 0.5), errno.EAGAIN)
            self.assertEqual(knock("beta", PATIENCE), errno.ECONNREFUSED)
        self.assertEqual(knock("10.50.1.2", PATIENCE), errno.ECONNREFUSED)

    def test_a_cut_between_two_of_several_hosts_leaves_the_other_pairs(self) -> None:
        script = """
            knock() { ssh $1 timeout $3 bash -c "': </dev/tcp/$2/9'" 2>&1 | grep -c -m1 refused; }
            cut-link beta host03
            knock beta host03 0.3; knock host03 beta 0.3
            knock beta host02 60; knock alpha host03 60
            mend-link beta host03
            knock beta host03 60
        """
        result = run(*cluster.command("sh", "-c", script, options=["--no-slurm", "--hosts=4"]))
        self.assertEqual(result.stdout.split(), ["0", "0", "1", "1", "1"], result.stderr)

    def test_a_cluster_gives_its_commands_status_and_leaves_no_process(self) -> None:
        # A process that was left would keep the output open.
        script = "ssh beta 'sleep 1000 &'; exit 5"
        result = run(*cluster.command("sh", "-c", script, options=["--no-slurm"]))
        self.assertEqual(result.returncode, 5, result.stderr)

    def test_without_the_right_to_make_namespaces_it_is_skipped_with_the_reason(self) -> None:
        result = run("setpriv", "--bounding-set=-sys_admin", *cluster.command("true"))
        self.assertEqual(result.returncode, cluster.SKIPPED)
        self.assertIn("namespaces are not allowed", result.stderr)

    def test_mpirun_in_a_batch_script_fills_the_allocation(self) -> None:
        with tempfile.NamedTemporaryFile() as output:
            subprocess.run(
                ["sbatch", "--quiet", "--wait", "--nodes=2", "--ntasks=2", "-o", output.name],
                input=f"#!/bin/sh\n{shlex.quote(str(MPIRUN))} hostname\n",
                text=True,
                timeout=PATIENCE,
                check=True,
            )
            self.assertCountEqual(Path(output.name).read_text().split(), cluster.HOSTS)


if __name__ == "__main__":
    cluster.enter("--second-link")
    unittest.main()
