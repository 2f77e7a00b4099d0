"""Communicators, groups and topologies."""

from .kind import Kind, freed_handle, handle, new_handle, or_null, pointer

COMM = handle("MPI_Comm", "weft_comm", "comm")

KINDS = {
    "comm": COMM,
    "comm_or_null": or_null(COMM, "MPI_COMM_NULL"),
    "out_comm": pointer("MPI_Comm"),
    "new_comm": new_handle("MPI_Comm", "weft_comm", "comm"),
    "freed_comm": freed_handle("MPI_Comm", "weft_comm", "comm"),
    "color": Kind("int @", check="weft_check_color(@)"),
    "group": handle("MPI_Group", "weft_group", "group"),
    "new_group": new_handle("MPI_Group", "weft_group", "group"),
    "freed_group": freed_handle("MPI_Group", "weft_group", "group"),
    "ranges": Kind("int @[][3]", check='weft_check_array("@", @, $1)'),
    "ndims": Kind("int @", check='weft_check_natural("@", @, MPI_ERR_DIMS)'),
    # The topology decides how long these are, so the work checks them.
    "topology_ints": Kind("const int @[]"),
    "topology_logicals": Kind("const int @[]"),
    "out_topology_ints": Kind("int @[]"),
    # Were these declared as arrays, gcc would warn that MPI_UNWEIGHTED is an empty one.
    "weights": Kind("const int *@"),
    "out_weights": Kind("int *@"),
}
