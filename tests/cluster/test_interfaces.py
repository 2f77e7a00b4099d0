"""Jobs find the link between two hosts that also have private bridges, with no setting."""

import contextlib
import unittest

import cluster
import cluster_hosts
from handed_off import run
from launch import BUILD, MPIRUN

# MPI_Init connects the hosts' heartbeats, and the case connects their ranks.
JOB = [MPIRUN, "--host", "alpha,beta", "-n", 2]
JOB += [BUILD / "tests/transport/long_reductions", "eight_megabytes"]


def configure(*commands):
    """Runs commands of `ip` on each host, whose own address is {address}."""
    for host in cluster.HOSTS:
        own = [command.format(address=cluster_hosts.address(host)) for command in commands]
        cluster_hosts.run_ip(cluster_hosts.on(host), own)


def wait_until_running(device):
    script = f"until grep -qx up /sys/class/net/{device}/operstate; do sleep 0.02; done"
    for host in cluster.HOSTS:
        cluster_hosts.run(*cluster_hosts.on(host, "timeout", 20, "sh", "-c", script))


@contextlib.contextmanager
def private_bridges(*names):
    """Each has the same address on both hosts, and a container's cable."""
    for number, name in enumerate(names):
        configure(
            f"link add {name} up type bridge",
            f"address add 172.{17 + number}.0.1/16 dev {name}",
            f"link add cable{number} master {name} up type veth peer inside{number}",
            f"link set inside{number} up",
        )
    for name in names:
        wait_until_running(name)
    try:
        yield
    finally:
        for number, name in enumerate(names):
            configure(f"link delete cable{number}", f"link delete {name}")


@contextlib.contextmanager
def link_in_bridge(*commands):
    """The hosts' addresses are on the bridge `uplink`, to which `commands` add."""
    configure(
        "link add uplink up type bridge",
        "address flush dev link0",
        "link set link0 master uplink",
        "address add {address}/24 dev uplink",
        *commands,
    )
    wait_until_running("uplink")
    try:
        yield
    finally:
        configure("link delete uplink", "address add {address}/24 dev link0")


class Interfaces(unittest.TestCase):
    def assert_connects(self):
        with cluster.newer_ucx() as newer:
            for settings in [], [f"LD_LIBRARY_PATH={newer}"]:
                with self.subTest(settings):
                    result = run("env", *settings, *JOB)
                    errors = cluster.LAUNCHER_NOISE.sub("", result.stderr)
                    self.assertEqual((result.returncode, errors), (0, ""))

    def test_private_bridges_are_passed_over_unless_the_user_chooses(self):
        with private_bridges("docker0", "cni0", "virbr0", "apps"):
            self.assert_connects()
            result = run("env", "UCX_NET_DEVICES=lo", *JOB)
            self.assertIn("UCX cannot connect to rank", result.stderr)

    def test_a_bridge_that_has_a_port_to_the_outside_is_used(self):
        # The cluster has no cards, so a tunnel that carries nothing stands for one.
        card = "link add card master uplink type vxlan id 1 dstport 4789"
        with private_bridges("apps"), link_in_bridge(card):
            self.assert_connects()
        configure("link delete card")

    def test_a_bridge_that_has_the_default_route_is_used(self):
        with private_bridges("apps"), link_in_bridge("route add default dev uplink"):
            self.assert_connects()

    def test_among_bridges_that_look_alike_dockers_is_passed_over(self):
        with private_bridges("docker0"), link_in_bridge():
            self.assert_connects()


if __name__ == "__main__":
    if not cluster.find_prterun():
        print(f"Skipped: {cluster.NO_PRTERUN}")
        raise SystemExit(cluster.SKIPPED)
    cluster.enter("--no-slurm")
    unittest.main()
