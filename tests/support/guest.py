#!/usr/bin/env python3
"""Runs a command as root in a throwaway QEMU guest, which has RDMA verbs and NFS.

    tests/support/guest.py env WEFT_TRANSPORT=ucx build/bin/mpirun -n 2 ./program
    tests/support/guest.py build/bin/mpirun --host alpha:2,beta:2 ./program
    tests/support/guest.py --nfs build/bin/mpirun -n 3 on-nfs 4.2 "$PWD/program"

The guest sees this machine's files, folder and environment. What it writes is lost with it, and it
reaches no network. It is emulated, so timings mean nothing. Its hosts, alpha and beta, each have a
Soft-RoCE device, to which UCX is confined. The command runs on alpha, where these exist:

    ssh HOST WORDS          runs a command on a host
    cut-link, mend-link     lose and restore the packets between the two devices
    on-nfs VERSION WORDS    runs a rank in a folder on NFS 3 or 4.2. Even ranks see that folder
                            through one client, and odd ranks through another.

The status is the command's; 124 after the time limit; 125 if the guest fails; or 77, after the
reason, if this machine cannot run it. `scripts/soak guest` fetches what it needs.

A Python test calls enter() before anything else.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import cluster

TIMED_OUT = 124
BROKEN = 125
QEMU = "qemu-system-x86_64"
TOOLS = Path(__file__).resolve().with_name("guest_tools")

# Debian's kernel, NFS server and busybox. The guest finds these files behind this machine's own.
PACKAGES = cluster.CACHE / "weft" / "guest"
BUSYBOX = PACKAGES / "bin" / "busybox"
BOOT_MODULES = ("virtio_pci", "9pnet_virtio", "9p", "overlay")

# Each host has its own ucx.conf there, since mpirun would pass variables on to the other.
SETTINGS = {"TEST_GUEST": "1", "UCX_CONFIG_DIR": "/run/ucx"}


def obstacle() -> str | None:
    """Why this machine cannot run the guest, if it cannot."""
    if platform.machine() != "x86_64":
        return "the guest runs this machine's programs, and emulates only x86-64"
    if not shutil.which(QEMU) or not (PACKAGES / "complete").exists():
        return "the guest needs QEMU and Debian's kernel, which `scripts/soak guest` fetches"
    return None


def command(*words: object, options: Sequence[str] = ()) -> list[str]:
    """The command that runs `words` in a new guest. `options` are those of --help."""
    return [sys.executable, "-B", os.path.abspath(__file__), *options, "--", *map(str, words)]


def enter(*options: str) -> None:
    """Starts this script again in a guest, unless it is in one already."""
    if "TEST_GUEST" not in os.environ:
        os.execv(sys.executable, command(sys.executable, "-B", *sys.argv, options=options))


@contextlib.contextmanager
def ucx_versions() -> Iterator[dict[str, list[str]]]:
    """For each UCX here, oldest first, the words for `env` that choose it."""
    if not cluster.CONDA_PREFIX.exists():
        print("conda-forge's UCX is not installed, so only the system's is tried.", file=sys.stderr)
        yield {"the system's UCX": []}
        return
    with cluster.newer_ucx() as folder:
        yield {"the system's UCX": [], "conda-forge's UCX": [f"LD_LIBRARY_PATH={folder}"]}


def count_rdma_receives() -> int:
    devices = json.loads(subprocess.check_output(["rdma", "--json", "statistic", "show"]))
    return sum(device["rdma_recvs"] for device in devices)


@contextlib.contextmanager
def expecting_verbs() -> Iterator[None]:
    """Fails unless the RDMA devices receive messages meanwhile."""
    before = count_rdma_receives()
    yield
    if count_rdma_receives() == before:
        raise AssertionError("nothing went through the RDMA devices")


def write_initramfs(job: Path) -> None:
    """It holds just what is needed to mount this machine's files."""
    (modules,) = PACKAGES.glob("lib/modules/*")
    files = [modules / "modules.dep", BUSYBOX]
    for line in files[0].read_text().splitlines():
        if Path(line.split(":")[0]).name.split(".")[0] in BOOT_MODULES:
            files += [modules / name for name in line.replace(":", "").split()]
    root = job / "initramfs"
    for file in files:
        copy = root / file.relative_to(PACKAGES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    shutil.copy(TOOLS / "init", root)
    subprocess.run(
        [BUSYBOX, "cpio", "-o", "-H", "newc", "-F", job / "initramfs.cpio"],
        input="".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*"))).encode(),
        cwd=root,
        stderr=subprocess.DEVNULL,
        check=True,
    )


def write_command(job: Path, arguments: argparse.Namespace) -> None:
    environment = os.environ | SETTINGS | {"PATH": f"{TOOLS}:{cluster.SEARCH_PATH}"}
    if prterun := cluster.find_prterun():
        environment["WEFT_PRTERUN"] = prterun
    words = ["env", f"--chdir={Path.cwd()}", *(f"{n}={v}" for n, v in environment.items())]
    (job / "command").write_text(f"exec {shlex.join(words + arguments.command)}\n")
    (job / "tools").symlink_to(TOOLS)
    if arguments.nfs:
        (job / "nfs").touch()


def emulator(job: Path, cpus: int) -> list[str]:
    (kernel,) = PACKAGES.glob("boot/vmlinuz-*")
    words = ["setpriv", "--pdeathsig", "KILL", QEMU, "-nodefaults", "-no-reboot"]
    # Later processors have vector instructions that are very slow to emulate.
    words += ["-accel", "tcg", "-cpu", "Nehalem", "-smp", str(cpus), "-m", "6G"]
    words += ["-display", "none", "-serial", f"file:{job}/console"]
    words += ["-kernel", str(kernel), "-initrd", f"{job}/initramfs.cpio"]
    words += ["-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests"]
    for tag, folder, access in (
        ("machine", "/", "readonly=on,multidevs=remap"),
        ("packages", PACKAGES, "readonly=on"),
        ("job", job, "readonly=off"),
    ):
        words += ["-virtfs", f"local,mount_tag={tag},path={folder},security_model=none,{access}"]
    return words


def follow(file: Path, writer: int, stream: object) -> subprocess.Popen[bytes]:
    """Copies a file to a stream as it grows, until the process `writer` has ended."""
    words = ["tail", "--follow", "--lines=+1", "--sleep-interval=0.2", f"--pid={writer}", file]
    return subprocess.Popen(words, stdout=stream)


def run(job: Path, arguments: argparse.Namespace) -> int:
    write_initramfs(job)
    write_command(job, arguments)
    streams = {job / "stdout": sys.stdout, job / "stderr": sys.stderr}
    for file in (*streams, job / "console"):
        file.touch()
    guest = subprocess.Popen(emulator(job, arguments.cpus), stdin=subprocess.DEVNULL)
    followers = [follow(file, guest.pid, stream) for file, stream in streams.items()]
    failure, reason = BROKEN, "it ended before the command did"
    try:
        guest.wait(arguments.seconds)
    except subprocess.TimeoutExpired:
        failure, reason = TIMED_OUT, f"{arguments.seconds} s have passed; raise --seconds"
    finally:
        guest.kill()
        for process in (guest, *followers):
            process.wait()
    if (job / "status").exists():
        return int((job / "status").read_text())
    console = (job / "console").read_text(errors="replace")
    print(f"{console[-4000:]}The guest failed: {reason}.", file=sys.stderr)
    return failure


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nfs", action="store_true", help="starts the server and both clients")
    parser.add_argument("--check", action="store_true", help="only sees whether it could run")
    parser.add_argument("--cpus", type=int, default=1, help="the guest's processors (1)")
    parser.add_argument("--seconds", type=int, default=900, help="the time limit (900)")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if arguments.command[:1] == ["--"]:
        del arguments.command[0]
    if not arguments.command and not arguments.check:
        parser.error("name a command to run")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if reason := obstacle():
        print(f"Skipped: {reason}", file=sys.stderr)
        return cluster.SKIPPED
    if arguments.check:
        return 0
    # Otherwise the job's folder would be left behind.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory() as job:
        return run(Path(job), arguments)


if __name__ == "__main__":
    sys.exit(main())
