"""Communicators."""

from .kind import Kind, freed_handle, handle, new_handle

KINDS = {
    "comm": handle("MPI_Comm", "weft_comm", "comm"),
    "ignored_comm": Kind("MPI_Comm @"),
    "new_comm": new_handle("MPI_Comm", "weft_comm", "comm"),
    "freed_comm": freed_handle("MPI_Comm", "weft_comm", "comm"),
    "color": Kind("int @", check="weft_check_color(@)"),
}
