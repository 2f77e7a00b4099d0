"""Starts jobs with the mpirun that is being tested."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

BUILD = Path(os.environ["TEST_BUILD"]).resolve()
MPIRUN = BUILD / "bin" / "mpirun"
UCX = {"WEFT_TRANSPORT": "ucx", "UCX_NET_DEVICES": "lo"}
TRANSPORTS = {"shared memory": {}, "UCX": UCX}
HAS_THREAD_SANITIZER = MPIRUN.exists() and b"__tsan_init" in MPIRUN.read_bytes()
LEAKY = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"}


def mpirun(
    *words: object,
    env: Mapping[str, str] | None = None,
    input: str | None = None,
    timeout: float = 60,
) -> subprocess.CompletedProcess[str]:
    """Runs mpirun to its end. Words may be numbers or paths, and `env` adds to the environment."""
    return subprocess.run(
        [str(word) for word in (MPIRUN, *words)],
        env={**os.environ, **(env or {})},
        input=input or "",
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )


def quick_or_long(quick: int, long: int) -> int:
    """The second in a test's long form, which scripts/soak asks for."""
    return long if os.environ.get("TEST_LONG") else quick
