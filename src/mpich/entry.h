/* What every entry point of MPICH's ABI needs: its two names, and the translation of single values.
 * mpich/constants.h has the translations that follow from the table, and mpich/entries.h the
 * standard's functions that the entry points call. Both are generated. */
#pragma once

#include "api/call.h"
#include "mpich/constants.h"
#include "mpich/entries.h"

/* Begins the definition of PMPI_NAME, and gives it the name MPI_NAME, which a profiler may replace.
 * In C it is mpich_NAME, since mpi.h declares those names with the standard's types. Attributes
 * that stand before it apply to the function. */
#define MPICH_ENTRY(returns, name, ...)                                      \
    WEFT_EXPORT returns mpich_##name(__VA_ARGS__) __asm__("PMPI_" #name);    \
    WEFT_EXPORT returns mpich_weak_##name(__VA_ARGS__) __asm__("MPI_" #name) \
        __attribute__((weak, alias("PMPI_" #name)));                         \
    returns mpich_##name(__VA_ARGS__)

/* ---- Errors */

int mpich_error_in(int code);
int mpich_error_out(int code);

WEFT_COLD int mpich_failed(int error);

/* What a call returns to the program. */
static inline int mpich_returned(int error)
{
    return weft_unlikely(error) ? mpich_failed(error) : MPI_SUCCESS;
}

/* Gives the error handler an error that arose outside the standard's function. */
WEFT_COLD int mpich_raise(const char *call, int error);
WEFT_COLD int mpich_no_memory(const char *call);

/* ---- Datatypes */

enum {
    MPICH_BASIC_DATATYPE_ROWS = 128
};

typedef struct {
    int handle;
    MPI_Datatype standard;
} mpich_basic_datatype;

extern const mpich_basic_datatype mpich_basic_datatypes[MPICH_BASIC_DATATYPE_ROWS];

MPI_Datatype mpich_other_datatype_in(int handle);

/* A row that is empty holds the handle 0, for which its NULL is no datatype either. */
static inline void *mpich_datatype_in(int handle)
{
    const mpich_basic_datatype *row =
        &mpich_basic_datatypes[(unsigned)handle % MPICH_BASIC_DATATYPE_ROWS];
    return weft_likely(row->handle == handle) ? row->standard : mpich_other_datatype_in(handle);
}

int mpich_datatype_out(const void *handle);

/* ---- Special values */

/* MPICH's MPI_IN_PLACE and MPI_BUFFER_AUTOMATIC are the negatives of the standard's. The two trade
 * places, since an empty buffer may have any address. */
static inline void *mpich_swap_address(const void *address, const void *special)
{
    const intptr_t value = (intptr_t)address;
    const uintptr_t limit = (uintptr_t)special;
    if (__builtin_expect_with_probability((uintptr_t)value + limit <= 2 * limit, false, 1)) {
        return (void *)-value;
    }
    return (void *)value;
}

static inline MPI_Offset mpich_displacement_in(MPI_Offset displacement)
{
    return displacement == (int)displacement ? mpich_file_displacement_in((int)displacement)
                                             : displacement;
}
