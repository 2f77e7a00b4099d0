/* The project's CUDA kernels, compiled from the same text for the CPU. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every kernel has one parameter, and a grid and blocks of one dimension. */
typedef struct {
    const char *name;
    size_t parameter_size;
    /* Runs the whole grid in the calling thread, which must be able to touch every address that
     * the kernel does. `parameter` need not be aligned. An access that a device would refuse as
     * misaligned ends the process. */
    void (*run)(const void *parameter, unsigned blocks, unsigned threads_per_block);
} emulated_kernel;

/* NULL if no kernel has this name. */
const emulated_kernel *emulated_kernel_named(const char *name);

#ifdef __cplusplus
}
#endif
