"""The modules, and mpif.h."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from string import ascii_lowercase

import constants
from arguments import ADDRESS, CHOICE, FORTRAN_NAMES, NUMBERS, Argument
from kinds.environment import HANDLES
from procedures import RESULTS, Procedure

# Each compiler reads the others' directives as comments.
UNCHECKED = ["!GCC$ ATTRIBUTES NO_ARG_CHECK :: {}", "!DIR$ IGNORE_TKR {}"]
PREFIXES = ("", "P")


def block(head: str, lines: Iterable[str], end: str) -> Iterator[str]:
    yield head
    yield from (line if line.startswith("!") else f"    {line}" for line in lines)
    yield f"end {end}"


# ---- Interfaces


def declaration(argument: Argument, procedure: Procedure) -> Iterator[str]:
    name = FORTRAN_NAMES.get(argument.name, argument.name)
    attributes = [argument.type, *([f"intent({argument.intent})"] if argument.intent else [])]
    if procedure.f08 and argument.name == "ierror":
        attributes.append("optional")
    if procedure.f08 and argument.shape and procedure.keeps_buffers:
        attributes.append("asynchronous")
    # Otherwise gfortran takes it that no later call touches the variable, ASYNCHRONOUS or not.
    if procedure.keeps_buffers and (argument.type == CHOICE or argument.name == "extra_state"):
        attributes.append("target")
    yield f"{', '.join(attributes)} :: {name}{argument.shape}"
    if argument.type == CHOICE and argument.shape == "(*)":
        yield from (directive.format(name) for directive in UNCHECKED)


def interface_body(procedure: Procedure, name: str) -> Iterator[str]:
    unit = "function" if procedure.returns else "subroutine"
    names = ", &\n        ".join(FORTRAN_NAMES.get(a.name, a.name) for a in procedure.arguments)
    result = [f"{RESULTS[procedure.returns]} :: {name}"] if procedure.returns else []
    declarations = chain.from_iterable(declaration(a, procedure) for a in procedure.arguments)
    suffix = " bind(c)" if procedure.is_bound else ""
    return block(f"{unit} {name}({names}){suffix}", ["import", *result, *declarations], unit)


def distinct(specifics: list[Procedure]) -> list[Procedure]:
    """A large form that only has counts in place of addresses is the same procedure to Fortran."""
    by_types: dict[tuple[str, ...], Procedure] = {}
    for procedure in specifics:
        types = (a.type.replace("COUNT_KIND", "ADDRESS_KIND") for a in procedure.arguments)
        by_types.setdefault(tuple(types), procedure)
    return list(by_types.values())


def f08_interfaces(procedures: list[Procedure], prefix: str) -> Iterator[str]:
    generics: dict[str, list[Procedure]] = {}
    for procedure in procedures:
        generics.setdefault(procedure.generic, []).append(procedure)
    for generic, specifics in generics.items():
        bodies = (interface_body(p, prefix + p.name) for p in distinct(specifics))
        yield from block(f"interface {prefix}{generic}", chain.from_iterable(bodies), "interface")


def mpi_interface(procedure: Procedure, prefix: str) -> Iterator[str]:
    """Few are generic, since a generic takes no element in place of an array."""
    name, own = prefix + procedure.name, procedure.converted
    bodies = list(interface_body(procedure, name))
    twin = [replace(a, type="type(C_PTR)") if a.name == "baseptr" else a for a in own]
    if twin != own:
        bodies += interface_body(replace(procedure, converted=twin), f"{name}_cptr")
    generic = twin != own or procedure.name != procedure.c_name
    return block(f"interface {prefix + procedure.c_name if generic else ''}", bodies, "interface")


def callbacks() -> dict[str, dict[str, str]]:
    """The arguments of each kind of callback in mpi_f08. None has an intent."""
    ierror, state = {"ierror": "integer"}, {"extra_state": ADDRESS}
    found = {
        "MPI_Grequest_query_function": state | {"status": "type(MPI_Status)"} | ierror,
        "MPI_Grequest_free_function": state | ierror,
        "MPI_Grequest_cancel_function": state | {"complete": "logical"} | ierror,
    }
    extent = {"datatype": "type(MPI_Datatype)", "extent": ADDRESS}
    found["MPI_Datarep_extent_function"] = extent | state | ierror
    pointer = "type(C_PTR), value"
    vectors = {"invec": pointer, "inoutvec": pointer}
    for suffix, length in (("", "integer"), ("_c", NUMBERS["MPI_Count"])):
        rest = {"len": length, "datatype": "type(MPI_Datatype)"}
        found[f"MPI_User_function{suffix}"] = vectors | rest
        data = {"userbuf": pointer, "datatype": "type(MPI_Datatype)", "count": length}
        file = {"filebuf": pointer, "position": NUMBERS["MPI_Offset"]}
        found[f"MPI_Datarep_conversion_function{suffix}"] = data | file | state | ierror
    for noun in ("Comm", "File", "Session", "Win"):
        own = {noun.lower(): f"type(MPI_{noun})", "error_code": "integer"}
        found[f"MPI_{noun}_errhandler_function"] = own
    for noun, handle in (("Comm", "Comm"), ("Type", "Datatype"), ("Win", "Win")):
        handle_type, key = f"type(MPI_{handle})", {f"{noun.lower()}_keyval": "integer"}
        values = {"attribute_val_in": ADDRESS, "attribute_val_out": ADDRESS, "flag": "logical"}
        found[f"MPI_{noun}_copy_attr_function"] = (
            {f"old{noun.lower()}": handle_type} | key | state | values | ierror
        )
        found[f"MPI_{noun}_delete_attr_function"] = (
            {handle.lower(): handle_type} | key | {"attribute_val": ADDRESS} | state | ierror
        )
    return found


def callback_interfaces() -> Iterator[str]:
    for name, own in callbacks().items():
        lines = ["import", *(f"{fortran} :: {argument}" for argument, fortran in own.items())]
        body = block(f"subroutine {name}( &\n        {', '.join(own)})", lines, "subroutine")
        yield from block("abstract interface", body, "interface")


# ---- The files


def types_module() -> Iterator[str]:
    """What the other two modules have in common."""
    status = ["integer :: MPI_SOURCE, MPI_TAG, MPI_ERROR", "integer :: MPI_internal(5)"]
    lines = ["implicit none", *constants.common()]
    lines += block("type, bind(c) :: MPI_Status", status, "type")
    functions: list[str] = []
    for handle in HANDLES:
        lines += block(f"type, bind(c) :: MPI_{handle}", ["integer :: MPI_VAL"], "type")
        for word, operator in (("equal", "=="), ("unequal", "/=")):
            name = f"{handle.lower()}_{word}"
            lines += block(f"interface operator({operator})", [f"procedure {name}"], "interface")
            lines.append(f"private :: {name}")
            body = [f"type(MPI_{handle}), intent(in) :: a, b"]
            body.append(f"{name} = a%MPI_VAL {operator} b%MPI_VAL")
            functions += block(f"elemental logical function {name}(a, b)", body, "function")
    return block("module weft_mpi_types", [*lines, "contains", *functions], "module")


def module(name: str, lines: Iterable[str]) -> Iterator[str]:
    uses = ["use weft_mpi_types", "use, intrinsic :: iso_c_binding, only: C_PTR"]
    return block(f"module {name}", [*uses, "implicit none", "private :: C_PTR", *lines], "module")


def mpi_module(procedures: list[Procedure]) -> Iterator[str]:
    interfaces = (mpi_interface(p, prefix) for prefix in PREFIXES for p in procedures)
    return module("mpi", chain(constants.own(f08=False), *interfaces))


def f08_module(procedures: list[Procedure]) -> Iterator[str]:
    interfaces = (f08_interfaces(procedures, prefix) for prefix in PREFIXES)
    return module("mpi_f08", chain(callback_interfaces(), constants.own(f08=True), *interfaces))


def unchecked_body(procedure: Procedure, name: str) -> Iterator[str]:
    """Takes any arguments at all, but for two sorts: a string, whose length must be passed, and
    the count of a partition, which is easily taken for an INTEGER as every other message's is.
    """
    lettered = {ascii_lowercase[i]: a for i, a in enumerate(procedure.arguments)}
    checked = {letter: "character(len=*)" for letter, a in lettered.items() if a.is_string}
    checked |= {
        letter: f"integer({constants.WIDE_KIND})"
        for letter, a in lettered.items()
        if a.c_type == "MPI_Count" and not a.shape
    }
    free = ",".join(letter for letter in lettered if letter not in checked)
    yield f"subroutine {name}({','.join(lettered)})"
    yield from (f"{fortran_type} {letter}" for letter, fortran_type in checked.items())
    yield f"integer, target :: {free}"
    yield from (directive.format(free) for directive in UNCHECKED)
    yield "end subroutine"


def mpif_lines(procedures: list[Procedure]) -> Iterator[str]:
    """Without an interface, gfortran refuses a file whose calls of one routine differ in a type.

    These are generic, and their specifics have names of Weft's, so that a profiler which defines
    MPI_SEND can still include the file. With no interface, or one in a PROCEDURE statement,
    gfortran would also keep a buffer in a register across MPI_WAIT.
    """
    yield from chain(constants.common(), constants.own(f08=False))
    for procedure in procedures:
        if procedure.returns:
            names = f"{procedure.name}, P{procedure.name}"
            yield from (f"{RESULTS[procedure.returns]} {names}", f"external {names}")
            continue
        for prefix in PREFIXES:
            if name := procedure.mpif_name(prefix):
                body = unchecked_body(procedure, name)
                yield from (f"interface {prefix}{procedure.name}", *body, "end interface")


def mpif(procedures: list[Procedure]) -> Iterator[str]:
    """No line is continued, since no way of doing so suits every form and line length."""
    for line in mpif_lines(procedures):
        placed = line if line.startswith("!") else f"      {line}"
        if len(placed) > 72:
            raise SystemExit(f"mpif.h: this line is too long for fixed form: {line}")
        yield placed
