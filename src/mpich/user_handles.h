/* The handles of objects that the program has made. In MPICH's ABI they are ints, and many positive
 * ones are predefined. Weft's have 31 bits, so the program gets them with the sign bit set. Any
 * other number then becomes a handle that Weft has not given out. */
#pragma once

#include <limits.h>
#include <stdint.h>

/* An MPI_File is a pointer there, which holds such an int. */
typedef intptr_t mpich_file;

static inline void *mpich_user_in(int handle)
{
    return (void *)(uintptr_t)(uint32_t)(handle ^ INT_MIN);
}

static inline int mpich_user_out(const void *handle)
{
    return (int)(uintptr_t)handle ^ INT_MIN;
}
