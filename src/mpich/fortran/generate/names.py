"""The other names that MPICH's library has for the procedures, as a linker script."""

from collections.abc import Iterator

from kinds.environment import HANDLES
from procedures import Procedure

CALLBACKS = ["dup_fn", "null_copy_fn", "null_delete_fn"]
CALLBACKS += [f"{owner}_{name}" for owner in ("comm", "type", "win") for name in CALLBACKS]
CALLBACKS += ["conversion_fn_null"]

# The bytes of each type of MPI_Sizeof. MPICH 4.1 began to put the size in every name.
SIZES = {"ch": 1, "l": 4, "i": 4, "r": 4, "d": 8, "cx": 8, "dcx": 16}
SIZES |= {"ch1": 1, "l4": 4, "r4": 4, "r8": 8, "r16": 16, "cx8": 8, "cx16": 16}
SIZES |= {f"i{size}": size for size in (1, 2, 4, 8)}


def externals(procedures: list[Procedure]) -> Iterator[tuple[str, str]]:
    """Each procedure's name, with the symbol that is defined for it."""
    names = ["mpi_f_sync_reg"]
    for procedure in (p for p in procedures if p.generated):
        names += [name.lower() for name in procedure.external_names]
    for prefix in ("", "p"):
        yield from ((prefix + name, f"{prefix}{name}_") for name in names)
        yield from ((f"{prefix}mpi_{name}", f"mpi_{name}_") for name in CALLBACKS)


def module_procedures() -> Iterator[tuple[str, str, str]]:
    """Each one's module and name, with its function in ../extras.c."""
    for handle in HANDLES:
        yield "mpi_constants", f"{handle.lower()}eq", "weft_handles_equal"
        yield "mpi_constants", f"{handle.lower()}neq", "weft_handles_unequal"
    for fortran_type, size in SIZES.items():
        for shape in ("", "v"):
            yield "mpi_sizeofs", f"mpi_sizeof_{fortran_type}{shape}", f"weft_sizeof_{size}"


def aliases(procedures: list[Procedure]) -> Iterator[tuple[str, str]]:
    for name, symbol in externals(procedures):
        for mangled in (name, f"{name}_", f"{name}__", name.upper()):
            if mangled != symbol:
                yield mangled, symbol
    for module, name, symbol in module_procedures():
        yield f"__{module}_MOD_{name}", symbol  # gfortran
        yield f"{module}_mp_{name}_", symbol  # Intel's compilers


def script(procedures: list[Procedure]) -> str:
    return "".join(f"{alias} = {symbol};\n" for alias, symbol in aliases(procedures))
