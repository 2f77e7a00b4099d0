"""Starts the programs under each library's launcher and collects what they find."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from .build import Program
from .libraries import LIBRARIES
from .results import CROWDED, START_UP, Results, Row, Sample

CROWDED_RANKS = 8
START_UPS_A_ROUND = 2
# The timing program limits each row itself. These limits catch a job that never reaches a row.
JOB_LIMIT_SECONDS = 30
GRACE_SECONDS = 5


class Job(NamedTuple):
    seconds: float
    lines: list[str]
    failure: str  # empty if the job ended well


def list_rows(program: Program) -> list[Row]:
    listing = subprocess.run([program.measure], check=True, capture_output=True, text=True)
    rows: list[Row] = []
    for line in listing.stdout.splitlines():
        group, name = line.split("\t")
        rows.append(Row(group, name, sum(row.group == group for row in rows)))
    return [*rows, Row(START_UP, "launch, initialise and finalise 2 ranks", 0)]


def stop(process: subprocess.Popen[str]) -> str:
    """Ends a launcher, giving it time to end its ranks. Returns all that it printed."""
    process.terminate()
    try:
        return process.communicate(timeout=GRACE_SECONDS)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        return ""


def run_job(program: Program, crowded: bool, command: list[str | Path], limit: float) -> Job:
    library = LIBRARIES[program.name]
    launch = library.crowded if crowded else library.paired
    tools = program.prefix / "bin"
    ranks = CROWDED_RANKS if crowded else 2
    environment = {**os.environ, **library.environment, **launch.environment}
    environment["PATH"] = f"{tools}{os.pathsep}{os.environ.get('PATH', os.defpath)}"

    start = time.perf_counter()
    with subprocess.Popen(
        [tools / "mpiexec", "-n", str(ranks), *launch.flags.split(), *command],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        try:
            output = process.communicate(timeout=limit)[0]
            failure = f"ended with status {process.returncode}" if process.returncode else ""
        except subprocess.TimeoutExpired:
            output = stop(process)
            failure = "timed out"
    return Job(time.perf_counter() - start, output.splitlines(), failure)


class Sampler:
    def __init__(self, results: Results, cores: list[int], seconds_a_row: float) -> None:
        self.results = results
        self.cores = cores
        self.seconds_a_row = seconds_a_row

    def sample(self, program: Program, rows: list[Row]) -> None:
        """Adds one round of samples for rows of one group. A row that failed is not tried again."""
        pending = [row for row in rows if (row, program.name) not in self.results.failures]
        if pending and pending[0].group == START_UP:
            self.time_start_up(program, pending[0])
            return
        while pending:
            pending = self.measure(program, pending)

    def time_start_up(self, program: Program, row: Row) -> None:
        for _ in range(START_UPS_A_ROUND):
            job = run_job(program, False, [program.start_up], JOB_LIMIT_SECONDS)
            if job.failure:
                self.record_failure(program, row, job)
                return
            self.results.samples[row, program.name].append(Sample(job.seconds))

    def measure(self, program: Program, rows: list[Row]) -> list[Row]:
        """Runs the rows in one job. Returns those that a failure kept it from reaching."""
        group = rows[0].group
        arguments = [group, self.seconds_a_row, *self.cores, *(row.place for row in rows)]
        limit = JOB_LIMIT_SECONDS + len(rows) * (1 + 2 * self.seconds_a_row)
        job = run_job(program, group == CROWDED, [program.measure, *map(str, arguments)], limit)

        pending = list(rows)
        samples: list[Sample] = []
        for line in job.lines:
            if line.startswith("sample "):
                samples.append(Sample(*map(float, line.split()[1:])))
            elif line == "correct":
                self.results.samples[pending.pop(0), program.name] += samples
                samples = []
        if pending:
            self.record_failure(program, pending.pop(0), job)
        elif job.failure:
            self.record_failure(program, rows[-1], job)
        return pending

    def record_failure(self, program: Program, row: Row, job: Job) -> None:
        stated = [line.partition(" ")[2] for line in job.lines if line.startswith("failure ")]
        reason = stated[0] if stated else job.failure or "printed no result"
        self.results.failures[row, program.name] = reason
        print(f"{LIBRARIES[program.name].title}, {row.name}: {reason}", file=sys.stderr)
        for line in job.lines:
            if line and not line.startswith(("sample ", "correct", "failure ")):
                print(f"    {line}", file=sys.stderr)
