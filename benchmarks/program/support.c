#include "support.h"

#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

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

void *map_shared(int file, size_t bytes)
{
    const int flags = MAP_SHARED | (file < 0 ? MAP_ANONYMOUS : 0);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
    if (memory == MAP_FAILED) {
        fail("cannot map shared memory");
    }
    return memory;
}

void *share_memory(int rank, size_t bytes)
{
    /* The test cluster's hosts share /tmp, but neither /dev/shm nor TMPDIR. */
    char name[] = "/tmp/weft-benchmark-XXXXXX";
    int file = rank == 0 ? mkstemp(name) : -1;
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank != 0) {
        file = open(name, O_RDWR);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        unlink(name);
    }
    if (file < 0 || ftruncate(file, (off_t)bytes) != 0) {
        fail("cannot make shared memory");
    }
    void *memory = map_shared(file, bytes);
    close(file);
    return memory;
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
