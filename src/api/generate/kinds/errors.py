"""Error codes and error handlers."""

from dataclasses import replace

from .kind import Kind, callback, converted, freed_handle, pointer

OWNERS = ["Comm", "File", "Session", "Win"]


def errhandler(owner: str, checker: str = "weft_check_errhandler_for") -> Kind:
    check = f"{checker}(WEFT_KIND_{owner.upper()}, @, &@_)"
    return converted("MPI_Errhandler @", "weft_errhandler *", check)


def first_errhandler(owner: str) -> Kind:
    """One for an object that is being made. It also handles the errors of that call."""
    after = f"if (error) weft_blame_first_errhandler(@_, MPI_{owner.upper()}_NULL);"
    return replace(errhandler(owner, "weft_check_first_errhandler"), after=after)


def function(owner: str) -> Kind:
    return replace(callback(f"MPI_{owner}_errhandler_function"), check='weft_check_pointer("@", @)')


KINDS = {
    "errorcode": Kind("int @", check="weft_check_errorcode(@)"),
    **{f"{owner.lower()}_errhandler": errhandler(owner) for owner in OWNERS},
    **{f"{owner.lower()}_errhandler_fn": function(owner) for owner in OWNERS},
    "first_comm_errhandler": first_errhandler("Comm"),
    "first_session_errhandler": first_errhandler("Session"),
    "out_errhandler": pointer("MPI_Errhandler"),
    "freed_errhandler": freed_handle("MPI_Errhandler", "weft_errhandler", "errhandler"),
}
