#!/usr/bin/env python3
"""Runs a command on alpha, the first host of a throwaway cluster whose second host is beta.

    tests/support/cluster.py srun --mpi=pmix -N2 -n4 ./program
    tests/support/cluster.py salloc -N2 build/bin/mpirun ./program
    tests/support/cluster.py prterun --host alpha:2,beta:2 ./program
    tests/support/cluster.py build/bin/mpirun --host alpha:2,beta:2 ./program
    tests/support/cluster.py --hosts 32 srun --mpi=pmix -N32 ./program

Further hosts are named host02 to host31, by their index.

The hosts are namespaces. They share this machine's files, reach nothing but each other, and end
with the command. Inside, `ssh HOST WORDS` runs a command on a host. `cut-link [LINK] [HOST HOST]`
loses the packets between two hosts, which all others still reach, and `mend-link` with the same
words restores them. The defaults are link0, alpha and beta. The status is the command's, or 77,
after the reason, if this machine cannot run the cluster.

A Python test calls enter() before anything else, and may then use the rest of this module.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import cluster_hosts
import cluster_slurm
from cluster_hosts import HOSTS as HOSTS

SKIPPED = 77
NAMESPACES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--net"]
SEARCH_PATH = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
PACKAGE_OF_TOOL = {
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "setpriv": "util-linux",
    "ip": "iproute2",
    "munged": "munge",
    "slurmctld": "slurmctld",
    "slurmd": "slurmd",
    "srun": "slurm-client",
}

# prterun prints this now and then, when its ssh has started before it could change ssh's group.
# Rarely, it complains of passing the end of stdin to a host whose job has already ended.
# srun says when it has to wait, which it does if the last job has not yet been cleared away.
LAUNCHER_NOISE = re.compile(
    r"(.*plm:ssh: Warning: setpgid.*|.*PRTE ERROR: .* is unknown in file .*iof_hnp\.c.*"
    r"|srun: job \d+ .* resources)\n"
)

# scripts/test puts conda-forge's Open MPI here, for its prterun and its UCX. Its bin and lib also
# hold another mpirun and another libmpi, so neither folder belongs on a search path.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CONDA_PREFIX = CACHE / "weft" / "peers" / "openmpi"
NO_PRTERUN = "prterun is not installed; scripts/test gets it where there is micromamba"
NO_HYDRA = "MPICH's Hydra is not installed; scripts/test gets it where there is micromamba"


def find_prterun() -> str | None:
    named = os.environ.get("WEFT_PRTERUN")
    return shutil.which(named or f"{CONDA_PREFIX}/bin/prterun") or shutil.which("prterun")


def find_hydra() -> str | None:
    named = os.environ.get("WEFT_HYDRA")
    return shutil.which(named or f"{CONDA_PREFIX.parent}/mpich/bin/mpiexec.hydra")


@contextlib.contextmanager
def newer_ucx() -> Iterator[str]:
    """A folder for LD_LIBRARY_PATH with conda-forge's UCX, and none of the libraries beside it."""
    libraries = CONDA_PREFIX / "lib"
    with tempfile.TemporaryDirectory() as folder:
        for file in [libraries / "ucx", *libraries.glob("libuc[mpst].so*")]:
            Path(folder, file.name).symlink_to(file)
        yield folder


def obstacle() -> str | None:
    """Why this machine cannot run the cluster, if it cannot."""
    for tool, package in PACKAGE_OF_TOOL.items():
        if not shutil.which(tool, path=SEARCH_PATH):
            return f"the test cluster needs {tool}, from Debian's {package}"
    if os.geteuid() != 0:
        return "the test cluster needs root, for its namespaces and for slurmd"
    trial = subprocess.run(
        [*NAMESPACES, "sh", "-c", "mount -t sysfs sysfs /sys && ip link add type veth"],
        env={"PATH": SEARCH_PATH},
        capture_output=True,
        text=True,
    )
    if trial.returncode != 0:
        return f"the test cluster's namespaces are not allowed here: {trial.stderr.strip()}"
    return None


def command(*words: object, options: Sequence[str] = ()) -> list[str]:
    """The command that runs `words` in a new cluster. `options` are those of --help."""
    return [sys.executable, "-B", os.path.abspath(__file__), *options, "--", *map(str, words)]


def enter(*options: str, hosts: int = 2) -> None:
    """Starts this script again on alpha, unless it is there already."""
    if "TEST_CLUSTER" not in os.environ:
        options = (*options, f"--hosts={hosts}")
        os.execv(sys.executable, command(sys.executable, "-B", *sys.argv, options=options))


def enter_allocation(hosts: int = 2) -> None:
    """As enter, and then inside a Slurm allocation with a task on each host."""
    enter(hosts=hosts)
    if "SLURM_JOB_ID" not in os.environ:
        allocate = ["salloc", "--quiet", "--exclusive", f"--nodes={hosts}", "--ntasks-per-node=1"]
        os.execvp("salloc", [*allocate, sys.executable, "-B", *sys.argv])


@contextlib.contextmanager
def cut_link(link: str = "link0", between: Sequence[str] = HOSTS[:2]) -> Iterator[None]:
    """Meanwhile the link loses every packet between two hosts, and neither is told."""
    subprocess.run(["cut-link", link, *between], check=True)
    try:
        yield
    finally:
        subprocess.run(["mend-link", link, *between], check=True)


def build(arguments: argparse.Namespace) -> None:
    os.environ["PATH"] = SEARCH_PATH
    prterun = find_prterun()
    for name in list(os.environ):
        if re.match(r"SLURM|SRUN_|SALLOC_|SBATCH_|PMIX_(?!MCA_)", name):
            del os.environ[name]
    cluster_hosts.start(arguments.split_cpus)
    cluster_hosts.add_link(0)
    if arguments.second_link:
        cluster_hosts.add_link(1)
        os.environ["UCX_NET_DEVICES"] = "link1"
    if prterun:
        cluster_hosts.add_tool("prterun", f'exec "{prterun}" --allow-run-as-root "$@"')
        os.environ["WEFT_PRTERUN"] = prterun
    if not arguments.no_slurm:
        cluster_slurm.start(arguments.split_cpus)
    os.environ["TEST_CLUSTER"] = str(cluster_hosts.FOLDER)


def serve(arguments: argparse.Namespace) -> int:
    """Is the namespace's first process: it reaps orphans, and its exit kills everything."""
    build(arguments)
    signal.signal(signal.SIGINT, lambda number, frame: None)
    child = subprocess.Popen(cluster_hosts.on(HOSTS[0], *arguments.command))
    while True:
        process, status = os.wait()
        if process == child.pid:
            return shell_status(os.waitstatus_to_exitcode(status))


def shell_status(code: int) -> int:
    return code if code >= 0 else 128 - code


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for flag, effect in (
        ("--no-slurm", "starts sooner, with ssh and prterun only"),
        ("--split-cpus", "gives each host its own share of the CPUs, for timings"),
        ("--second-link", "moves UCX to link1, so that the launchers outlive `cut-link link1`"),
    ):
        parser.add_argument(flag, action="store_true", help=effect)
    parser.add_argument("--hosts", type=int, default=2, metavar="N", help="has N hosts, not 2")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if arguments.command[:1] == ["--"]:
        del arguments.command[0]
    if not arguments.command:
        parser.error("name a command to run")
    if not 1 <= arguments.hosts <= cluster_hosts.MOST_HOSTS:
        parser.error(f"--hosts is {arguments.hosts}, but must be 1 to {cluster_hosts.MOST_HOSTS}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if os.getpid() == 1 and os.environ.pop("TEST_CLUSTER_FIRST", "") == "1":
        return serve(arguments)
    if reason := obstacle():
        print(f"Skipped: {reason}", file=sys.stderr)
        return SKIPPED
    # However this process dies, unshare is killed, and takes the namespace with it.
    again = ["setpriv", "--pdeathsig", "KILL", *NAMESPACES, sys.executable, "-B", *sys.argv]
    signal.signal(signal.SIGINT, lambda number, frame: None)
    added = {"TEST_CLUSTER_FIRST": "1", "TEST_CLUSTER_HOSTS": str(arguments.hosts)}
    return shell_status(subprocess.call(again, env=os.environ | added))


if __name__ == "__main__":
    sys.exit(main())
