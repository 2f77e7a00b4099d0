"""Reads the tables of functions and constants."""

import re
from dataclasses import dataclass, field
from pathlib import Path

API = Path(__file__).resolve().parent.parent
FUNCTIONS = "functions/*.txt"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    arguments: tuple[str, ...] = ()


@dataclass
class Function:
    name: str
    options: dict[str, str]
    parameters: list[Parameter] = field(default_factory=list)
    body: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    type: str
    removed: str = ""  # its replacement, if MPI 3 removed it


def rows(pattern: str) -> list[str]:
    lines = [line for path in sorted(API.glob(pattern)) for line in path.read_text().splitlines()]
    return [line for line in lines if line.strip() and not line.startswith("#")]


def headers() -> list[str]:
    return sorted({row.split()[1] for row in rows(FUNCTIONS) if row.startswith("include ")})


def parameter(word: str) -> Parameter:
    parts = re.fullmatch(r"(\w+)(?::(\w+)(?:\(([\w,]+)\))?)?", word)
    if not parts:
        raise SystemExit(f"{FUNCTIONS}: {word!r} is not NAME, NAME:KIND or NAME:KIND(ARGUMENTS)")
    name, kind, arguments = parts.groups()
    return Parameter(name, kind or name, tuple(arguments.split(",")) if arguments else ())


def functions() -> list[Function]:
    found: list[Function] = []
    for row in rows(FUNCTIONS):
        if row.endswith(";"):
            found[-1].body.append(row.strip())
        elif row.startswith(" "):
            found[-1].parameters += map(parameter, row.split())
        elif not row.startswith("include "):
            name, *options = row.split()
            found.append(Function(name, dict(option.partition("=")[::2] for option in options)))
    return found


def constants() -> dict[str, list[Constant]]:
    """The constants under each heading."""
    found: dict[str, list[Constant]] = {}
    for row in rows("constants.txt"):
        if row.startswith("["):
            section = found[row.strip("[]")] = []
        else:
            declaration, _, removed = row.partition("removed=")
            name, value, *c_type = declaration.split()
            section.append(Constant(name, int(value), " ".join(c_type) or "int", removed))
    return found
