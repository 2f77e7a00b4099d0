"""The procedures' bodies, in C. Each calls C's function of the same prefix, MPI_ or PMPI_."""

from arguments import Argument
from entries import definition
from procedures import Procedure

HEADERS = ['"fortran/callbacks.h"', '"fortran/sentinels.h"']
OWNERS = ("comm", "comm_old", "local_comm", "win", "fh", "session")  # of the error handler


def parameters(procedure: Procedure) -> dict[str, str]:
    """The type of each, by its name. The lengths of strings come last."""
    own = {argument.name: f"{argument.c_type} *" for argument in procedure.arguments}
    return own | {f"{a.name}_length": "size_t " for a in procedure.arguments if a.is_string}


def symbol(procedure: Procedure, name: str) -> str:
    return name.lower() + ("" if procedure.is_bound else "_")


def signature(procedure: Procedure, name: str) -> str:
    """A profiler may replace an MPI_ name, even where the link is static."""
    weak = "" if name.startswith("P") else "__attribute__((weak)) "
    declared = ", ".join(c_type + parameter for parameter, c_type in parameters(procedure).items())
    result = procedure.returns or "void"
    return f"WEFT_PUBLIC {weak}{result} {symbol(procedure, name)}({declared or 'void'})"


def body(procedure: Procedure, prefix: str) -> list[str]:
    def fill(fragment: str, argument: Argument) -> str:
        return fragment.replace("@", argument.name)

    converted = procedure.converted
    values = {a.name: fill(a.value, a) for a in converted}
    values |= {name: fill(value, a) for a in converted for name, value in a.overrides.items()}
    call = f"{prefix}{procedure.c_name}({', '.join(values.values())})"
    if not procedure.has_ierror:
        return [f"return {call};" if procedure.returns else f"{call};"]
    owners = [a.name for a in converted if a.name in OWNERS and a.intent != "out"]
    owner = f"weft_handle_fromint(*{owners[0]})" if owners else "NULL"
    bound = str(procedure.is_bound).lower()
    entry = f'"{procedure.c_name}", {owner}, .defers = {str(procedure.agrees).lower()}'
    return [
        f"weft_binding call = {{{{{entry}}}, .is_bound = {bound}}};",
        *(fill(a.before, a) for a in converted if a.before),
        f"{'' if procedure.agrees else 'if (!call.error) '}call.error = {call};",
        *(fill(a.after, a) for a in converted if a.after),
        "weft_give_error(ierror, call.error);",
    ]


def definitions(procedures: list[Procedure], prefix: str, for_own_mpif: bool) -> list[str]:
    """Procedures that do the same, as most do in all three bindings, are one function."""
    texts = []
    first_with: dict[str, str] = {}

    def define(procedure: Procedure, name: str, lines: list[str]) -> None:
        statements = "\n".join(lines)
        head = signature(procedure, name)
        own = symbol(procedure, name)
        if first_with.setdefault(statements, own) == own:
            texts.append(definition(head, lines))
        else:
            texts.append(f'{head} __attribute__((alias("{first_with[statements]}")));\n')

    for procedure in (p for p in procedures if p.generated):
        for name in procedure.external_names:
            define(procedure, prefix + name, body(procedure, prefix))
        if for_own_mpif and not procedure.f08 and (mpif_name := procedure.mpif_name(prefix)):
            callee = symbol(procedure, prefix + procedure.name)
            define(procedure, mpif_name, [f"{callee}({', '.join(parameters(procedure))});"])
    return texts


def source(procedures: list[Procedure], prefix: str, for_own_mpif: bool = True) -> str:
    """Weft's own mpif.h calls many procedures by other names, which no other header needs."""
    includes = [f"#include {name}" for name in HEADERS]
    quiet = '#pragma GCC diagnostic ignored "-Wdeprecated-declarations"'
    return "\n".join([*includes, quiet, "", *definitions(procedures, prefix, for_own_mpif)])
