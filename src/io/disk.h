/* An open file as the system sees it. Each call gives up the library's lock while it is in the
 * system, continues what is cut short or interrupted, and names the path in its errors.
 *
 * The clients of NFS and FUSE do not keep their caches in step. One reads what another has since
 * changed, and widens a write to whole pages, over the bytes that another has put beside it. So
 * there a file that may be written bypasses the cache, and one that is only read is revalidated. */
#pragma once

#include "base/base.h"

#include <pthread.h>
#include <stdatomic.h>

/* Who else may have a file open. */
typedef enum {
    WEFT_USERS_UNKNOWN,
    WEFT_USERS_NONE,
    WEFT_USERS_MAYBE_ON_OTHER_HOSTS, /* which the job, or one that it is connected to, runs on */
    WEFT_USERS_ON_OTHER_HOSTS,       /* which open it together with this one */
} weft_disk_users;

typedef struct {
    int descriptor; /* or -1 */
    const char *path;
    weft_disk_users users; /* set before it is opened */
    bool incoherent;       /* this host's cache of it may be out of date */
    bool direct;           /* each read and write goes to the server, at any alignment */
    int64_t block_size;    /* in which the file system likes to be written */
    atomic_bool stale;     /* the next read must first ask the server what has changed */
    atomic_bool dirty;     /* this rank has changed it since it last synchronised it */
    pthread_mutex_t turn;  /* the system's locks do not tell one rank's threads apart */
} weft_disk;

/* `path` must last as long as the result. */
static inline weft_disk weft_disk_named(const char *path)
{
    return (weft_disk){.descriptor = -1, .path = path, .turn = PTHREAD_MUTEX_INITIALIZER};
}

/* From begin to end the library's lock stays free, and only reads and writes may be made. Taking it
 * back after each of many short ones would make this thread and one that waits for it take turns.
 */
void weft_disk_calls_begin(void);
void weft_disk_calls_end(void);

/* The error for an errno that stopped an `action`, such as "write to". */
int weft_disk_error(int number, const char *action, const char *path);

int weft_disk_open(weft_disk *disk, int flags);

/* Opens the same file again as `other`, even if its path has changed, and as directly. */
int weft_disk_reopen(const weft_disk *disk, int flags, weft_disk *other);

/* Does nothing to one that is not open. */
int weft_disk_close(weft_disk *disk);
int weft_disk_delete(const char *path);

/* An NFS 3 client may go on believing that a file is absent, if its folder has changed twice in one
 * tick of the server's clock. This corrects it, and returns false if the caller should look again.
 * An absent file exists for a moment, so this is only for a name that the program makes or deletes.
 */
bool weft_disk_confirm_absent(const char *path);

/* `*done` is less than `bytes` only at the end of the file. */
int weft_disk_read(weft_disk *disk, int64_t position, size_t bytes, void *into, size_t *done);
int weft_disk_write(weft_disk *disk, int64_t position, size_t bytes, const void *from);

int weft_disk_size(weft_disk *disk, int64_t *size);
int weft_disk_resize(weft_disk *disk, int64_t size);
int weft_disk_sync(weft_disk *disk);

/* Makes later reads see what other hosts have written and synchronised. */
void weft_disk_revalidate(weft_disk *disk);

/* Asks the file system to give the first `size` bytes their space. */
int weft_disk_reserve(weft_disk *disk, int64_t size, bool *supported);

/* Gives the first `size` bytes their space, by writing zeros if the file system cannot. */
int weft_disk_allocate(weft_disk *disk, int64_t size);

/* Waits until no other rank or thread has locked the bytes [start, end), unless neither is
 * `writing`. The holder must not wait for another rank. */
int weft_disk_lock(weft_disk *disk, int64_t start, int64_t end, bool writing);
void weft_disk_unlock(weft_disk *disk, int64_t start, int64_t end);

/* Whether any other open file has a lock on this byte, as far as this host can see. */
bool weft_disk_sees_lock(weft_disk *disk, int64_t position);
