"""The text of mpi.h."""

import conversions
import table
from entries import Form


def value_of(constant: table.Constant) -> str:
    """The macros that cast are in mpi.h.in."""
    number = constant.name if constant.removed else str(constant.value)
    if constant.type == "int":
        return f"({number})" if constant.value < 0 else number
    if constant.type == "MPI_Offset":
        return f"WEFT_NUMBER({constant.type}, {number})"
    if constant.value == 0:
        return f"WEFT_NULL({constant.type})"
    return f"WEFT_POINTER({constant.type}, {number})"


def define(constant: table.Constant) -> str:
    """A macro cannot be deprecated, so a removed one stands for an enumerator of its own name."""
    macro = f"#define {constant.name:38} {value_of(constant)}"
    if not constant.removed:
        return macro
    warning = f'WEFT_REMOVED("{constant.removed}")'
    return f"enum {{ {constant.name} {warning} = {constant.value} }};\n{macro}"


def prototype(form: Form, prefix: str) -> str:
    warning = f'WEFT_REMOVED("{prefix}{form.removed}") ' if form.removed else ""
    return f"{warning}{form.signature(prefix)};"


def text(forms: list[Form], notice: str) -> str:
    sections = [
        "\n".join([f"/* {heading} */", *map(define, constants)])
        for heading, constants in table.constants().items()
    ]
    prototypes = ["\n".join(prototype(form, prefix) for form in forms) for prefix in ("", "P")]
    return (
        (table.API / "mpi.h.in")
        .read_text()
        .replace("@NOTICE@", notice)
        .replace("@CONSTANTS@", "\n\n".join(sections))
        .replace("@PROTOTYPES@", "\n\n".join(prototypes))
        .replace("@CONVERSION_PROTOTYPES@", conversions.prototypes(forms))
        .replace("@INLINE_CONVERSIONS@", conversions.inline_definitions(forms))
    )
