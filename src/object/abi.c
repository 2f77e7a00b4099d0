/* The standard ABI, for which nothing is translated. */
#include "object/abi.h"

static void *same_handle(const void *handle)
{
    return (void *)handle;
}

static int same_constant(weft_abi_family family, int value)
{
    (void)family;
    return value;
}

static int same_error(int code)
{
    return code;
}

static void call_op(MPI_User_function *function, void *in, void *inout, int length,
                    MPI_Datatype type)
{
    function(in, inout, &length, &type);
}

static int call_errhandler(weft_kind kind, weft_callback *function, void *handle, int code)
{
    switch (kind) {
    case WEFT_KIND_FILE:
        ((MPI_File_errhandler_function *)function)(&(MPI_File){handle}, &code);
        break;
    case WEFT_KIND_SESSION:
        ((MPI_Session_errhandler_function *)function)(&(MPI_Session){handle}, &code);
        break;
    case WEFT_KIND_WIN:
        ((MPI_Win_errhandler_function *)function)(&(MPI_Win){handle}, &code);
        break;
    default:
        ((MPI_Comm_errhandler_function *)function)(&(MPI_Comm){handle}, &code);
    }
    return code;
}

static void release(weft_callback *function)
{
    (void)function;
}

weft_abi weft_program_abi = {
    .handle_out = same_handle,
    .handle_in = same_handle,
    .constant_out = same_constant,
    .error_in = same_error,
    .call_op = call_op,
    .call_errhandler = call_errhandler,
    .release = release,
    .default_darg = MPI_DISTRIBUTE_DFLT_DARG,
};
