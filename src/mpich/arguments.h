/* The arguments whose translation takes more than a table: strings, attributes, and what a datatype
 * was made from. Handles and keys here are MPICH's. */
#pragma once

#include "api/fortran/fortran.h"
#include "mpich/arrays.h"

/* Copies a string to the program's buffer, or raises an error if it is too long for that. `limit`
 * is the name of the constant that gives the buffer's room. */
int mpich_string_out(const char *call, const char *from, char *to, size_t room, const char *limit);

/* Each predefined key has a twin for Fortran, which gives the value and not its address. This is
 * C's key for either. */
int mpich_c_keyval(int key);

/* Translates the value of an attribute that has been found, if its key is predefined. */
void mpich_attribute_out(int key, void *attribute);

/* Translates the constants among the integers that MPI_Type_get_contents has given. */
void mpich_contents_out(int datatype, int *integers);

/* Translates the address that detaching a buffer has given. */
void mpich_detached_out(void *buffer_addr);

/* A status is the same in C and in Fortran. */
int mpich_status_copy(const char *call, const mpich_status *from, mpich_status *to);

static inline weft_fortran_partners mpich_partners(int comm)
{
    return weft_fortran_partners_in(weft_handle_fromint(comm));
}
