"""The buffers of messages and collectives, and their other parameters."""

from dataclasses import dataclass

from .kind import Kind


def buffer(declaration: str) -> Kind:
    """Absorbs its count and its datatype. Its further arguments are in BUFFER_OPTIONS."""
    check = 'weft_check_buffer("@", @, "$1", $1, "$2", $2, &@_)'
    return Kind(declaration, "weft_buffer", "weft_buffer @_ = {0};", check, "@_")


@dataclass(frozen=True)
class BufferOption:
    only_if: str = ""  # otherwise the work gets a buffer with no type
    check: str = ""


BUFFER_OPTIONS = {
    "or_in_place": BufferOption(only_if="@ != MPI_IN_PLACE"),
    "or_in_place_at_root": BufferOption(only_if="(@ != MPI_IN_PLACE || comm_->rank != root)"),
    "at_root": BufferOption(only_if="comm_->rank == root"),
    "each_rank": BufferOption(check='weft_check_blocks("@", comm_->size, &@_)'),
    "apart_from_sendbuf": BufferOption(check='weft_check_apart("sendbuf", &sendbuf_, "@", &@_)'),
    "apart_from_inbuf": BufferOption(check='weft_check_apart("inbuf", &inbuf_, "@", &@_)'),
    "as_long_as_sendbuf": BufferOption(check="weft_check_amounts(&sendbuf_, 1, &@_, comm_->size)"),
    "one_sendbuf_each": BufferOption(
        check="weft_check_amounts(&sendbuf_, comm_->size, &@_, comm_->size)"
    ),
}

KINDS = {
    "in_buffer": buffer("const void *@"),
    "out_buffer": buffer("void *@"),
    "root": Kind("int @", check="weft_check_root(@, comm_)"),
    "reduction": Kind(
        "MPI_Op @",
        "const weft_reduction *",
        "weft_reduction @_;",
        "weft_check_reduction(@, $1, &@_)",
        "&@_",
    ),
}
