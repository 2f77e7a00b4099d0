"""Turns Weft's mpi.h into one for MPICH's ABI. Only the Fortran bindings are compiled with it."""

import re

import table
from families import FAMILIES, VALUES

STATUS = """typedef struct {
    int MPI_internal[2];
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} MPI_Status;"""


def replaced(text: str, pattern: str, replacement: str) -> str:
    result, count = re.subn(pattern, replacement, text, flags=re.MULTILINE)
    if count != 1:
        raise SystemExit(f"include/mpi.h has {count} matches of {pattern}, and must have one")
    return result


def text(standard: str) -> str:
    header = replaced(standard, r"^typedef struct \{[^}]*\} MPI_Status;", STATUS)
    for handle in (name for name, family in FAMILIES.items() if family.is_handle):
        c_type = "intptr_t" if handle == "File" else "int"
        header = replaced(header, rf"struct MPI_ABI_{handle} \*", f"{c_type} ")
    for constant in (c for section in table.constants().values() for c in section):
        if constant.name in VALUES:
            define = f"#define {constant.name} (({constant.type}){VALUES[constant.name]})"
            header = replaced(header, rf"^#define {constant.name} .*", define)
    return f"#define WEFT_NO_INLINE_CONVERSIONS\n{header}"
