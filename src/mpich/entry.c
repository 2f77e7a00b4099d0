#include "mpich/entry.h"

#include "base/added_errors.h"

/* In both ABIs, what a program adds lies above MPI_ERR_LASTCODE. MPICH's is far higher, so the
 * numbers that Weft gives to programs trade places with its own high codes. */
static int swap_added_errors(int code)
{
    const int distance = MPICH_ERR_LASTCODE - MPI_ERR_LASTCODE;
    if (weft_is_added_error(code)) {
        return code + distance;
    }
    return code > WEFT_LAST_ADDED_ERROR && weft_is_added_error(code - distance) ? code - distance
                                                                                : code;
}

_Static_assert((int)WEFT_LAST_ADDED_ERROR == (int)MPICH_ERR_LASTCODE, "the ranges must meet");

int mpich_error_in(int code)
{
    return mpich_error_class_in(swap_added_errors(code));
}

int mpich_error_out(int code)
{
    return swap_added_errors(mpich_error_class_out(code));
}

/* MPICH returns this one class itself, and programs compare the code with it. */
int mpich_failed(int error)
{
    return weft_error_class(error) == MPI_ERR_IN_STATUS ? MPICH_ERR_IN_STATUS
                                                        : mpich_error_out(error);
}

int mpich_raise(const char *call, int error)
{
    weft_enter_anytime(call);
    return weft_leave_anytime(NULL, error);
}

int mpich_no_memory(const char *call)
{
    return mpich_raise(call, weft_fail(MPI_ERR_NO_MEM, "there is no memory for a copy of an array. "
                                                       "Check its count, or free some memory."));
}

const mpich_basic_datatype mpich_basic_datatypes[] = {MPICH_BASIC_DATATYPES};

WEFT_NOINLINE MPI_Datatype mpich_other_datatype_in(int handle)
{
    return mpich_any_datatype_in(handle);
}

WEFT_NOINLINE int mpich_datatype_out(const void *handle)
{
    return mpich_any_datatype_out(handle);
}
