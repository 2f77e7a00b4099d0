"""The test cluster's hosts and links. Only for use inside the namespaces that cluster.py makes."""

from __future__ import annotations

import os
import shlex
import subprocess
import uuid
from pathlib import Path

MOST_HOSTS = 32
# Slurm sorts hosts by name, so the names are in alphabetical order.
NAMES = ("alpha", "beta", *(f"host{index:02}" for index in range(2, MOST_HOSTS)))
HOSTS = NAMES[: int(os.environ.get("TEST_CLUSTER_HOSTS", "2"))]
FOLDER = Path("/run/cluster")

# UCX finds devices in /sys, which shows the network of whoever mounted it, and takes two processes
# with one boot id for neighbours.
BOOT = """
echo $0 >/proc/sys/kernel/hostname
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /dev/shm
mount --bind $1/boot_id /proc/sys/kernel/random/boot_id
ip link set lo up
echo up
exec sleep infinity
"""

# Like ssh, it gives the words to a shell, in a fresh environment and the home folder. Only the
# sanitizers' options, the number of hosts and what the whole cluster preloads are kept.
SSH = """
while [ "${{1#-}}" != "$1" ]; do
    case $1 in -[loFip]) shift ;; esac
    shift
done
host=$(getent hosts "${{1#*@}}" | awk '{{print $2}}')
if [ ! -d "{folder}/${{host:-unknown}}" ]; then
    echo "ssh: the test cluster has no host $1" >&2
    exit 255
fi
shift
cd {folder}
exec env -i HOME={folder} PATH={path} {options} {folder}/bin/on-$host sh -c "$*"
"""

# Frames for a card that does not exist vanish, as they do behind a dead switch. So a link is cut by
# giving each of two hosts a wrong card for the other.
SET_CARDS = """
link=link0
case $1 in link*) link=$1 && shift ;; esac
[ $# -gt 0 ] || set -- alpha beta
point() {{
    read -r address card <{folder}/$2/$link
    on-$1 ip neighbour replace $address dev $link lladdr {card} nud permanent
}}
point $1 $2
point $2 $1
"""

keepers: dict[str, subprocess.Popen[bytes]] = {}


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], stdin=subprocess.DEVNULL, check=True)


def on(host: str, *words: object) -> list[str]:
    """The command that runs `words` on a host, in the caller's folder and environment."""
    return [str(word) for word in (FOLDER / "bin" / f"on-{host}", *words)]


def add_tool(name: str, script: str) -> None:
    tool = FOLDER / "bin" / name
    tool.write_text(f"#!/bin/sh\nset -e\n{script}\n")
    tool.chmod(0o755)


def address(host: str, link: int = 0) -> str:
    return f"10.50.{link}.{HOSTS.index(host) + 1}"


def card(host: str, link: int) -> str:
    return f"02:00:00:50:{link:02x}:{HOSTS.index(host) + 1:02x}"


def cpus_of(host: str, split: bool) -> list[int]:
    cpus = sorted(os.sched_getaffinity(0))
    share = len(cpus) // len(HOSTS)
    if not split or share == 0:
        return cpus
    return cpus[HOSTS.index(host) * share :][:share]


def boot(host: str, cpus: list[int]) -> None:
    home = FOLDER / host
    (home / "tmp").mkdir(parents=True)
    (home / "boot_id").write_text(f"{uuid.uuid4()}\n")
    namespaces = ["--net", "--uts", "--ipc", "--mount"]
    keeper = subprocess.Popen(
        ["unshare", *namespaces, "sh", "-ec", BOOT, host, str(home)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    if not keeper.stdout or not keeper.stdout.readline():
        raise RuntimeError(f"the host {host} did not start")
    keepers[host] = keeper
    # nsenter's own --wd would keep the folder of the caller's mounts, which getcwd cannot name.
    add_tool(
        f"on-{host}",
        f"exec taskset -c {','.join(map(str, cpus))} nsenter -t {keeper.pid} {' '.join(namespaces)}"
        f' env --chdir="$PWD" TMPDIR={home}/tmp "$@"',
    )


def replace_file(path: str, text: str) -> None:
    stand_in = FOLDER / Path(path).name
    stand_in.write_text(text)
    run("mount", "--bind", stand_in, path)


def start(split_cpus: bool) -> None:
    """Starts the hosts, and puts the cluster's own commands first on PATH."""
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", FOLDER.parent)
    (FOLDER / "bin").mkdir(parents=True)
    os.environ["PATH"] = f"{FOLDER}/bin:{os.environ['PATH']}"
    names = "".join(f"{address(host)} {host} {host}.test\n" for host in HOSTS)
    replace_file("/etc/hosts", f"127.0.0.1 localhost\n{names}")
    for host in HOSTS:
        boot(host, cpus_of(host, split_cpus))
    kept = ("SAN_OPTIONS", "TEST_CLUSTER_HOSTS", "LD_PRELOAD")
    options = shlex.join(f"{n}={v}" for n, v in os.environ.items() if n.endswith(kept))
    path = shlex.quote(os.environ["PATH"])
    add_tool("ssh", SSH.format(folder=FOLDER, path=path, options=options))
    add_tool("cut-link", SET_CARDS.format(folder=FOLDER, card="02:00:00:00:00:01"))
    add_tool("mend-link", SET_CARDS.format(folder=FOLDER, card="$card"))


def run_ip(prefix: list[str], commands: list[str]) -> None:
    subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def lay_cables(number: int) -> None:
    """Two hosts are joined directly, which is faster, and more hosts through a switch."""
    ends = [
        f"name link{number} address {card(host, number)} netns {keepers[host].pid}"
        for host in HOSTS
    ]
    if len(ends) == 2:
        run_ip([], [f"link add {ends[0]} type veth peer {ends[1]}"])
        return
    switch = f"switch{number}"
    cables = [
        f"link add name port{number}-{index} master {switch} up type veth peer {end}"
        for index, end in enumerate(ends)
    ]
    run_ip([], [f"link add name {switch} up type bridge", *cables])


def add_link(number: int) -> None:
    link = f"link{number}"
    lay_cables(number)
    for host in HOSTS:
        (FOLDER / host / link).write_text(f"{address(host, number)} {card(host, number)}\n")
        # All namespaces share one ARP table, whose default limit of 1,024 spares permanent entries.
        others = [
            f"neighbour add {address(other, number)} dev {link} lladdr {card(other, number)}"
            for other in HOSTS
            if other != host
        ]
        own = [f"address add {address(host, number)}/24 dev {link}", f"link set {link} up"]
        run_ip(on(host), [*own, *others])
    # UCX passes over a device until the kernel calls it running, which can take a second.
    running = f"until grep -qx up /sys/class/net/{link}/operstate; do sleep 0.02; done"
    for host in HOSTS:
        run(*on(host, "sh", "-c", running))
