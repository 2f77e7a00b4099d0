"""Gets the libraries, and bare UCX, ready to run between the hosts of the tests' cluster."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from pathlib import Path

from .build import CHECKOUT, Program, compile_one_session
from .libraries import BARE, BASELINE, HOSTS, NETWORKED, WEFT
from .results import SetupError

CLUSTER = CHECKOUT / "tests" / "support" / "cluster.py"
# Put before a command, it runs that in a new cluster, whose hosts have a core each.
IN_CLUSTER = [sys.executable, "-B", str(CLUSTER), "--no-slurm", "--split-cpus", "--"]
# The same for a cluster whose hosts all share both cores.
IN_LARGE_CLUSTER = [sys.executable, "-B", str(CLUSTER), "--no-slurm", f"--hosts={len(HOSTS)}", "--"]


def obstacle(perftest: str) -> str | None:
    """Why the network cannot be measured here, if it cannot."""
    if not shutil.which(perftest):
        return f"{perftest} is not installed; Debian has it in ucx-utils"
    trial = subprocess.run([*IN_CLUSTER, "prterun", "--version"], capture_output=True, text=True)
    return trial.stderr.strip().removeprefix("Skipped: ") if trial.returncode else None


def link_ucx(perftest: Path, folder: Path) -> None:
    """Fills a folder with ucx_perftest's UCX alone: its own folder may hold an MPI library too."""
    listing = subprocess.run(["ldd", perftest], capture_output=True, text=True).stdout
    found = re.findall(r"(libuc[mpst]\.so\S*) => (/.*) \(", listing)
    if not found:
        raise SetupError(f"{perftest} loads no UCX library")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, path in found:
        (folder / name).symlink_to(path)


def ucx_version(tools: Path) -> str:
    information = subprocess.run([tools / "ucx_info", "-v"], capture_output=True, text=True)
    version = re.search(r"\d+\.\d+\.\d+", information.stdout)
    return version[0] if version else "unknown"


def prepare(programs: list[Program], perftest: Path, work: Path) -> list[Program]:
    """A program for each way that these libraries have of crossing the link, and for bare UCX."""
    link_ucx(perftest, work / "ucx")
    shim = compile_one_session(work)
    built = {program.name: program._replace(one_session=shim) for program in programs}
    ready = []
    for name, library in NETWORKED.items():
        if program := built.get(library.variant_of or name):
            ucx = work / "ucx" if name in (WEFT, BASELINE) else None
            ready.append(program._replace(name=name, library=library, ucx=ucx))
    if WEFT in built:
        for name, library in BARE.items():
            ready.append(built[WEFT]._replace(name=name, library=library, perftest=perftest))
    return ready


def describe_versions(programs: list[Program], perftest: Path) -> str:
    versions = [f"{ucx_version(perftest.parent)} for Weft and ucx_perftest"]
    for program in programs:
        if program.library.variant_of and program.name.endswith("ucx"):
            versions.append(f"{ucx_version(program.prefix / 'bin')} for {program.library.title}")
    return f"The version of UCX was {', '.join(versions)}."
