"""A page in section 3 for each function. A large-count twin shares the page of its plain form."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import doc_pages
import interfaces
import roff
import table
from arguments import FORTRAN_NAMES
from conversions import Conversion, conversions
from descriptions import Description, descriptions
from entries import Form, Mode, forms
from procedures import RESULTS, Procedure, procedures

LIFE = re.compile("MPI_(Init|Init_thread|Finalize)")

MODES = {
    Mode.BLOCKING: "Every rank of the communicator must call it.",
    Mode.NONBLOCKING: "This is the nonblocking form. Every rank must start its collectives in the "
    "same order, and leave the buffers alone until the request is complete.",
    Mode.PERSISTENT: "This is the persistent form. Every rank makes the request once, and runs the "
    "collective with MPI_Start as often as it needs to.",
}

# What the arguments of a parameter in the table tell a user.
NOTES = {
    "at_root": "Only the root's is used.",
    "or_in_place": "It may be MPI_IN_PLACE, and then recvbuf holds the data.",
    "or_in_place_at_root": "The root may pass MPI_IN_PLACE, and its own data is then in the other "
    "buffer.",
    "of_one_group": "It may not be an intercommunicator.",
    "unless_no_op": "It is not read with MPI_NO_OP.",
}


@dataclass
class Page:
    description: Description
    c: list[Form] = field(default_factory=list)
    fortran: list[Procedure] = field(default_factory=list)
    twins: list[str] = field(default_factory=list)
    conversion: Conversion | None = None  # it stands for `c`, since it is no row of the table


def wrapped(declaration: str, continuation: str = "") -> list[str]:
    """Breaks it only after commas."""
    glued = re.sub(r"(?<!,) ", "\0", declaration)
    lines = textwrap.wrap(glued, 68, subsequent_indent="    ", break_long_words=False)
    return f"{continuation}\n".join(lines).replace("\0", " ").splitlines()


def fortran_lines(procedure: Procedure) -> Iterator[str]:
    names = ", ".join(FORTRAN_NAMES.get(a.name, a.name) for a in procedure.arguments)
    unit = f"{RESULTS[procedure.returns]} function" if procedure.returns else "subroutine"
    yield from wrapped(f"{unit} {procedure.generic}({names})", " &")
    for argument in procedure.arguments:
        yield f"    {next(interfaces.declaration(argument, procedure))}"


def synopsis(page: Page) -> Iterator[str]:
    yield ".SH SYNOPSIS"
    declared = [page.conversion] if page.conversion else page.c
    if declared:
        prototypes = [line for each in declared for line in wrapped(f"{each.signature('')};")]
        yield from (".SS C", *roff.example(["#include <mpi.h>", "", *prototypes]))
    for f08, title, first in (
        (True, "Fortran 2008", "use mpi_f08"),
        (False, "Fortran", "use mpi    ! or: include 'mpif.h'"),
    ):
        own = interfaces.distinct([p for p in page.fortran if p.f08 == f08])
        if own:
            lines = [line for procedure in own for line in ("", *fortran_lines(procedure))]
            yield from (f".SS {title}", *roff.example([first, *lines]))


def sentences(page: Page) -> Iterator[str]:
    yield page.description.text
    if page.c and page.c[0].collective:
        yield MODES[page.c[0].mode]
    if page.c and page.c[0].removed:
        yield f"MPI 3 removed it, and {page.c[0].removed} replaces it."
    if page.c and "anytime" in page.c[0].function.options and not LIFE.fullmatch(page.c[0].name):
        yield "It needs no MPI_Init before it."
    if len(page.c) > 1:
        yield f"{page.c[1].name} is the form for large counts."


def parameters(name: str, page: Page) -> Iterator[str]:
    if page.c:
        own = page.c[0].parameters
    elif page.conversion:
        names = re.findall(r"(\w+)(?:,|$)", page.conversion.parameters)
        own = [table.Parameter(name, name) for name in names]
    else:
        own = [table.Parameter(a.name, a.name) for a in page.fortran[0].converted if a.type]
    if own:
        yield ".SH PARAMETERS"
    for parameter in own:
        meaning = page.description.meaning(parameter.name, parameter.kind)
        if not meaning:
            raise SystemExit(f"Say in src/man/functions what {parameter.name} means to {name}.")
        notes = [NOTES[option] for option in parameter.arguments if option in NOTES]
        yield from (".TP", roff.bold(parameter.name), roff.escaped(" ".join([meaning, *notes])))


def result(page: Page) -> Iterator[str]:
    if not page.c or page.c[0].returns != "int" or page.c[0].name.endswith("_toint"):
        return
    yield ".SH RETURN VALUE"
    if page.c[0].name.startswith("MPI_T_"):
        yield "MPI_SUCCESS, or an MPI_T_ERR_ code. No error handler is called."
        return
    in_fortran = any(procedure.has_ierror for procedure in page.fortran)
    yield f"MPI_SUCCESS or an error code{', which Fortran gets in ierror' if in_fortran else ''}."
    yield "An error first goes to an error handler. By default that ends the job, except for files."
    yield f"{roff.reference('MPI_Error_string', 3)} gives its message."


def page_lines(name: str, page: Page, known: set[str], version: str) -> Iterator[str]:
    names = [form.name for form in page.c] or [name]
    summary = page.description.text.split(". ")[0].rstrip(".")
    mode = page.c[0].mode if page.c else Mode.BLOCKING
    summary += "" if mode == Mode.BLOCKING else f" ({mode.name.lower()})"
    text = " ".join(sentences(page))
    yield from roff.head(names, 3, summary[0].lower() + summary[1:], version)
    yield from synopsis(page)
    yield from (".SH DESCRIPTION", roff.escaped(text))
    yield from parameters(name, page)
    yield from result(page)
    related = dict.fromkeys([*page.twins, *re.findall(r"MPI_\w+", text)])
    others = [roff.reference(other, 3) for other in related if other in known - {*names}]
    yield from (".SH SEE ALSO", ", ".join([*others, doc_pages.reference(page.description.topic)]))


def collected() -> dict[str, Page]:
    """The page of each name."""
    described = descriptions()

    def new_page(name: str) -> Page:
        if name not in described:
            raise SystemExit(f"Say in src/man/functions what {name} does.")
        return Page(described[name])

    found: dict[str, Page] = {}
    for function in table.functions():
        own = list(forms(function))
        for form in own:
            if not form.large:
                page = new_page(own[0].name)
                page.twins = [twin.name for twin in own if not twin.large]
            page.c.append(form)
            found[form.name] = page
    for conversion in conversions([form for page in found.values() for form in page.c]):
        found[conversion.name] = replace(new_page(conversion.name), conversion=conversion)
    for procedure in procedures(f08=True) + procedures(f08=False):
        if procedure.c_name not in found:
            found[procedure.c_name] = new_page(procedure.c_name)
        found[procedure.c_name].fortran.append(procedure)
    return found


def pages(version: str) -> Iterator[tuple[str, int, list[str]]]:
    found = collected()
    for name, page in found.items():
        if page.c and page.c[0].name != name:
            yield name, 3, roff.alias(page.c[0].name, 3)
        else:
            yield name, 3, list(page_lines(name, page, set(found), version))
