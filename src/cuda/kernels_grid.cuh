/* How the kernels divide their work: neighbouring threads take neighbouring words. */
#pragma once

#include "cuda/kernels.h"

#define DEVICE static __device__ __forceinline__

struct alignas(WEFT_WIDEST_WORD) widest_word {
    uint64_t halves[2];
};

DEVICE size_t thread_number()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

DEVICE size_t thread_count()
{
    return (size_t)gridDim.x * blockDim.x;
}

/* Calls `work` with a value of the type that is `width` bytes wide. */
template <typename Work> DEVICE void with_word(unsigned width, Work work)
{
    switch (width) {
    case sizeof(widest_word):
        return work(widest_word{});
    case sizeof(uint64_t):
        return work(uint64_t{});
    case sizeof(uint32_t):
        return work(uint32_t{});
    case sizeof(uint16_t):
        return work(uint16_t{});
    default:
        return work(uint8_t{});
    }
}
