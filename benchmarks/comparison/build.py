"""Installs or builds each library, and compiles the benchmark's programs against it."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from .libraries import BASELINE, LIBRARIES, WEFT, Library
from .results import SetupError

BENCHMARKS = Path(__file__).resolve().parent.parent
CHECKOUT = BENCHMARKS.parent
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-O2", "-pthread"]


class Program(NamedTuple):
    """The benchmark, ready to run with one library."""

    name: str
    library: Library
    prefix: Path
    measure: Path
    start_up: Path
    ucx: Path | None = None  # a folder with the UCX that it is to load
    one_session: Path | None = None  # the library to preload on many hosts
    perftest: Path | None = None  # for bare UCX, what runs in place of the timing program


def run(*words: str | Path) -> None:
    """Runs a command, whose output is shown only if it fails."""
    try:
        subprocess.run(
            words, check=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise SetupError(f"cannot run {words[0]}: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        raise SetupError(f"{words[0]} failed:\n{error.output}") from error


def peer_prefix(name: str) -> Path:
    """Where the peer is, after installing it if it was missing."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / "weft" / "peers" / name
    if not (prefix / "bin" / "mpiexec").exists():
        package = LIBRARIES[name].package
        if not shutil.which("micromamba"):
            raise SetupError(
                f"installing {package} needs micromamba. Get that one program as the Mamba "
                "project's manual describes, or with 'conda install -c conda-forge micromamba', "
                "and put it on PATH. To time Weft alone, pass '--libraries weft'."
            )
        print(f"Installing {package} from conda-forge in {prefix}", file=sys.stderr)
        run("micromamba", "create", "--yes", "--prefix", prefix, "-c", "conda-forge", package)
    return prefix


def build_weft(folder: Path, *targets: str) -> Path:
    """Builds the library and its tools, or else the named targets, which may be the tests'."""
    print(f"Building Weft in {folder}", file=sys.stderr)
    run("cmake", "-S", CHECKOUT, "-B", folder, f"-DWEFT_TESTS={'ON' if targets else 'OFF'}")
    jobs = str(len(os.sched_getaffinity(0)))
    run("cmake", "--build", folder, "--parallel", jobs, "--target", *(targets or ["all"]))
    return folder


def compile_program(
    name: str, prefix: Path, sources: list[Path], output: Path, mpich_abi: bool
) -> None:
    """Uses one compiler and one set of flags, which the libraries' own wrappers would not."""
    borrowed = LIBRARIES[name].headers_from
    library = "-lmpi_abi" if name in (WEFT, BASELINE) else "-lmpi"
    if name == WEFT and mpich_abi:
        borrowed, library = "mpich", "-l:libmpi.so.12"
    headers = (peer_prefix(borrowed) if borrowed else prefix) / "include"
    libraries = prefix / "lib"
    command = [
        os.environ.get("CC", "cc"),
        *FLAGS,
        *map(str, sources),
        f"-I{headers}",
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries},--allow-shlib-undefined",
        library,
        "-lm",
    ]
    record = output.with_suffix(".command")
    inputs = [headers / "mpi.h", *BENCHMARKS.rglob("*.[ch]")]
    if (
        output.exists()
        and record.exists()
        and record.read_text() == str(command)
        and all(path.stat().st_mtime < output.stat().st_mtime for path in inputs)
    ):
        return
    run(*command, "-o", output)
    record.write_text(str(command))


def compile_one_session(work: Path) -> Path:
    library = work / "one_session.so"
    source = BENCHMARKS / "one_session.c"
    run(os.environ.get("CC", "cc"), *FLAGS, "-shared", "-fPIC", source, "-o", library)
    return library


def prepare(name: str, work: Path, built: Path | None, mpich_abi: bool) -> Program:
    """`built` is where the library is, if the user has said."""
    if built:
        prefix = built.resolve()
    elif name == WEFT:
        prefix = build_weft(work / "weft")
    else:
        prefix = peer_prefix(LIBRARIES[name].variant_of or name)
    if not (prefix / "bin" / "mpiexec").exists():
        raise SetupError(f"{prefix} has no bin/mpiexec")

    folder = work / "programs" / name
    folder.mkdir(parents=True, exist_ok=True)
    program = Program(name, LIBRARIES[name], prefix, folder / "measure", folder / "start_up")
    compile_program(
        name, prefix, sorted(BENCHMARKS.glob("program/*.c")), program.measure, mpich_abi
    )
    compile_program(name, prefix, [BENCHMARKS / "start_up.c"], program.start_up, mpich_abi)
    return program
