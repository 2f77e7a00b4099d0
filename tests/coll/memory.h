/* The buffers that the property tests give to MPI. A program is built once with memory_host.c, and
 * once with memory_device.c. */
#pragma once

#include <stddef.h>

void *new_buffer(size_t bytes);

/* Frees every buffer, and calls release_memory. */
void release_buffers(void);

/* From the host's memory to a buffer, or back. */
void copy_buffer(void *to, const void *from, size_t bytes);
