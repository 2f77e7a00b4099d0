"""Start-up, sessions, info objects, and handles as numbers."""

from dataclasses import replace

from .kind import Kind, freed_handle, handle, new_handle, pointer

HANDLES = ["Comm", "Datatype", "Errhandler", "File", "Group", "Info"]
HANDLES += ["Message", "Op", "Request", "Session", "Win"]

KINDS = {
    "thread_level": Kind("int @", check="weft_check_thread_level(@)"),
    "argc": Kind("int *@"),
    "argv": Kind("char ***@"),
    "in_argv": Kind("char *@[]"),
    "profiling_level": Kind("const int @, ...", "int"),
    "memory_size": Kind("MPI_Aint @", check='weft_check_natural("@", @, MPI_ERR_SIZE)'),
    "baseptr": replace(pointer("void"), passed_as="void **"),
    "logical_bytes": pointer("void"),
    "session": handle("MPI_Session", "weft_session", "session"),
    "out_session": pointer("MPI_Session"),
    "freed_session": freed_handle("MPI_Session", "weft_session", "session"),
    # The first takes MPI_INFO_NULL, and the others do not.
    "info": handle("MPI_Info", "weft_info", "info"),
    "info_object": handle("MPI_Info", "weft_info", "info_object"),
    "freed_info": freed_handle("MPI_Info", "weft_info", "info_object"),
    "new_info": replace(
        new_handle("MPI_Info", "weft_info", "info"), check='weft_check_new_info("@", @, &@_handle)'
    ),
    "info_key": Kind("const char *@", check="weft_check_info_key(@)"),
    "info_value": Kind("const char *@", check="weft_check_info_value(@)"),
    "out_info_value": Kind("char *@"),  # its argument is the room that it has
    **{f"any_{name.lower()}": Kind(f"MPI_{name} @") for name in HANDLES},
}
