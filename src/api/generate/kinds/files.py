"""Files and data representations."""

from dataclasses import replace

from .kind import Kind, freed_handle, handle, or_null, pointer

BLAME = "if (error) weft_blame_file(@_);"
FILE = replace(handle("MPI_File", "weft_file", "file"), after=BLAME)

CONVERTER = Kind(
    "MPI_Datarep_conversion_function *@",
    "weft_converter",
    value="(weft_converter){.function = @}",
    large=Kind(
        "MPI_Datarep_conversion_function_c *@",
        "weft_converter",
        value="(weft_converter){.function_c = @}",
    ),
)

KINDS = {
    "file": FILE,
    "file_or_null": or_null(FILE, "MPI_FILE_NULL"),
    "out_file": pointer("MPI_File"),
    # The work blames a file that it frees.
    "freed_file": replace(
        freed_handle("MPI_File", "weft_file", "file"), after=f"if (!@_) {{ {BLAME} }}"
    ),
    # A string in a call that has no file yet, and so has the error handler of MPI_FILE_NULL.
    "file_string": replace(pointer("const char"), after="if (error) weft_blame_file(NULL);"),
    "offset": Kind("MPI_Offset @"),
    "out_offset": pointer("MPI_Offset"),
    "conversion_fn": CONVERTER,
    "extent_fn": pointer("MPI_Datarep_extent_function"),
}
