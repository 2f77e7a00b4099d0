"""Dynamic processes. Only the root reads most of their arguments, so the work checks those."""

from .kind import Kind

KINDS = {
    "root_string": Kind("const char *@"),
    "root_ints": Kind("const int @[]"),
    "root_infos": Kind("const MPI_Info @[]"),
    "in_commands": Kind("char *@[]"),
    "in_argvs": Kind("char **@[]"),
    "out_errcodes": Kind("int @[]"),
}
