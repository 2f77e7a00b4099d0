"""The buffers of messages and collectives, and their other parameters."""

from dataclasses import dataclass

from .kind import Kind


def buffer(declaration: str) -> Kind:
    """Its arguments are its count and its datatype."""
    check = 'weft_check_buffer("@", @, "$1", $1, "$2", $2, &@_)'
    return Kind(declaration, "weft_buffer", "weft_buffer @_ = {0};", check, "@_", absorbs=2)


def blocks(declaration: str, checker: str) -> Kind:
    """Its arguments are counts, displacements, one datatype or many, and whom it is for."""
    arrays = 'WEFT_NUMBERS($1), WEFT_NUMBERS($2), "$3", $3'
    return Kind(
        declaration,
        "const weft_buffer *",
        local="weft_room @_; @_.at = NULL;",
        check=f'{checker}("@", @, {arrays}, weft_count_$4(comm_), &@_)',
        value="@_.at",
        after="weft_room_free(&@_);",
        absorbs=3,
    )


@dataclass(frozen=True)
class Option:
    """A further argument of a parameter in the table."""

    only_if: str = ""  # otherwise it is not read, and the work gets no type or no list
    check: str = ""


def each(who: str) -> Option:
    """A block for each of these, so that where there are none, the buffer is not needed."""
    count = f"weft_count_{who}(comm_)"
    return Option(only_if=f"{count} > 0", check=f'weft_check_blocks("@", {count}, &@_)')


def own_block(sent: str, received: str) -> Option:
    return Option(check=f"weft_check_own_block({sent}, {received})")


OPTIONS = {
    # Who passes it.
    "at_root": Option(only_if="weft_is_root(root, comm_)"),
    "at_members": Option(only_if="root >= 0"),
    "unless_idle": Option(only_if="root != MPI_PROC_NULL"),
    "for_destinations": Option(only_if="weft_count_destinations(comm_) > 0"),
    "or_in_place": Option(only_if="(@ != MPI_IN_PLACE || comm_->local)"),
    "or_in_place_at_root": Option(only_if="(@ != MPI_IN_PLACE || !weft_is_root(root, comm_))"),
    "or_null_at_first": Option(only_if="(@ || comm_->rank > 0 || sendbuf == MPI_IN_PLACE)"),
    "unless_no_op": Option(only_if="op != MPI_NO_OP"),
    # How many blocks it has.
    "each_rank": Option(check='weft_check_blocks("@", comm_->size, &@_)'),
    "each_peer": Option(check='weft_check_blocks("@", weft_count_peers(comm_), &@_)'),
    "each_source": each("sources"),
    "each_destination": each("destinations"),
    # What it may not overlap.
    "apart_from_inbuf": Option(check='weft_check_apart("inbuf", &inbuf_, "@", &@_)'),
    "apart_from_sendbuf": Option(check="weft_check_separate(&sendbuf_, &@_)"),
    "apart_from_shares": Option(
        check="sendbuf == MPI_IN_PLACE ? MPI_SUCCESS : weft_check_separate(&sendbuf_.whole, &@_)"
    ),
    "each_apart_from_sendbuf": Option(
        check="weft_check_separate_lists(sendbuf_.at, @_.at, weft_count_peers(comm_))"
    ),
    "gathers_sendbuf": own_block("sendbuf_", "weft_own_elements(@_, recvcount, comm_)"),
    "lists_sendbuf": own_block("sendbuf_", "weft_own_entry(@_.at, comm_)"),
    "scattered": own_block("weft_own_elements(sendbuf_, sendcount, comm_)", "@_"),
    "listed_in_sendbuf": own_block("weft_own_entry(sendbuf_.at, comm_)", "@_"),
    # What a communicator must be.
    "of_one_group": Option(check="weft_check_one_group(@_)"),
    "with_neighbors": Option(check="weft_check_neighbors(@_)"),
}

LARGE_PLACES = Kind("const MPI_Aint @[]")

KINDS = {
    "in_buffer": buffer("const void *@"),
    "out_buffer": buffer("void *@"),
    "in_varied": blocks("const void *@", "weft_check_varied"),
    "out_varied": blocks("void *@", "weft_check_varied"),
    "in_typed": blocks("const void *@", "weft_check_typed"),
    "out_typed": blocks("void *@", "weft_check_typed"),
    "block_counts": Kind("const int @[]", large=Kind("const MPI_Count @[]")),
    "block_places": Kind("const int @[]", large=LARGE_PLACES),
    "block_addresses": LARGE_PLACES,
    "block_types": Kind("const MPI_Datatype @[]"),
    # A reduce-scatter's vector, and this rank's part of the result.
    "shares": Kind(
        "const void *@",
        "weft_blocks",
        local="weft_blocks @_ = {0}; weft_room @_room; @_room.at = NULL;",
        check="weft_check_shares(@, recvbuf, WEFT_NUMBERS($1), $2, comm_, &@_room, &@_)",
        value="@_",
        after="weft_room_free(&@_room);",
        absorbs=2,
    ),
    "share": Kind(
        "void *@",
        "weft_buffer",
        local="weft_buffer @_ = {0};",
        check='weft_check_buffer("@", @, "$1", $1[comm_->rank], "$2", $2, &@_)',
        value="@_",
    ),
    "root": Kind(
        "int @",
        check="comm_->local ? weft_check_remote_root(@, comm_) : weft_check_root(@, comm_)",
    ),
    "reduction": Kind(
        "MPI_Op @",
        "const weft_reduction *",
        "weft_reduction @_;",
        "weft_check_reduction(@, $1, &@_)",
        "&@_",
    ),
}
