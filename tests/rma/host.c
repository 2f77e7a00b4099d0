#include "rma/windows.h"

#include <stdlib.h>
#include <string.h>

void *new_memory(size_t bytes)
{
    return calloc(1, bytes);
}

void free_memory(void *memory, size_t bytes)
{
    (void)bytes;
    free(memory);
}

void copy_memory(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}
