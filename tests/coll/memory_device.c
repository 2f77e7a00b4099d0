/* Each buffer is of a kind drawn at random, and half of them are plain device memory. */
#include "coll/memory.h"
#include "cuda/gpu.h"

enum {
    MOST_BLOCKS = 64,
    MOST_MANAGED_BYTES = 1 << 20,
};

static block blocks[MOST_BLOCKS];
static int block_count;

void *new_buffer(size_t bytes)
{
    static uint64_t seed;
    if (!seed) {
        use_device(rank / 2);
        seed = rank + 1;
    }
    memory_kind kind = (memory_kind)random_between(&seed, 0, 2 * MEMORY_KINDS - 3);
    if (kind >= MEMORY_KINDS || (kind == MANAGED_MEMORY && bytes > MOST_MANAGED_BYTES)) {
        kind = DEVICE_MEMORY;
    }
    EXPECT(block_count < MOST_BLOCKS);
    blocks[block_count] = new_block(kind, bytes > 0 ? bytes : 1);
    return blocks[block_count++].data;
}

void release_buffers(void)
{
    while (block_count > 0) {
        free_block(blocks[--block_count]);
    }
    release_memory();
}

void copy_buffer(void *to, const void *from, size_t bytes)
{
    copy_bytes(to, from, bytes);
}
