/* Enough of CUDA's language for a C++ compiler to make a kernel into a function that does one
 * thread's work. It serves kernels whose threads never wait for one another. */
#pragma once

#include <vector_types.h>

#include <stdint.h>

#undef __grid_constant__
#undef __launch_bounds__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __trap __builtin_trap

static thread_local uint3 threadIdx, blockIdx, blockDim, gridDim;

static inline uint64_t __umul64hi(uint64_t a, uint64_t b)
{
    return (uint64_t)((__uint128_t)a * b >> 64);
}

template <typename Thread>
static void emulate_grid(unsigned blocks, unsigned threads_per_block, Thread thread)
{
    gridDim.x = blocks;
    blockDim.x = threads_per_block;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        for (threadIdx.x = 0; threadIdx.x < threads_per_block; threadIdx.x++) {
            thread();
        }
    }
}
