"""Windows, and the accesses to them."""

from dataclasses import replace

from .kind import Kind, freed_handle, handle, narrow_result, new_handle, or_null, pointer

WIN = handle("MPI_Win", "weft_window", "win")


def element(declaration: str) -> Kind:
    """One of the parameter `datatype`."""
    check = 'weft_check_buffer("@", @, "", 1, "datatype", datatype, &@_)'
    return Kind(declaration, "weft_buffer", "weft_buffer @_ = {0};", check, "@_")


def disp_unit(c_type: str) -> Kind:
    return Kind(f"{c_type} @", "int64_t", check="weft_check_disp_unit(@)")


KINDS = {
    "win": WIN,
    "win_or_null": or_null(WIN, "MPI_WIN_NULL"),
    "new_win": new_handle("MPI_Win", "weft_window", "win"),
    "freed_win": freed_handle("MPI_Win", "weft_window", "win"),
    "window_base": Kind("void *@"),
    "disp_unit": replace(disp_unit("int"), large=disp_unit("MPI_Aint")),
    "out_disp_unit": narrow_result("MPI_Aint", large=pointer("MPI_Aint")),
    "target_rank": Kind("int @", check='weft_check_peer("@", @, win_->comm, false)'),
    # With its argument, the count, it makes a buffer that has no base yet.
    "target_type": Kind(
        "MPI_Datatype @",
        "weft_buffer",
        "weft_buffer @_ = {0};",
        'weft_check_elements("the target", "$1", $1, "@", @, &@_)',
        "@_",
        absorbs=1,
    ),
    "in_element": element("const void *@"),
    "out_element": element("void *@"),
    "assert": Kind("int @", check="weft_check_assert(@)"),
    "lock_type": Kind("int @", check="weft_check_lock_type(@)"),
}
