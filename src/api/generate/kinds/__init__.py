"""The kinds of parameter: how each is declared, checked, and passed to the code that does the work.

In the C fragments, `@` is the parameter's name, `@_` is what it has been turned into, and `$1` is
the first of its arguments in the table. The checks are in checks.h.
"""

from . import (
    attributes,
    buffers,
    communicators,
    datatypes,
    environment,
    errors,
    files,
    messages,
    plain,
    processes,
    tools,
    windows,
)
from .kind import Kind

KINDS: dict[str, Kind] = {
    name: kind
    for module in (
        attributes,
        buffers,
        communicators,
        datatypes,
        environment,
        errors,
        files,
        messages,
        plain,
        processes,
        tools,
        windows,
    )
    for name, kind in module.KINDS.items()
}

# Checks that others rest on come first. So do those that choose the error handler.
CHECKED_FIRST = [
    "comm",
    "freed_comm",
    "root",
    "session",
    "win",
    "first_session_errhandler",
    "first_comm_errhandler",
]
