"""Declares Fortran's constants, in lines that suit both source forms."""

from collections.abc import Iterator

import table
from arguments import NUMBERS
from kinds.environment import HANDLES

KINDS = ["ADDRESS", "COUNT", "OFFSET"]
# mpif.h is compiled with the program's flags, and -fdefault-integer-8 would widen a plain INTEGER.
INTEGER_KIND = "selected_int_kind(9)"
WIDE_KIND = "selected_int_kind(18)"
STATUS_PLACES = {"MPI_STATUS_SIZE": 8, "MPI_SOURCE": 1, "MPI_TAG": 2, "MPI_ERROR": 3}
SENTINELS = {
    "BOTTOM": ("integer", ""),
    "IN_PLACE": ("integer", ""),
    "BUFFER_AUTOMATIC": ("integer", ""),
    "UNWEIGHTED": ("integer", "(1)"),
    "WEIGHTS_EMPTY": ("integer", "(1)"),
    "ERRCODES_IGNORE": ("integer", "(1)"),
    "ARGV_NULL": ("character", "(1)"),
    "ARGVS_NULL": ("character", "(1, 1)"),
}


def sized(fortran_type: str) -> str:
    return "integer(MPI_INTEGER_KIND)" if fortran_type == "integer" else fortran_type


def parameter(fortran_type: str, name: str, value: object) -> Iterator[str]:
    yield f"{sized(fortran_type)} {name}"
    yield f"parameter ({name} = {value})"


def sentinel(name: str, fortran_type: str, shape: str) -> Iterator[str]:
    """../standard/common_blocks.c has the block."""
    yield f"{sized(fortran_type)} MPI_{name}{shape}"
    yield f"common /weft_{name.lower()}/ MPI_{name}"


def from_table() -> list[table.Constant]:
    every = [constant for section in table.constants().values() for constant in section]
    return [constant for constant in every if not constant.name.startswith(("MPI_T_", "MPI_F_"))]


def common() -> Iterator[str]:
    """Those that are the same in all three bindings."""
    yield from parameter(f"integer({INTEGER_KIND})", "MPI_INTEGER_KIND", INTEGER_KIND)
    for kind in KINDS:
        yield from parameter("integer", f"MPI_{kind}_KIND", WIDE_KIND)
    for name, value in STATUS_PLACES.items():
        yield from parameter("integer", name, value)
    for constant in from_table():
        if constant.type in NUMBERS:
            null = constant.name.startswith("MPI_MAX_")  # which ends a string only in C
            yield from parameter(NUMBERS[constant.type], constant.name, constant.value - null)
    for name, (fortran_type, shape) in SENTINELS.items():
        yield from sentinel(name, fortran_type, shape)


def own(f08: bool) -> Iterator[str]:
    """Those in which mpi_f08 differs from the other two."""
    for name in ("MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"):
        yield from parameter("logical", name, ".true." if f08 else ".false.")
    for constant in from_table():
        name, c_type, value = constant.name, constant.type, constant.value
        if c_type.removeprefix("MPI_") in HANDLES and f08:
            yield from parameter(f"type({c_type})", name, f"{c_type}({value})")
        elif c_type.removeprefix("MPI_") in HANDLES:
            yield from parameter("integer", name, value)
        elif f08 and ("_attr_function" in c_type or "_conversion_function" in c_type):
            yield f"procedure({c_type[:-2]}) :: {name}"
        elif not f08 and c_type.endswith("_function *"):
            yield f"external {name}"
    if f08:
        yield from sentinel("STATUS_IGNORE", "type(MPI_Status)", "")
        yield from sentinel("STATUSES_IGNORE", "type(MPI_Status)", "(1)")
    else:
        yield from sentinel("STATUS_IGNORE", "integer", "(MPI_STATUS_SIZE)")
        yield from sentinel("STATUSES_IGNORE", "integer", "(MPI_STATUS_SIZE, 1)")
