"""Sessions, and the error handlers that are given to an object when it is made."""

from dataclasses import replace

from .attributes import callback
from .kind import Kind, converted, freed_handle, handle, pointer


def errhandler(check: str, noun: str) -> Kind:
    return converted("MPI_Errhandler @", "weft_errhandler *", f"{check}(WEFT_KIND_{noun}, @, &@_)")


def first_errhandler(noun: str) -> Kind:
    """It also handles the errors of the call that it is passed to."""
    return replace(
        errhandler("weft_check_first_errhandler", noun),
        after=f"if (error) weft_blame_first_errhandler(@_, MPI_{noun}_NULL);",
    )


KINDS = {
    "session": handle("MPI_Session", "weft_session", "session"),
    "out_session": pointer("MPI_Session"),
    "freed_session": freed_handle("MPI_Session", "weft_session", "session"),
    "any_session": Kind("MPI_Session @"),
    "session_errhandler": errhandler("weft_check_errhandler_for", "SESSION"),
    "session_errhandler_fn": callback("MPI_Session_errhandler_function"),
    "first_session_errhandler": first_errhandler("SESSION"),
    "first_comm_errhandler": first_errhandler("COMM"),
}
