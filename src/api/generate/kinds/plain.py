"""Numbers, arrays and addresses that mean nothing to the checks."""

from .kind import LARGE_OUT, Kind, array, integer, narrow_result, pointer

KINDS = {
    "int": Kind("int @"),
    "aint": Kind("MPI_Aint @"),
    "length": Kind("int @", check='weft_check_count("@", @, MPI_ERR_COUNT)'),
    "count": integer('weft_check_count("@", @, MPI_ERR_COUNT)'),
    "natural": Kind("int @", check='weft_check_natural("@", @, MPI_ERR_ARG)'),
    "logical": Kind("int @"),
    "logicals": array("const int"),
    "out_logical": pointer("int"),
    "out_logicals": array("int"),
    "inout_int": pointer("int"),
    "out_int": pointer("int"),
    "inout_ints": array("int"),
    "out_ints": array("int"),
    "out_aint": pointer("MPI_Aint"),
    "string": pointer("const char"),
    "out_string": pointer("char"),  # its argument is the room that it has
    "out_large": LARGE_OUT,
    "out_count": narrow_result("int64_t", large=LARGE_OUT),
    "ints": array("const int"),
    "in_address": Kind("const void *@"),
    "out_address": Kind("void *@"),
}
