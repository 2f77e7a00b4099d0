/* What every file may assume: the standard's names, fixed-width integers, and a few helpers. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_CACHE_LINE 64

#define weft_likely(condition) __builtin_expect(!!(condition), 1)
#define weft_unlikely(condition) __builtin_expect(!!(condition), 0)
/* A WEFT_FLATTEN function is one of the few on a short message's path, and has all that it calls
 * inlined, except what is WEFT_NOINLINE or WEFT_COLD. */
#define WEFT_FLATTEN __attribute__((flatten, noinline))
#define WEFT_NOINLINE __attribute__((noinline))
#define WEFT_COLD __attribute__((cold, noinline))

/* Frees what outlasts MPI_Finalize, after the program's own destructors. */
#define WEFT_AT_UNLOAD __attribute__((destructor))

#define weft_length_of(array) (sizeof(array) / sizeof((array)[0]))

/* The `type` whose `member` is at `pointer`. */
#define weft_container_of(pointer, type, member) \
    ((type *)((char *)(pointer)-offsetof(type, member)))

/* Returns from the calling function if `call` gives an error. */
#define WEFT_TRY(call)                             \
    do {                                           \
        const int tried = (call);                  \
        if (weft_unlikely(tried != MPI_SUCCESS)) { \
            return tried;                          \
        }                                          \
    } while (0)

static inline size_t weft_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t weft_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t weft_round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}
