"""Reads constants.txt, and makes the C functions that translate each family of constants.

FAMILY_in gives the standard's value for MPICH's, and FAMILY_out the reverse. Each is one to one
over all ints, so a wrong value stays wrong, and can be turned back for its error message.
"""

from dataclasses import dataclass, field
from pathlib import Path

import table
from entries import definition

TABLE = Path(__file__).resolve().parent.parent / "constants.txt"
STANDARD = {c.name: c.value for section in table.constants().values() for c in section}
NOT_IN_MPI_H = {"MPIR_ERRORS_THROW_EXCEPTIONS": "WEFT_ERRORS_THROW_EXCEPTIONS"}


@dataclass
class Family:
    name: str
    is_bits: bool
    values: dict[str, int] = field(default_factory=dict)

    @property
    def is_handle(self) -> bool:
        return self.name[0].isupper()

    @property
    def prefix(self) -> str:
        return f"mpich_{self.name.lower()}"


def read() -> dict[str, Family]:
    found: dict[str, Family] = {}
    for row in TABLE.read_text().splitlines():
        if row.startswith("["):
            name, *words = row.strip("[]").split()
            family = found[name] = Family(name, "bits" in words)
        elif row and not row.startswith("#"):
            name, text = row.split()
            value = int(text, 0)
            family.values[name] = value - 2**32 if value >= 2**31 else value
    return found


FAMILIES = read()
VALUES = {name: value for family in FAMILIES.values() for name, value in family.values.items()}


def c_name(name: str) -> str:
    """MPICH_COMM_WORLD is MPICH's value of MPI_COMM_WORLD."""
    return f"MPICH_{name.partition('_')[2]}"


def switch(head: str, subject: str, cases: dict[str, str], otherwise: str, usual: str = "") -> str:
    """`usual` is a condition that rules out all of the cases in one test."""
    lines = [f"case {value}: return {result};" for value, result in cases.items()]
    shortcut = f"if (weft_likely({usual})) {{ return {otherwise}; }}" if usual else ""
    return definition(
        f"static inline {head}",
        [shortcut, f"switch ({subject}) {{", *lines, "}", f"return {otherwise};"],
    )


def handle_functions(prefix: str, names: list[str]) -> list[str]:
    """Where MPICH gives two names one value, the first has it."""
    standard = {name: NOT_IN_MPI_H.get(name, name) for name in names}
    first = {VALUES[name]: name for name in reversed(names)}.values()
    inward = {c_name(name): standard[name] for name in first}
    outward = {f"(uintptr_t){standard[name]}": c_name(name) for name in names}
    return [
        switch(f"void *{prefix}_in(int handle)", "handle", inward, "mpich_user_in(handle)"),
        switch(
            f"int {prefix}_out(const void *handle)",
            "(uintptr_t)handle",
            outward,
            "mpich_user_out(handle)",
        ),
    ]


def number_functions(family: Family) -> list[str]:
    """A value that only the standard uses trades places with one that only MPICH does."""
    pairs = {value: STANDARD[name] for name, value in family.values.items()}
    otherwise = "value ^ INT_MIN" if family.name == "keyval" else "value"
    if family.name != "keyval":
        only_standard = sorted(set(pairs.values()) - set(pairs))
        only_mpich = sorted(set(pairs) - set(pairs.values()))
        pairs |= dict(zip(only_standard, only_mpich, strict=True))
    usual = "value >= 0" if max(*pairs, *pairs.values()) < 0 else ""
    cases = {"in": {str(m): str(s) for m, s in pairs.items()}}
    cases["out"] = {s: m for m, s in cases["in"].items()}
    return [
        switch(f"int {family.prefix}_{way}(int value)", "value", cases[way], otherwise, usual)
        for way in cases
    ]


def bits_functions(family: Family) -> list[str]:
    """Both ABIs use the same bits, in another order."""

    def function(way: str, pairs: list[tuple[str, str]]) -> str:
        terms = [f"(value & {old} ? {new} : 0)" for old, new in pairs]
        terms.append(f"(value & ~({' | '.join(family.values)}))")
        head = f"static inline int {family.prefix}_{way}(int value)"
        return definition(head, [f"return {' | '.join(terms)};"])

    inward = [(c_name(name), name) for name in family.values]
    return [function("in", inward), function("out", [(new, old) for old, new in inward])]


def functions(family: Family) -> list[str]:
    if family.is_handle:
        prefix = "mpich_any_datatype" if family.name == "Datatype" else family.prefix
        return handle_functions(prefix, list(family.values))
    return bits_functions(family) if family.is_bits else number_functions(family)


def basic_datatypes() -> str:
    """The rows of a table by the last byte of MPICH's handle, which differs for each basic type."""
    values = FAMILIES["Datatype"].values
    rows = [
        f"[{value & 0xFF}] = {{{c_name(name)}, {name}}}"
        for name, value in values.items()
        if value >> 24 == values["MPI_INT"] >> 24
    ]
    return "#define MPICH_BASIC_DATATYPES \\\n    " + ", \\\n    ".join(rows) + "\n"


def header() -> str:
    translated = [family for family in FAMILIES.values() if family.name != "other"]
    handles = [name for family in translated if family.is_handle for name in family.values]
    return "\n".join(
        [
            "#pragma once",
            '#include "mpich/user_handles.h"',
            '#include "object/errhandler.h"',
            '#pragma GCC diagnostic ignored "-Wdeprecated-declarations"',
            "enum {",
            *(f"    {c_name(name)} = {value}," for name, value in VALUES.items()),
            "};",
            basic_datatypes(),
            *(function for family in translated for function in functions(family)),
            *handle_functions("mpich_handle", handles),
        ]
    )
