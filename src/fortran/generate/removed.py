"""Calls that MPI 3 removed, and that Fortran programs still make. Each is its successor, with
INTEGERs for addresses. MPI_ADDRESS is not among them, since no address fits an INTEGER.
"""

from dataclasses import replace

from arguments import ADDRESS, Argument

SUCCESSORS = {
    "MPI_Errhandler_create": "MPI_Comm_create_errhandler",
    "MPI_Errhandler_get": "MPI_Comm_get_errhandler",
    "MPI_Errhandler_set": "MPI_Comm_set_errhandler",
    "MPI_Type_hindexed": "MPI_Type_create_hindexed",
    "MPI_Type_hvector": "MPI_Type_create_hvector",
    "MPI_Type_struct": "MPI_Type_create_struct",
    "MPI_Type_extent": "MPI_Type_get_extent",
    "MPI_Type_lb": "MPI_Type_get_extent",
    "MPI_Type_ub": "MPI_Type_get_extent",
}

# The one result of each of those that ask about bounds.
BOUNDS = {"MPI_Type_extent": "@_", "MPI_Type_lb": "lb_", "MPI_Type_ub": "lb_ + @_"}


def narrowed(name: str, argument: Argument) -> Argument:
    if argument.type != ADDRESS:
        return argument
    narrow = replace(argument, type="integer", c_type="int")
    if argument.shape:
        before = "MPI_Aint *@_ = weft_addresses_from(&call, @, *count);"
        return replace(narrow, before=before, value="@_", after="free(@_);")
    if name not in BOUNDS:
        return narrow
    result = replace(narrow, before="MPI_Aint @_ = 0;", value="&@_")
    if argument.name == "lb":
        return replace(result, type="")
    return replace(result, after=f"*@ = weft_narrowed({BOUNDS[name]});")
