"""The functions that convert handles and statuses between C and Fortran.

The library exports them, and mpi.h has the same bodies inline.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

from entries import Form, definition, profiled_alias

STATUSES = {"c": "MPI_Status", "f": "MPI_Fint", "f08": "MPI_F08_status"}
COPY_STATUS = (
    "if (!from || !to) { return MPI_ERR_ARG; }",
    "__builtin_memcpy(to, from, sizeof(MPI_Status));",
    "return MPI_SUCCESS;",
)


@dataclass(frozen=True)
class Conversion:
    returns: str
    name: str
    parameters: str
    body: tuple[str, ...]

    def signature(self, prefix: str) -> str:
        return f"{self.returns} {prefix}{self.name}({self.parameters})"


def conversions(forms: list[Form]) -> Iterator[Conversion]:
    for form in forms:
        if form.name.endswith("_fromint"):
            stem, handle = form.name.removesuffix("_fromint"), form.returns
            to_int, from_int = f"return P{stem}_toint(handle);", f"return P{form.name}(handle);"
            yield Conversion("MPI_Fint", f"{stem}_c2f", f"{handle} handle", (to_int,))
            yield Conversion(handle, f"{stem}_f2c", "MPI_Fint handle", (from_int,))
    for old, new in permutations(STATUSES, 2):
        parameters = f"const {STATUSES[old]} *from, {STATUSES[new]} *to"
        yield Conversion("int", f"MPI_Status_{old}2{new}", parameters, COPY_STATUS)


def prototypes(forms: list[Form]) -> str:
    return "\n".join(f"{c.signature(prefix)};" for prefix in ("", "P") for c in conversions(forms))


def inline_definitions(forms: list[Form]) -> str:
    return "\n".join(
        f"WEFT_INLINE_ONLY {c.signature(prefix)} {{ {' '.join(c.body)} }}"
        for prefix in ("", "P")
        for c in conversions(forms)
    )


def entry_points(forms: list[Form]) -> Iterator[str]:
    for c in conversions(forms):
        function = definition(f"WEFT_EXPORT {c.signature('P')}", list(c.body))
        yield function + profiled_alias(c.name, c.signature(""))
