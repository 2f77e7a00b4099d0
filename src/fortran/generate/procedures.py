"""The procedures that Fortran has: the table's functions, and a few of its own."""

from __future__ import annotations

import re
from dataclasses import dataclass

import entries
import removed
import table
from arguments import ADDRESS, CHOICE, Argument, arguments

NOT_IN_FORTRAN = re.compile(r"MPI_T_|MPIX_|\w+_(toint|fromint)$")
NOT_IN_F08 = re.compile(r"MPI_(Keyval|Attr)_")
WITHOUT_IERROR = {"MPI_Pcontrol", "MPI_F_sync_reg"}
# -fdefault-real-8 would widen a DOUBLE PRECISION in mpif.h.
RESULTS = {"double": "real(kind=selected_real_kind(15))", "MPI_Aint": ADDRESS}


@dataclass(frozen=True)
class Procedure:
    c_name: str
    f08: bool
    converted: list[Argument]  # one for each of C's parameters
    returns: str = ""  # the C type of a function's result
    generated: bool = True  # otherwise it is in ../extras.c
    agrees: bool = False  # C's function tells the other ranks of an error

    @property
    def arguments(self) -> list[Argument]:
        own = [argument for argument in self.converted if argument.type]
        return [*own, Argument("ierror", "integer", "out")] if self.has_ierror else own

    @property
    def has_ierror(self) -> bool:
        return not self.returns and self.c_name not in WITHOUT_IERROR

    @property
    def keeps_buffers(self) -> bool:
        """Whether its buffers may be used once it has returned, or through their addresses."""
        names = {argument.name for argument in self.converted}
        ways = ("attach", "_begin", "_end", "Get_address", "Address", "Free_mem", "F_sync_reg")
        return bool(names & {"request", "win"}) or any(way in self.c_name for way in ways)

    @property
    def is_bound(self) -> bool:
        """Unless it is BIND(C), gfortran passes `particles%mass` as a passing copy."""
        return self.keeps_buffers and self.name.endswith("_f08ts")

    @property
    def name(self) -> str:
        """The standard's specific name."""
        described = any(argument.shape == "(..)" for argument in self.converted)
        if self.f08:
            return self.c_name + ("_f08ts" if described else "_f08")
        return self.c_name + ("_fts" if described else "")

    @property
    def external_names(self) -> list[str]:
        """In the module mpi, one that gives memory has a twin that gives a C_PTR."""
        has_twin = not self.f08 and any(a.name == "baseptr" for a in self.arguments)
        return [self.name, f"{self.name}_cptr"] if has_twin else [self.name]

    @property
    def generic(self) -> str:
        """A callback's interface cannot tell two specifics apart, so those keep their _c."""
        has_callback = any(argument.type.startswith("procedure") for argument in self.converted)
        return self.c_name if has_callback else self.c_name.removesuffix("_c")

    def mpif_name(self, prefix: str) -> str | None:
        """What mpif.h calls it, if it has an argument whose type or rank varies between calls.

        A spawn has no such name, since a generic would hold its lists of strings to one rank.
        Each interface slows every include, so a PMPI_ name has one only where the compiler must
        learn that a buffer is kept.
        """
        arrays = [argument for argument in self.converted if argument.shape == "(*)"]
        if not arrays or any(array.is_string for array in arrays):
            return None
        if prefix and not (self.keeps_buffers and any(array.type == CHOICE for array in arrays)):
            return None
        return prefix + self.c_name.replace("MPI_", "WEFT_")


def extras(f08: bool) -> list[Procedure]:
    def array(intent: str) -> Argument:
        return Argument("f_status", "integer", intent, "(MPI_STATUS_SIZE)")

    def record(intent: str) -> Argument:
        return Argument("f08_status", "type(MPI_Status)", intent)

    declared = {
        "MPI_F_sync_reg": [Argument("buf", CHOICE, shape="(..)" if f08 else "(*)")],
        "MPI_Sizeof": [Argument("x", CHOICE, "in", "(..)"), Argument("size", "integer", "out")],
        "MPI_Status_f2f08": [array("in"), record("out")],
        "MPI_Status_f082f": [record("in"), array("out")],
    }
    return [Procedure(name, f08, own, generated=False) for name, own in declared.items()]


def procedures(f08: bool) -> list[Procedure]:
    """Those of mpi_f08, or else those of the module mpi and of mpif.h."""
    found = []
    for form in (form for function in table.functions() for form in entries.forms(function)):
        absent = (form.removed or NOT_IN_F08.match(form.name)) if f08 else form.name.endswith("_c")
        if not absent and not NOT_IN_FORTRAN.match(form.name):
            returns = form.function.options.get("returns", "")
            converted = arguments(form, f08)
            if form.removed:
                converted = [removed.narrowed(argument) for argument in converted]
            found.append(Procedure(form.name, f08, converted, returns, agrees=form.agrees))
    return found + extras(f08)
