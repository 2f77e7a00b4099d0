/* The tables of kernels, one for each instruction set. */
#pragma once

#include "op/op.h"

/* A processor that has one of these has those before it. */
typedef enum {
    WEFT_INSTRUCTIONS_BASELINE,
    WEFT_INSTRUCTIONS_AVX2,
    WEFT_INSTRUCTIONS_AVX512,
} weft_instructions;

typedef weft_kernel *const weft_kernel_table[WEFT_NUMBERS][WEFT_OPERATIONS];

/* Has every kernel. The others leave out the types that no vector instruction helps. */
extern weft_kernel_table weft_kernels_baseline;

#ifdef __x86_64__
extern weft_kernel_table weft_kernels_avx2;
extern weft_kernel_table weft_kernels_avx512;
#endif

/* The widest instructions that this processor and its operating system support. */
weft_instructions weft_instructions_found(void);

/* Makes weft_op_kernel give kernels that use these instructions. */
void weft_ops_use(weft_instructions instructions);
