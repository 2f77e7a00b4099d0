"""Starts the programs under each library's launcher and collects what they find."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

from . import perftest
from .build import Program
from .libraries import Launch
from .network import IN_CLUSTER, IN_LARGE_CLUSTER
from .results import CROWDED_RANKS, MANY_HOSTS, NETWORK_GROUPS, START_UP, Results, Row, Sample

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


def launch_of(program: Program, group: str) -> Launch:
    if group == MANY_HOSTS:
        return program.library.spread
    return program.library.crowded if group in CROWDED_RANKS else program.library.paired


def launcher(program: Program, group: str) -> list[str]:
    """The words that start a group's ranks."""
    mpiexec = str(program.prefix / "bin" / "mpiexec")
    ranks = CROWDED_RANKS.get(group, 2)
    return [mpiexec, "-n", str(ranks), *launch_of(program, group).flags.split()]


def environment_of(program: Program, group: str) -> dict[str, str]:
    launch = launch_of(program, group)
    environment = {**os.environ, **program.library.environment, **launch.environment}
    tools = program.prefix / "bin"
    environment["PATH"] = f"{tools}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    if group == MANY_HOSTS:
        environment["LD_PRELOAD"] = str(program.one_session)
    if program.ucx:
        folders = [str(program.ucx), os.environ.get("LD_LIBRARY_PATH")]
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    return environment


def run_job(program: Program, group: str, command: Sequence[object], limit: float) -> Job:
    cluster = IN_LARGE_CLUSTER if group == MANY_HOSTS else IN_CLUSTER
    words = [*(cluster if group in NETWORK_GROUPS else []), *map(str, command)]
    environment = environment_of(program, group)
    start = time.perf_counter()
    with subprocess.Popen(
        words,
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
        if program.perftest:
            pending = [row for row in pending if row.name in perftest.TESTS]
        if pending and pending[0].group == START_UP:
            self.time_start_up(program, pending[0])
            return
        while pending:
            pending = self.measure(program, pending)

    def time_start_up(self, program: Program, row: Row) -> None:
        command = [*launcher(program, START_UP), program.start_up]
        for _ in range(START_UPS_A_ROUND):
            job = run_job(program, START_UP, command, JOB_LIMIT_SECONDS)
            if job.failure:
                self.record_failure(program, row, job)
                return
            self.results.samples[row, program.name].append(Sample(job.seconds))

    def command(self, program: Program, rows: list[Row]) -> list[object]:
        if program.perftest:
            script = [sys.executable, "-B", perftest.__file__, program.perftest, program.name]
            return [*script, program.measure, *self.cores, *(row.name for row in rows)]
        group = rows[0].group
        arguments = [group, self.seconds_a_row, *self.cores, *(row.place for row in rows)]
        return [*launcher(program, group), program.measure, *arguments]

    def measure(self, program: Program, rows: list[Row]) -> list[Row]:
        """Runs the rows in one job. Returns those that a failure kept it from reaching."""
        limit = JOB_LIMIT_SECONDS + len(rows) * (1 + 2 * self.seconds_a_row)
        job = run_job(program, rows[0].group, self.command(program, rows), limit)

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
        print(f"{program.library.title}, {row.name}: {reason}", file=sys.stderr)
        for line in job.lines:
            if line and not line.startswith(("sample ", "correct", "failure ")):
                print(f"    {line}", file=sys.stderr)
