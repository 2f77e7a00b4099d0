/* Kernels for any processor that the library was built for: on x86-64, SSE2. */
#define KERNEL_TARGET
#include "op/bodies.h"

ACCESSORS(uint128, __uint128_t)
INTEGER_KERNELS(128, __int128_t, __uint128_t)

REAL_ORDER_BY_CASES(long_double, long double)
REAL_AND_COMPLEX_KERNELS(long_double, long double)

PAIR_KERNELS(long_double, long double, int32, int32_t)

#ifdef __FLT16_MANT_DIG__
REAL_ORDER_BY_BITS(half, _Float16, uint16_t)
REAL_AND_COMPLEX_KERNELS(half, _Float16)
#endif

#ifdef __SIZEOF_FLOAT128__
REAL_ORDER_BY_BITS(quad, __float128, __uint128_t)
REAL_AND_COMPLEX_KERNELS(quad, __float128)
#endif

weft_kernel_table weft_kernels_baseline = {
    VECTOR_ROWS,
    [WEFT_NUMBER_INT128] = INTEGER_ROW(int, 128),
    [WEFT_NUMBER_LONG_DOUBLE] = REAL_ROW(long_double),
    [WEFT_NUMBER_LONG_DOUBLE_COMPLEX] = COMPLEX_ROW(long_double),
    [WEFT_NUMBER_LONG_DOUBLE_INT32] = PAIR_ROW(long_double_int32),
#ifdef __FLT16_MANT_DIG__
    [WEFT_NUMBER_HALF] = REAL_ROW(half),
    [WEFT_NUMBER_HALF_COMPLEX] = COMPLEX_ROW(half),
#endif
#ifdef __SIZEOF_FLOAT128__
    [WEFT_NUMBER_QUAD] = REAL_ROW(quad),
    [WEFT_NUMBER_QUAD_COMPLEX] = COMPLEX_ROW(quad),
#elif LDBL_MANT_DIG == 113
    [WEFT_NUMBER_QUAD] = REAL_ROW(long_double),
    [WEFT_NUMBER_QUAD_COMPLEX] = COMPLEX_ROW(long_double),
#endif
};
