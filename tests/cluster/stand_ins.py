"""Stand-ins for srun, scontrol, prterun and Hydra, which report their words and start nothing.

No name server is asked: hosts are either addresses that are reserved for documentation, or names
inside a pretended allocation.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from launch import mpirun

REPORTED = 99
REPORTER = f"""#!{sys.executable} -S
import json, os, sys
paths = [word.split("=")[-1] for word in sys.argv if "/fd/" in word]
files = [open(path).read().split() for path in paths]
print(json.dumps({{"words": sys.argv, "files": files, "variables": dict(os.environ)}}))
sys.exit({REPORTED})
"""
TRUE = "/bin/true"
FIRST = "198.51.100.71"
SECOND = "198.51.100.72"
Result = subprocess.CompletedProcess[str]


class StandInTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.variables = {"PATH": str(self.folder), "SLURM_JOB_ID": ""}
        self.variables.update(WEFT_PRTERUN="", WEFT_HYDRA="")
        self.install("srun", REPORTER)
        self.install("prterun", REPORTER)

    def install(self, name: str, script: str) -> None:
        (self.folder / name).write_text(script)
        (self.folder / name).chmod(0o755)

    def allocate(self, *hosts: str, tasks: str = "") -> None:
        listing = self.folder / "allocation"
        listing.write_text("".join(f"{host}\n" for host in hosts))
        self.install("scontrol", f"#!/bin/sh\nexec /bin/cat {listing}\n")
        self.variables.update(
            SLURM_JOB_ID="7",
            SLURM_JOB_NODELIST=",".join(hosts[:8]),
            SLURM_TASKS_PER_NODE=tasks,
            SLURMD_NODENAME="",
        )

    def host_file(self, content: str | bytes) -> Path:
        path = self.folder / "hosts"
        path.write_bytes(content if isinstance(content, bytes) else os.fsencode(content))
        return path

    def mpirun(self, *words: object) -> Result:
        return mpirun(*words, env=self.variables)

    def handed_over(self, *words: object) -> dict:
        result = self.mpirun(*words)
        self.assertEqual(result.returncode, REPORTED, result.stderr)
        return json.loads(result.stdout)

    def hosts_of_ranks(self, *flags: object) -> list[str]:
        report = self.handed_over(*flags, TRUE)
        if report["files"]:
            return report["files"][0]
        [nodes] = [word for word in report["words"] if word.startswith("--nodelist=")]
        return nodes.split("=")[1].split(",")

    def assert_refused(self, result: Result, status: int, *phrases: str) -> None:
        """Nothing was started, and there is one line, which has each phrase."""
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        self.assertRegex(result.stderr, r"\Ampirun: [^\n]*\n\Z")
        for phrase in phrases:
            self.assertIn(phrase, result.stderr)
