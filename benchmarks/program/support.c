#include "support.h"

#include <mpi.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    PAGE_BYTES = 4096
};

void fail(const char *reason)
{
    printf("failure %s\n", reason);
    fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

void *new_buffer(size_t bytes)
{
    void *buffer = NULL;
    if (posix_memalign(&buffer, PAGE_BYTES, bytes) != 0) {
        fail("out of memory");
    }
    return memset(buffer, 0, bytes);
}

unsigned char pattern_byte(int owner, size_t index)
{
    /* A multiplicative hash, so that a piece which lands in the wrong place does not match. */
    const uint32_t mixed = ((uint32_t)index + (uint32_t)owner * 40503U) * 2654435761U;
    return (unsigned char)(mixed >> 24 | 1);
}

void fill_pattern(void *buffer, size_t bytes, int owner)
{
    unsigned char *data = buffer;
    for (size_t index = 0; index < bytes; index++) {
        data[index] = pattern_byte(owner, index);
    }
}

bool holds_pattern(const void *buffer, size_t bytes, int owner)
{
    const unsigned char *data = buffer;
    for (size_t index = 0; index < bytes; index++) {
        if (data[index] != pattern_byte(owner, index)) {
            return false;
        }
    }
    return true;
}

void bind_to_cores(int first, int second)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    CPU_SET(first, &allowed);
    CPU_SET(second, &allowed);
    if (sched_setaffinity(0, sizeof allowed, &allowed) != 0) {
        fail("cannot bind to the cores");
    }
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}
