/* Preallocating. Where the file system has no call for it, as NFS 3 has not, zeros are written.
 * posix_fallocate would do that a byte at a time, and not at all to a file that is write-only. */
#include "base/error.h"
#include "io/disk.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 4 * 1024 * 1024,
    SECTOR_BYTES = 512, /* No hole is smaller. */
};

/* Where the sectors from `start` on stop being all zeros, or else stop being otherwise. */
static size_t end_of_run(const char *chunk, size_t start, size_t bytes, bool zero)
{
    static const char zeros[SECTOR_BYTES];
    for (; start < bytes; start += SECTOR_BYTES) {
        if ((memcmp(chunk + start, zeros, weft_min(bytes - start, SECTOR_BYTES)) == 0) != zero) {
            return start;
        }
    }
    return bytes;
}

/* Writes the sectors of a chunk that read as zeros, since those may be holes. */
static int fill_holes(weft_disk *disk, int64_t position, size_t bytes, const char *chunk)
{
    for (size_t start = end_of_run(chunk, 0, bytes, false); start < bytes;) {
        const size_t end = end_of_run(chunk, start, bytes, true);
        WEFT_TRY(weft_disk_write(disk, position + start, end - start, chunk + start));
        start = end_of_run(chunk, end, bytes, false);
    }
    return MPI_SUCCESS;
}

static int fill(weft_disk *disk, weft_disk *reader, int64_t size, char *chunk)
{
    int64_t present;
    WEFT_TRY(weft_disk_size(disk, &present));
    WEFT_TRY(present > 0 ? weft_disk_reopen(disk, O_RDONLY, reader) : MPI_SUCCESS);
    for (int64_t position = 0; position < size; position += CHUNK_BYTES) {
        const size_t bytes = weft_min(size - position, CHUNK_BYTES);
        size_t done = 0;
        if (position < present) {
            WEFT_TRY(weft_disk_read(reader, position, bytes, chunk, &done));
        }
        memset(chunk + done, 0, bytes - done);
        WEFT_TRY(fill_holes(disk, position, bytes, chunk));
    }
    return MPI_SUCCESS;
}

int weft_disk_allocate(weft_disk *disk, int64_t size)
{
    bool supported;
    WEFT_TRY(weft_disk_reserve(disk, size, &supported));
    if (supported) {
        return MPI_SUCCESS;
    }
    char *chunk;
    WEFT_TRY(WEFT_ALLOCATE(chunk, CHUNK_BYTES));
    weft_disk reader = weft_disk_named(disk->path);
    const int error = fill(disk, &reader, size, chunk);
    weft_disk_close(&reader);
    free(chunk);
    return error;
}
