/* An open file as the system sees it. Each call gives up the library's lock while it is in the
 * system, continues what is cut short or interrupted, and names the path in its errors. */
#pragma once

#include "core/base.h"

#include <pthread.h>

typedef struct {
    int descriptor; /* or -1 */
    const char *path;
    bool dirty;           /* this rank has changed it since it last synchronised it */
    pthread_mutex_t turn; /* the system's locks do not tell one rank's threads apart */
} weft_disk;

/* `path` must last as long as the result. */
static inline weft_disk weft_disk_named(const char *path)
{
    return (weft_disk){.descriptor = -1, .path = path, .turn = PTHREAD_MUTEX_INITIALIZER};
}

/* The error for an errno that stopped an `action`, such as "write to". */
int weft_disk_error(int number, const char *action, const char *path);

int weft_disk_open(weft_disk *disk, int flags);

/* Does nothing to one that is not open. */
int weft_disk_close(weft_disk *disk);
int weft_disk_delete(const char *path);

/* `*done` is less than `bytes` only at the end of the file. */
int weft_disk_read(weft_disk *disk, int64_t position, size_t bytes, void *into, size_t *done);
int weft_disk_write(weft_disk *disk, int64_t position, size_t bytes, const void *from);

int weft_disk_size(weft_disk *disk, int64_t *size);
int weft_disk_resize(weft_disk *disk, int64_t size);
int weft_disk_allocate(weft_disk *disk, int64_t size);
int weft_disk_sync(weft_disk *disk);

/* Waits until no other rank or thread has locked the bytes [start, end), unless neither is
 * `writing`. The holder must not wait for another rank. */
int weft_disk_lock(weft_disk *disk, int64_t start, int64_t end, bool writing);
void weft_disk_unlock(weft_disk *disk);
