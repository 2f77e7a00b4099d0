#include "cuda/gpu.h"
#include "rma/windows.h"

#include <stdlib.h>

void *new_memory(size_t bytes)
{
    use_device(rank);
    const block made = new_block(DEVICE_MEMORY, bytes);
    void *zeros = calloc(1, bytes);
    copy_bytes(made.data, zeros, bytes);
    free(zeros);
    return made.data;
}

void free_memory(void *memory, size_t bytes)
{
    free_block((block){DEVICE_MEMORY, memory, bytes});
}

void copy_memory(void *to, const void *from, size_t bytes)
{
    copy_bytes(to, from, bytes);
}
