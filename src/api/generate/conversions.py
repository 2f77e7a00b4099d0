"""The inline functions of mpi.h that convert handles and statuses between C and Fortran."""

from collections.abc import Iterator
from itertools import permutations

from entries import Form

STATUSES = {"c": "MPI_Status", "f": "MPI_Fint", "f08": "MPI_F08_status"}


def functions(forms: list[Form]) -> Iterator[tuple[str, str, str]]:
    """The type of each, its name and parameters, and its value."""
    for form in forms:
        if form.name.endswith("_fromint"):
            stem, handle = form.name.removesuffix("_fromint"), form.returns
            yield "MPI_Fint", f"{stem}_c2f({handle} handle)", f"P{stem}_toint(handle)"
            yield handle, f"{stem}_f2c(MPI_Fint handle)", f"P{stem}_fromint(handle)"
    for old, new in permutations(STATUSES, 2):
        head = f"MPI_Status_{old}2{new}(const {STATUSES[old]} *from, {STATUSES[new]} *to)"
        yield "int", head, "weft_convert_status(from, to)"


def definitions(forms: list[Form]) -> str:
    """They are __inline__ since a program may be compiled as C89."""
    return "\n".join(
        f"static __inline__ {c_type} {prefix}{head} {{ return {value}; }}"
        for prefix in ("", "P")
        for c_type, head, value in functions(forms)
    )
