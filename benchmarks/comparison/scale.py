"""What jobs of 1,000 to 100,000 ranks cost, from the real code in two simulators of the tests."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from . import build
from .report import print_table
from .results import SetupError

SIZES = (1_000, 10_000, 100_000)
RANKS_A_HOST = 125
MOST_GROWTH_KIB = 1024
# A collective, and the bytes of its vector or of one rank's block.
COLLECTIVES = (
    ("barrier", "0"),
    ("bcast", "8"),
    ("bcast", "1M"),
    ("allreduce", "8"),
    ("allreduce", "1M"),
    ("gather", "8"),
    ("allgather", "8"),
)
FIRST_HOST_ROWS = (
    "A rank's own memory, KiB",
    "What a host shares, KiB",
    "A rank's connections",
    "Messages that a rank sends to other hosts",
)
FIGURES = {
    "Connections of a rank": r"connections .* at most (\d+) for a rank",
    "Hosts that a host talks to": r"pairs of hosts .* at most (\d+) for a host",
    "Messages between hosts": r"between hosts +(\d+) messages",
    "Time, µs": r"simulated time +([\d.]+) us",
}


def output_of(*words: object) -> str:
    environment = {**os.environ, "UCX_NET_DEVICES": "lo"}
    done = subprocess.run(
        list(map(str, words)), env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SetupError(f"{words[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def print_memory(folder: Path) -> None:
    launcher = [folder / "bin/mpirun", "--timeout", 600, "-n", RANKS_A_HOST]
    program = folder / "tests/scale/first_host"
    columns = [
        [int(word) for word in output_of(*launcher, program, size).split()] for size in SIZES
    ]
    print_table(
        [f"The first host, of {RANKS_A_HOST} ranks", *(f"{size:,} ranks" for size in SIZES)],
        [
            [name, *(f"{n:,}" for n in row)]
            for name, *row in zip(FIRST_HOST_ROWS, *columns, strict=True)
        ],
    )
    growth = columns[-1][0] - columns[0][0]
    print(f"A rank's own memory grows by {growth:,} KiB. The goal is under {MOST_GROWTH_KIB:,}.\n")


def figure_in(report: str, pattern: str) -> str:
    found = re.search(pattern, report)
    if not found:
        raise SetupError(f"the simulator's report has no '{pattern}':\n{report}")
    return f"{float(found[1]):,.0f}"


def print_collectives(folder: Path) -> None:
    simulator = [folder / "tests/coll/simulate", "--per-host", RANKS_A_HOST]
    rows = []
    for name, length in COLLECTIVES:
        reports = [output_of(*simulator, name, size, length) for size in SIZES]
        title = name if length == "0" else f"{name}, {length} B".replace("M B", " MiB")
        cells = [
            " / ".join(figure_in(each, pattern) for each in reports) for pattern in FIGURES.values()
        ]
        rows.append([title, *cells])
    print_table([" / ".join(f"{size:,}" for size in SIZES) + " ranks", *FIGURES], rows)


def print_report(work: Path) -> None:
    folder = build.build_weft(work / "weft", "mpirun", "first_host", "simulate")
    print("## Scale, simulated\n")
    print_memory(folder)
    print_collectives(folder)
