"""The parts of a man page, in the macros of man(7)."""

from collections.abc import Iterable, Iterator

ESCAPES = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti"}


def escaped(text: str) -> str:
    """Text that shows as it is written, and can be copied to a shell."""
    return "".join(ESCAPES.get(c, c) if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)


def bold(text: str) -> str:
    return rf"\fB{escaped(text)}\fR"


def reference(name: str, section: int) -> str:
    return f"{bold(name)}({section})"


def line(formatted: str) -> str:
    """Keeps a line that begins with a dot from being taken for a macro."""
    return rf"\&{formatted}" if formatted.startswith(".") else formatted


def head(names: list[str], section: int, summary: str, version: str) -> Iterator[str]:
    yield f'.TH {names[0]} {section} "" "Weft {version}" "Weft Manual"'
    # A name or a flag must not be hyphenated. Some macros restore HY.
    yield from (".nr HY 0", ".nh", ".ad l", ".SH NAME")
    yield rf"{escaped(', '.join(names))} \- {escaped(summary)}"


def example(lines: Iterable[str]) -> list[str]:
    return [".PP", ".EX", *(line(escaped(text)) for text in lines), ".EE"]


def alias(name: str, section: int) -> list[str]:
    return [f".so man{section}/{name}.{section}"]
