"""Datatypes and operations."""

from dataclasses import replace

from .kind import (
    LARGE_ARRAY,
    LARGE_OUT,
    Kind,
    array,
    converted,
    freed_handle,
    handle,
    handle_pointer,
    integer,
    new_handle,
    pointer,
)

KINDS = {
    "blocklength": integer('weft_check_count("@", @, MPI_ERR_ARG)'),
    "index": integer(),
    "displacement": Kind("MPI_Aint @", "int64_t", large=Kind("MPI_Count @", "int64_t")),
    "out_displacement": replace(pointer("MPI_Aint"), passed_as="int64_t *", large=LARGE_OUT),
    "position": replace(
        pointer("int"),
        passed_as="int64_t *",
        local="int64_t @_ = @ ? *@ : 0;",
        value="&@_",
        after="if (!error) *@ = (int)@_;",
        large=LARGE_OUT,
    ),
    "indices": replace(
        converted("const int @[]", "int64_t *", 'weft_check_indices("@", @, $1, &@_)'),
        passed_as="const int64_t *",
        after="free(@_);",
        large=LARGE_ARRAY,
    ),
    "displacements": replace(
        array("const MPI_Aint"), passed_as="const int64_t *", large=LARGE_ARRAY
    ),
    "datatypes": replace(
        converted(
            "const MPI_Datatype @[]", "weft_datatype **", 'weft_check_datatypes("@", @, $1, &@_)'
        ),
        after="free(@_);",
    ),
    "datatype": handle("MPI_Datatype", "weft_datatype", "datatype"),
    "newtype": new_handle("MPI_Datatype", "weft_datatype", "datatype"),
    "inout_datatype": handle_pointer("MPI_Datatype", "weft_datatype", "datatype"),
    "freed_datatype": freed_handle("MPI_Datatype", "weft_datatype", "datatype"),
    "op": handle("MPI_Op", "weft_op", "op"),
    "new_op": new_handle("MPI_Op", "weft_op", "op"),
    "freed_op": freed_handle("MPI_Op", "weft_op", "op"),
    "user_fn": replace(
        pointer("MPI_User_function"),
        passed_as="weft_op",
        value="(weft_op){.function = @}",
        large=replace(
            pointer("MPI_User_function_c"), passed_as="weft_op", value="(weft_op){.function_c = @}"
        ),
    ),
}
