/* Kernels for processors that have AVX-512. */
#include "op/kernels.h"

#ifdef __x86_64__
#define KERNEL_TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#include "op/bodies.h"

weft_kernel_table weft_kernels_avx512 = {VECTOR_ROWS(TABLE_ENTRY)};
#endif
