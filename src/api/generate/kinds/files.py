"""Files and data representations."""

from dataclasses import replace

from .attributes import callback
from .kind import Kind, converted, freed_handle, handle, pointer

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
    "file_or_null": replace(FILE, check=f"@ == MPI_FILE_NULL ? MPI_SUCCESS : {FILE.check}"),
    "out_file": pointer("MPI_File"),
    # The work blames a file that it frees.
    "freed_file": replace(
        freed_handle("MPI_File", "weft_file", "file"), after=f"if (!@_) {{ {BLAME} }}"
    ),
    "any_file": Kind("MPI_File @"),
    # A string in a call that has no file yet, and so has the error handler of MPI_FILE_NULL.
    "file_string": replace(pointer("const char"), after="if (error) weft_blame_file(NULL);"),
    "offset": Kind("MPI_Offset @"),
    "out_offset": pointer("MPI_Offset"),
    "file_errhandler": converted(
        "MPI_Errhandler @", "weft_errhandler *", "weft_check_errhandler_for(WEFT_KIND_FILE, @, &@_)"
    ),
    "file_errhandler_fn": callback("MPI_File_errhandler_function"),
    "conversion_fn": CONVERTER,
    "extent_fn": pointer("MPI_Datarep_extent_function"),
}
