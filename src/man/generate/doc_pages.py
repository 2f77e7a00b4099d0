"""The pages of docs/reference as man pages: a command's in section 1, and the rest in section 7."""

import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import roff

REFERENCE = Path(__file__).resolve().parents[3] / "docs" / "reference"

COMMANDS = {
    "mpirun.md": (["mpirun", "mpiexec"], "start an MPI job"),
    "compiling.md": (
        ["mpicc", "mpicxx", "mpic++", "mpifort", "mpif90", "mpif77"],
        "compile and link MPI programs",
    ),
    "weft-info.md": (["weft-info"], "print what Weft can do on this machine"),
}

INLINE = re.compile(r"`([^`]+)`|\[([^]]+)\]\(([^)]+)\)|\*\*(.+?)\*\*|(?<![\w*])\*(\w[^*]*)\*")
ITEM = re.compile(r" *(-|\d+\.) ")


def identity(file: str) -> tuple[list[str], int]:
    """The names and the section of the man page that is made from that file."""
    return (COMMANDS[file][0], 1) if file in COMMANDS else ([f"weft-{Path(file).stem}"], 7)


def reference(file: str) -> str:
    names, section = identity(file)
    return roff.reference(names[0], section)


def link(text: str, target: str) -> str:
    file = target.partition("#")[0]
    if target.startswith("http"):
        return f"{inline(text)} <{roff.escaped(target)}>"
    if file and "/" not in file:
        return f"{inline(text)} (see {reference(file)})"
    return inline(text)


def inline(text: str) -> str:
    parts, end = [], 0
    for found in INLINE.finditer(text):
        code, label, target, strong, stressed = found.groups()
        parts.append(roff.escaped(text[end : found.start()]))
        if label:
            parts.append(link(label, target))
        elif code:
            parts.append(roff.bold(code))
        else:
            parts.append(rf"\f{'B' if strong else 'I'}{inline(strong or stressed)}\fR")
        end = found.end()
    return roff.line("".join([*parts, roff.escaped(text[end:])]))


def cells(row: str) -> list[str]:
    return [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", row)[1:-1]]


def tagged_list(rows: list[str]) -> Iterator[str]:
    """A table of sentences is too wide for a terminal, so each row becomes a tagged paragraph."""
    _, *titles = cells(rows[0])
    for row in rows[2:]:
        tag, *rest = cells(row)
        yield from (".TP", inline(tag or "(none)"))
        for title, cell in zip(titles, rest):  # noqa: B905  (Python 3.9 has no `strict`.)
            if cell:
                yield from (inline(f"{title}: {cell}" if title and titles[1:] else cell), ".br")


def body(lines: list[str]) -> Iterator[str]:
    while lines:
        first, length = lines[0].strip(), 1
        if first.startswith("```"):
            code = list(takewhile(lambda line: not line.strip().startswith("```"), lines[1:]))
            length = len(code) + 2
            yield from roff.example(code)
        elif first.startswith("|"):
            length = len(list(takewhile(lambda line: line.startswith("|"), lines)))
            yield from tagged_list(lines[:length])
        elif first.startswith("## "):
            yield f".SH {roff.escaped(first[3:].replace('`', '').upper())}"
        elif first.startswith("#"):
            yield f".SS {inline(first.lstrip('# '))}"
        elif first and not first.startswith(("<!--", "![")):
            rest = takewhile(lambda line: line.strip() and not starts_block(line), lines[1:])
            paragraph = [first, *(line.strip() for line in rest)]
            length, text = len(paragraph), " ".join(paragraph)
            if item := ITEM.match(text):
                yield r".IP \(bu 3" if item[1] == "-" else f".IP {item[1]} 3"
            yield from [inline(text[item.end() :])] if item else [".PP", inline(text)]
        lines = lines[length:]


def starts_block(line: str) -> bool:
    return bool(ITEM.match(line)) or line.strip().startswith(("```", "|"))


def pages(version: str) -> Iterator[tuple[str, int, list[str]]]:
    for path in sorted(REFERENCE.glob("*.md")):
        title, _, *lines = path.read_text(encoding="utf-8").splitlines()
        names, section = identity(path.name)
        summary = COMMANDS[path.name][1] if section == 1 else title.lstrip("# ")
        page = list(roff.head(names, section, summary, version))
        if section == 1 and lines[0].startswith("```"):
            end = lines.index("```", 1) + 1
            page += [".SH SYNOPSIS", *body(lines[:end])]
            lines = lines[end:]
        page += [".SH DESCRIPTION", *body(lines)]
        # These are copies, since Debian's links to them are in another tree of pages.
        yield from ((name, section, page) for name in names)
