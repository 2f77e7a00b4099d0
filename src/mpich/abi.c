/* MPICH's ABI, as the rest of Weft sees it: see object/abi.h. */
#include "mpich/closures.h"

static void *handle_out(const void *handle)
{
    return (void *)(uintptr_t)(uint32_t)mpich_handle_out(handle);
}

static void *handle_in(const void *handle)
{
    return mpich_handle_in(weft_handle_toint(handle));
}

static int constant_out(weft_abi_family family, int value)
{
    switch (family) {
    case WEFT_ABI_ERROR:
        return mpich_error_out(value);
    case WEFT_ABI_RANK:
        return mpich_rank_out(value);
    case WEFT_ABI_TAG:
        return mpich_tag_out(value);
    default:
        return mpich_cb_safety_out(value);
    }
}

static void call_op(MPI_User_function *standard, void *in, void *inout, int length,
                    MPI_Datatype type)
{
    typedef void plain(void *in, void *inout, int *length, int *type);
    typedef void by_proxy(void *in, void *inout, int length, int type, weft_callback *function);
    typedef void with_state(void *in, void *inout, MPI_Count length, int type, void *state);

    weft_callback *function = (weft_callback *)standard;
    const mpich_closure *closure = mpich_closure_of(function);
    int handle = mpich_datatype_out(type);
    if (!closure) {
        ((plain *)function)(in, inout, &length, &handle);
    } else if (closure->proxy) {
        ((by_proxy *)closure->proxy)(in, inout, length, handle, closure->function);
    } else {
        ((with_state *)closure->function)(in, inout, length, handle, closure->state);
    }
}

/* The handle is as wide as a file's, and the others are its low half. */
static int call_errhandler(weft_kind kind, weft_callback *function, void *standard, int error)
{
    typedef void plain(mpich_file * handle, int *code, ...);
    typedef void by_proxy(int kind, mpich_file *handle, int *code, weft_callback *function);
    typedef void with_state(mpich_file handle, int code, void *state);

    const mpich_closure *closure = mpich_closure_of(function);
    mpich_file handle = mpich_handle_out(standard);
    int code = mpich_error_out(error);
    if (!closure) {
        ((plain *)function)(&handle, &code);
        return mpich_error_in(code);
    }
    if (closure->proxy) {
        const int owner = kind == WEFT_KIND_FILE ? 1 : kind == WEFT_KIND_WIN ? 2 : 0;
        ((by_proxy *)closure->proxy)(owner, &handle, &code, closure->function);
        return MPI_SUCCESS; /* Those bindings would call the handler again for any other code. */
    }
    ((with_state *)closure->function)(handle, code, closure->state);
    return error;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "MPICH's ABI needs a 64-bit little-endian machine.");

__attribute__((constructor)) static void take_over(void)
{
    weft_program_abi = (weft_abi){
        .handle_out = handle_out,
        .handle_in = handle_in,
        .constant_out = constant_out,
        .error_in = mpich_error_in,
        .call_op = call_op,
        .call_errhandler = call_errhandler,
        .release = mpich_closure_release,
        .default_darg = MPICH_DISTRIBUTE_DFLT_DARG,
    };
}
