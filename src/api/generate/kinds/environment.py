"""Start-up and errors."""

from .kind import Kind, pointer

KINDS = {
    "thread_level": Kind("int @", check="weft_check_thread_level(@)"),
    "errorcode": Kind("int @", check="weft_check_errorcode(@)"),
    "argc": Kind("int *@"),
    "argv": Kind("char ***@"),
    "errhandler": Kind("MPI_Errhandler @", check="weft_check_errhandler(@)"),
    "out_errhandler": pointer("MPI_Errhandler"),
}
