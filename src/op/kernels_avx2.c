/* Kernels for processors that have AVX2. */
#include "op/kernels.h"

#ifdef __x86_64__
#define KERNEL_TARGET __attribute__((target("avx2")))
#include "op/bodies.h"

weft_kernel_table weft_kernels_avx2 = {VECTOR_ROWS(TABLE_ENTRY)};
#endif
