#include "coll/memory.h"

#include "support/ranks.h"

#include <string.h>

void *new_buffer(size_t bytes)
{
    return allocate(bytes);
}

void release_buffers(void)
{
    release_memory();
}

void copy_buffer(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}
