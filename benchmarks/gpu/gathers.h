/* The strided layouts that are timed, each with a kernel written for it alone. */
#pragma once

#include <stddef.h>

/* In doubles: one column of a narrow matrix, and the left half of each row of a wide one. */
enum {
    COLUMN_STRIDE = 8,
    ROW_LENGTH = 64,
    ROW_STRIDE = 128,
    GATHER_THREADS = 256
};

/* The parameter of both kernels. Each thread moves one word, of 8 or 16 bytes. */
typedef struct {
    void *packed;
    const void *matrix;
    size_t words;
} gather;
