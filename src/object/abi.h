/* The ABI that the program was built for. Inside, Weft has only the standard's handles and
 * constants. The entry points of another ABI translate what passes through them (see src/mpich),
 * and this translates the rest: what callbacks get and return, and the values in messages. */
#pragma once

#include "object/handle.h"

/* The families of constants that reach a program other than through an entry point. */
typedef enum {
    WEFT_ABI_ERROR,
    WEFT_ABI_RANK,
    WEFT_ABI_TAG,
    WEFT_ABI_SAFETY,
} weft_abi_family;

/* A program's function, of no particular type. */
typedef void weft_callback(void);

/* `out` is towards the program, and `in` towards Weft. A handle of another ABI is an int, in the
 * low half of a pointer. */
typedef struct {
    void *(*handle_out)(const void *handle);
    void *(*handle_in)(const void *handle);
    int (*constant_out)(weft_abi_family family, int value);
    int (*error_in)(int code);

    /* These are given Weft's handles and codes. */
    void (*call_op)(MPI_User_function *function, void *in, void *inout, int length,
                    MPI_Datatype type);
    int (*call_errhandler)(weft_kind kind, weft_callback *function, void *handle, int code);

    /* The operation or error handler that has this function has been freed. */
    void (*release)(weft_callback *function);

    /* MPI_DISTRIBUTE_DFLT_DARG is not translated, since the standard's is also a valid length. */
    int default_darg;
} weft_abi;

/* It is the standard's, unless the library replaces it as it is loaded. */
extern weft_abi weft_program_abi;

static inline int weft_rank_out(int rank)
{
    return weft_program_abi.constant_out(WEFT_ABI_RANK, rank);
}

static inline int weft_error_out(int code)
{
    return weft_program_abi.constant_out(WEFT_ABI_ERROR, code);
}

/* A key's number is a handle in all but its type. */
static inline int weft_keyval_out(int key)
{
    return weft_handle_toint(weft_program_abi.handle_out((void *)(uintptr_t)(unsigned)key));
}

static inline int weft_keyval_in(int key)
{
    return weft_handle_toint(weft_program_abi.handle_in(weft_handle_fromint(key)));
}
