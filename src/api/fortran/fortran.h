/* What the Fortran library needs that the C interface does not offer. These functions are exported
 * for it alone. Each takes the lock, and gives its error to the call's error handler. Their
 * handles, keys and error codes are in the program's ABI. */
#pragma once

#include "mpi.h"

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(default)

/* The call that a binding is preparing. */
typedef struct {
    const char *name;
    const void *owner; /* the handle whose error handler applies, or NULL */
    /* An error is left for C's function, which the binding calls all the same, and which tells the
     * other ranks before it calls the handler. */
    bool defers;
} weft_fortran_entry;

/* Reports that the binding could not have this much memory. */
int weft_fortran_no_memory(weft_fortran_entry entry, size_t bytes);

/* How many blocks a collective's buffers have. Where the call will fail, these are 0. */
typedef struct {
    int as_root; /* the `root` that means the caller; or MPI_UNDEFINED */
    int ranks;
    int peers;
    int sources;
    int destinations;
} weft_fortran_partners;

weft_fortran_partners weft_fortran_partners_in(void *handle);

/* ---- Attributes. One that Fortran sets is an integer, which C sees through a pointer. */

typedef enum {
    WEFT_VALUE_POINTER,
    WEFT_VALUE_AINT,
    WEFT_VALUE_INT, /* as in the calls of MPI 1 */
} weft_value_form;

struct weft_keyval_calls;

/* Says that a new key's callbacks are Fortran's. `calls` is given values as Fortran sees them. */
void weft_fortran_claim_key(int key, const struct weft_keyval_calls *calls, weft_value_form form);

/* Says that the value which has just been set is an integer. */
void weft_fortran_claim_attribute(void *handle, int key, weft_value_form form);

/* What Fortran sees of an attribute of which C sees `seen`. */
MPI_Aint weft_fortran_attribute(void *handle, int key, void *seen);

/* ---- Array sections that have gaps. A call means their elements, as if those were adjacent. */

enum {
    WEFT_MOST_DIMENSIONS = 15
};

typedef struct {
    const char *name; /* of the argument */
    char *base;
    ptrdiff_t run; /* adjacent bytes, which the dimensions repeat */
    int rank;
    struct {
        ptrdiff_t count;
        ptrdiff_t stride;
    } dimensions[WEFT_MOST_DIMENSIONS];
} weft_section;

typedef struct {
    void *address;
    MPI_Count count;
    MPI_Datatype type;
} weft_fortran_data;

/* Reports that this call cannot take a section with gaps. */
int weft_fortran_refuse_section(weft_fortran_entry entry, const weft_section *section);

/* Replaces the count and the type with 1 and a type that finds the same data in the section, which
 * the caller frees. Leaves alone what is empty, or what the call itself will refuse. The count is
 * that of one of the partitions. */
int weft_fortran_retype(weft_fortran_entry entry, const weft_section *section, int partitions,
                        weft_fortran_data *data);

/* A collective divides its buffers in ways that no one type can follow, so it works on copies. */
typedef struct weft_section_copies weft_section_copies;

/* Adds a copy to a call's copies, which begin as NULL, and gives its address. */
int weft_fortran_copy_in(weft_fortran_entry entry, const weft_section *section, bool written,
                         void **address, weft_section_copies **copies);

/* `count` of `type`, `place` bytes or else extents from a buffer's start. */
typedef struct {
    MPI_Count place;
    bool in_bytes;
    MPI_Count count;
    MPI_Datatype type;
} weft_fortran_block;

/* Checks that a block lies within the latest copy. */
int weft_fortran_check_block(weft_fortran_entry entry, const weft_section_copies *copies,
                             weft_fortran_block block);

/* Gives the sections what has been written to their copies, and frees those: now if the request is
 * null, and otherwise as a part of it. A persistent request renews the copies at each start. */
int weft_fortran_copy_out(weft_fortran_entry entry, weft_section_copies *copies,
                          MPI_Request request);

#pragma GCC visibility pop
