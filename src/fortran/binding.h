/* What the generated bindings turn Fortran's arguments into C's with.
 *
 * Most need nothing: an INTEGER is an int, a LOGICAL is an int that is 0 or 1, and a status is an
 * MPI_Status in all three bindings.
 *
 * All but what only mpi_f08 needs is compiled again for MPICH's ABI, by src/mpich/fortran. The
 * include path gives each ABI its own mpi.h and common_blocks.h. */
#pragma once

#include "api/fortran/fortran.h"
#include "object/handle.h"

#include <limits.h>
#include <stdlib.h>

#define WEFT_PUBLIC __attribute__((visibility("default")))
#define WEFT_ALIAS(name, original) \
    WEFT_PUBLIC extern __typeof__(original)(name) __attribute__((weak, alias(#original)))

/* A callback of Fortran's reads a handle or an int from the start of a pointer. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
               "The Fortran bindings need a 64-bit little-endian machine: set WEFT_FORTRAN=OFF.");

/* C's handle holds Fortran's number, whether it is a pointer or an int. */
#define WEFT_C_HANDLE(type, number) ((type)(intptr_t)(number))
#define WEFT_FORTRAN_HANDLE(handle) ((int)(intptr_t)(handle))

/* One call. Once a conversion has failed, and raised its error, the others do nothing. */
typedef struct {
    weft_fortran_entry entry;
    bool is_bound; /* The procedure is BIND(C), which decides the form of descriptors. */
    int error;
    weft_section_copies *copies;
    void *latest_copy;
} weft_binding;

/* Fortran 2008's ierror is optional. */
static inline void weft_give_error(int *ierror, int error)
{
    if (ierror) {
        *ierror = error;
    }
}

/* Zeroed memory for the caller to free, or NULL if the call has failed. */
void *weft_binding_allocate(weft_binding *call, size_t bytes);

/* ---- Arrays of handles, in which a count below 0 is taken as 0. The second frees the array. */

void *weft_handles_from(weft_binding *call, const int *numbers, MPI_Count count);
void weft_handles_back(void *handles, int *numbers, MPI_Count count);

/* Makes indices count from 1. MPI_UNDEFINED stays, as an index or as the count. */
static inline void weft_count_from_one(int *indices, int count)
{
    for (int i = 0; i < count; i++) {
        indices[i] += indices[i] >= 0;
    }
}

/* ---- The INTEGERs that MPI 1 had for addresses. The caller frees the array. */

MPI_Aint *weft_addresses_from(weft_binding *call, const int *numbers, int count);

static inline int weft_narrowed(MPI_Aint address)
{
    return address < INT_MIN || address > INT_MAX ? MPI_UNDEFINED : (int)address;
}

/* ---- Strings, which the caller frees. */

/* The text without its trailing blanks, and unless it is `indented` without the leading ones. */
char *weft_string_from(weft_binding *call, const char *text, size_t length, bool indented);

/* Space for C to write `room` characters and a null in. */
char *weft_string_room(weft_binding *call, int room);

/* Gives Fortran what fits of a string, padded with blanks, if it is `written`, and frees it. */
void weft_string_back(char *string, bool written, char *text, size_t length);

/* `count` texts, each `step` texts after the last, as a list that ends with NULL and is one block.
 * Without `texts`, this and the next two give NULL. */
char **weft_strings_from(weft_binding *call, const char *texts, size_t length, int step, int count);

/* The same, for a list that a blank text ends, or that is MPI_ARGV_NULL. */
char **weft_argv_from(weft_binding *call, const char *texts, size_t length, int step);

/* The rows of a matrix, each such a list; or MPI_ARGVS_NULL. */
char ***weft_argvs_from(weft_binding *call, const char *texts, size_t length, int count);
void weft_argvs_free(char ***lists);

/* ---- The buffers of mpi_f08, which arrive as descriptors. */

/* Where the first element is. */
void *weft_first_address(const weft_binding *call, const void *descriptor);

/* The same, for a call that cannot take a section with gaps. */
void *weft_whole_address(weft_binding *call, const char *name, const void *descriptor);

/* See weft_fortran_retype. The second frees the type, unless it is the original. */
weft_fortran_data weft_retyped(weft_binding *call, const char *name, const void *descriptor,
                               int partitions, MPI_Count count, int type);
void weft_retyped_free(weft_fortran_data *data, int original);

/* See weft_fortran_copy_in, _check_block and _copy_out. */
void *weft_copied(weft_binding *call, const char *name, const void *descriptor, bool written);
void weft_check_block(weft_binding *call, MPI_Count place, bool in_bytes, MPI_Count count,
                      int type);
void weft_copies_back(weft_binding *call, MPI_Request request);

/* Whether the call goes on, with this as its latest copy. */
static inline bool weft_is_copy(const weft_binding *call, const void *address)
{
    return call->copies && !call->error && address == call->latest_copy;
}
