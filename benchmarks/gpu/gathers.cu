#include "gathers.h"

extern "C" __global__ void gather_column(gather order)
{
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < order.words) {
        ((double *)order.packed)[i] = ((const double *)order.matrix)[i * COLUMN_STRIDE];
    }
}

extern "C" __global__ void gather_rows(gather order)
{
    const size_t length = ROW_LENGTH / 2;
    const size_t stride = ROW_STRIDE / 2;
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < order.words) {
        ((double2 *)order.packed)[i] =
            ((const double2 *)order.matrix)[i / length * stride + i % length];
    }
}
