/* What the GPU tests do as an application does, with nothing that a real driver lacks. */
#pragma once

#include "support/ranks.h"

#include <cuda.h>

#define WORLD MPI_COMM_WORLD

/* Ends the job if a call of the driver fails. */
#define CU(call) EXPECT_EQUAL(call, CUDA_SUCCESS)

typedef enum {
    HOST_MEMORY,
    PINNED_MEMORY,
    MANAGED_MEMORY,
    DEVICE_MEMORY,
    POOL_MEMORY,
    MAPPED_MEMORY, /* cuMemCreate's, in two pieces where it is long enough */
    MEMORY_KINDS,
} memory_kind;

typedef struct {
    memory_kind kind;
    char *data;
    size_t bytes;
} block;

/* As cudaSetDevice, but the ordinal wraps round the devices that there are. */
CUcontext use_device(int ordinal);
CUcontext current_context(void);

/* In the current context. */
block new_block(memory_kind kind, size_t bytes);
void free_block(block freed);

/* As cudaMemcpy, which may return before the data has reached a device. */
void copy_bytes(void *to, const void *from, size_t bytes);

/* A new block that holds fill_pattern's bytes. */
block patterned_block(memory_kind kind, size_t bytes, uint64_t seed);

/* A host copy, which lasts as allocate's memory does. */
void *contents(block of);

/* A committed type: `count` doubles, one in every `stride`. */
MPI_Datatype strided_doubles(int count, int stride);

/* Sends to the next rank, and receives from the one before. */
int pass_on(const void *out, void *in, int count, MPI_Datatype type);
int previous_rank(void);

/* Passes on a pattern between new blocks of these kinds, and checks it. */
void expect_passed_on(memory_kind from, memory_kind to, size_t bytes);
