"""The statements with which an entry point calls src/check. Each may be empty."""

from kinds import KINDS
from table import Function, Parameter

IF_CHECKING = "if (weft_checking() && !error)"

# The options of a buffer that has an equal block for each of several ranks.
BLOCKS = {
    "each_rank": "comm_->size",
    "each_peer": "weft_count_peers(comm_)",
    "each_source": "weft_count_sources(comm_)",
    "each_destination": "weft_count_destinations(comm_)",
}


def before(function: Function) -> str:
    call = function.options.get("checked")
    return f"{IF_CHECKING} error = weft_checked_{call};" if call else ""


def before_agreeing(function: Function, usable: str) -> str:
    """The other ranks make this call, so one whose arguments are wrong must make it too."""
    call = function.options.get("checked")
    statement = f"if (weft_checking() && {usable}) weft_keep_first(&error, weft_checked_{call});"
    return statement if call else ""


def made(function: Function, parameter: Parameter) -> str:
    """A hot send or receive tells src/check in its work, and so spares a second test. An info
    object may outlast MPI."""
    handle = f"{parameter.name}_handle"
    told = "hot" in function.options and "collective" not in function.options
    is_new = "weft_check_new" in KINDS[parameter.kind].check and "info" not in parameter.kind
    return f"{IF_CHECKING} weft_checked_made({handle});" if is_new and not told else ""


def side(buffer: Parameter) -> str:
    value = f"{buffer.name}_"
    if buffer.kind.endswith(("_varied", "_typed")):
        return f"weft_listed_side({value}.at, weft_count_{buffer.arguments[3]}(comm_))"
    if buffer.kind == "shares":
        return f"(weft_collective_side){{{value}, comm_->size, true}}"
    count = next((BLOCKS[a] for a in buffer.arguments if a in BLOCKS), "1")
    return f"weft_equal_side({value}, {count})"


def collective(function: Function, plan: str) -> str:
    fields = []
    for parameter in function.parameters:
        if parameter.name == "buffer":
            fields.append(f".sent = weft_is_root(root, comm_) ? {side(parameter)} : WEFT_NO_SIDE")
            fields.append(
                f".received = weft_is_root(root, comm_) ? WEFT_NO_SIDE : {side(parameter)}"
            )
        elif parameter.name in ("sendbuf", "recvbuf"):
            fields.append(
                f".{'sent' if parameter.name == 'sendbuf' else 'received'} = {side(parameter)}"
            )
        elif parameter.name in ("root", "op"):
            fields.append(f".{parameter.name} = {parameter.name}")
    fields.append(f".flow = WEFT_FLOW_{flow(function)}")
    return (
        f"{IF_CHECKING} weft_checked_collective({plan}, &(weft_collective){{{', '.join(fields)}}});"
    )


def flow(function: Function) -> str:
    names = [parameter.name for parameter in function.parameters]
    if "root" in names:
        return "FROM_ROOT" if function.name.startswith(("Bcast", "Scatter")) else "TO_ROOT"
    if function.name.startswith("Reduce_scatter"):
        return "SHARES"
    return "NEIGHBORS" if function.name.startswith("Neighbor") else "ALL"
