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
    or_null,
    pointer,
)

NOT_NEGATIVE = 'weft_check_count("@", @, MPI_ERR_COUNT)'
DATATYPE = handle("MPI_Datatype", "weft_datatype", "datatype")
NEW_TYPE = new_handle("MPI_Datatype", "weft_datatype", "datatype")

KINDS = {
    "blocklength": integer('weft_check_count("@", @, MPI_ERR_ARG)'),
    # An index here is a number of elements, and counts from 0 in Fortran too.
    "index": integer(),
    "large_count": Kind("MPI_Count @", "int64_t", check=NOT_NEGATIVE),
    "byte_count": Kind(
        "MPI_Aint @",
        "int64_t",
        check=NOT_NEGATIVE,
        large=Kind("MPI_Count @", "int64_t", check=NOT_NEGATIVE),
    ),
    "byte_position": replace(pointer("MPI_Aint"), passed_as="int64_t *", large=LARGE_OUT),
    "in_packed": Kind("const void *@"),
    "out_packed": Kind("void *@"),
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
    # Decoding checks these, since it knows how much of each it fills.
    "decoded_ints": Kind("int @[]"),
    "decoded_aints": Kind("MPI_Aint @[]"),
    "decoded_counts": Kind("MPI_Count @[]"),
    "decoded_datatypes": Kind("MPI_Datatype @[]"),
    "datatype": DATATYPE,
    "datatype_or_null": or_null(DATATYPE, "MPI_DATATYPE_NULL"),
    "newtype": NEW_TYPE,
    # Decoding tells which form of its constructor made a type.
    "constructed_type": replace(
        NEW_TYPE,
        large=replace(
            NEW_TYPE, after=f"if (@_) {{ @_->arguments.large = true; }} {NEW_TYPE.after}"
        ),
    ),
    "predefined_type": replace(
        pointer("MPI_Datatype"),
        passed_as="weft_datatype **",
        local="weft_datatype *@_ = NULL;",
        value="&@_",
        after="if (!error) error = weft_give_predefined(@_, @);",
    ),
    "out_datatype": pointer("MPI_Datatype"),
    "inout_datatype": handle_pointer("MPI_Datatype", "weft_datatype", "datatype"),
    "freed_datatype": freed_handle("MPI_Datatype", "weft_datatype", "datatype"),
    "op": handle("MPI_Op", "weft_op", "op"),
    "new_op": new_handle("MPI_Op", "weft_op", "op", "MPI_OP_NULL"),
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
