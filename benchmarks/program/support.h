/* Buffers with known contents, cores, the clock, and giving up. */
#ifndef BENCHMARK_SUPPORT_H
#define BENCHMARK_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

/* Prints the reason and ends the job. */
_Noreturn void fail(const char *reason);

/* Zeroed memory that starts on a page and has already been touched. Release it with free. */
void *new_buffer(size_t bytes);

/* Zeroed memory that all ranks of the job map. They call this together. */
void *share_memory(int rank, size_t bytes);

/* Maps a file, or with -1 memory that children share. */
void *map_shared(int file, size_t bytes);

/* Byte `index` of the pattern that belongs to `owner`. It is never zero. */
unsigned char pattern_byte(int owner, size_t index);

void fill_pattern(void *buffer, size_t bytes, int owner);
bool holds_pattern(const void *buffer, size_t bytes, int owner);

/* Keeps the calling thread on these cores, which may be the same one. */
void bind_to_cores(int first, int second);

/* Seconds, on a clock that is the same whichever MPI library is in use. */
double now(void);

#endif
