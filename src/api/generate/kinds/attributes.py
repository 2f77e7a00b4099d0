"""Attributes, their keys, and callbacks."""

from dataclasses import replace

from .kind import Kind, callback, pointer

KINDS = {
    "keyval": Kind("int @"),
    "new_keyval": pointer("int"),
    "freed_keyval": pointer("int"),
    "attribute": Kind("void *@"),
    "out_attribute": replace(pointer("void"), passed_as="void **"),
    "attribute_state": Kind("void *@"),
    "copy_fn": callback("MPI_Copy_function"),
    "delete_fn": callback("MPI_Delete_function"),
    "comm_copy_attr_fn": callback("MPI_Comm_copy_attr_function"),
    "comm_delete_attr_fn": callback("MPI_Comm_delete_attr_function"),
    "type_copy_attr_fn": callback("MPI_Type_copy_attr_function"),
    "type_delete_attr_fn": callback("MPI_Type_delete_attr_function"),
    "win_copy_attr_fn": callback("MPI_Win_copy_attr_function"),
    "win_delete_attr_fn": callback("MPI_Win_delete_attr_function"),
}
