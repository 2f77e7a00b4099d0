#include "io/disk.h"

#include "base/error.h"
#include "base/lock.h"
#include "io/names.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef FUSE_SUPER_MAGIC /* The headers of older kernels, such as 5.14, lack it. */
#define FUSE_SUPER_MAGIC 0x65735546
#endif

enum {
    LARGEST_BLOCK = 64 * 1024 * 1024 /* that buffers are made for */
};

/* The last row stands for any other errno. */
static const struct {
    int number;
    int error_class;
    const char *remedy;
} reasons[] = {
    {ENOENT, MPI_ERR_NO_SUCH_FILE, "Check the path. MPI_MODE_CREATE makes a file, but no folder."},
    {EEXIST, MPI_ERR_FILE_EXISTS, "Delete it first, or leave out MPI_MODE_EXCL."},
    {EACCES, MPI_ERR_ACCESS, "Check the permissions of the file and its folders."},
    {EPERM, MPI_ERR_ACCESS, "Check the permissions of the file and its folders."},
    {EROFS, MPI_ERR_READ_ONLY, "Use a file system that can be written to."},
    {ENOSPC, MPI_ERR_NO_SPACE, "Free some space, or use another file system."},
    {EDQUOT, MPI_ERR_QUOTA, "Free some space, or have the quota raised."},
    {EFBIG, MPI_ERR_IO, "Check the offset, and the limit that ulimit -f shows."},
    {EISDIR, MPI_ERR_BAD_FILE, "Name a file, not a folder."},
    {ENOTDIR, MPI_ERR_BAD_FILE, "Check the path."},
    {ELOOP, MPI_ERR_BAD_FILE, "Check the path."},
    {ENAMETOOLONG, MPI_ERR_BAD_FILE, "Use a shorter path."},
    {ESPIPE, MPI_ERR_UNSUPPORTED_OPERATION, "Name a file, not a pipe or a terminal."},
    {EBUSY, MPI_ERR_FILE_IN_USE, "Wait until its other user has finished."},
    {ETXTBSY, MPI_ERR_FILE_IN_USE, "Wait until its other user has finished."},
    {EMFILE, MPI_ERR_IO, "Close some files, or raise the limit that ulimit -n shows."},
    {EFAULT, MPI_ERR_BUFFER, "Check the buffer's address, count and datatype."},
    {ESTALE, MPI_ERR_IO, "Let no other host delete or replace it while it is open."},
    {ENOLCK, MPI_ERR_IO, "Mount the file system with locks enabled."},
    {ENOSYS, MPI_ERR_IO, "Mount the file system with locks enabled."},
    {0, MPI_ERR_IO, "Check the file system."},
};

static WEFT_QUICK_THREAD_LOCAL int depth; /* of weft_disk_calls_begin */

void weft_disk_calls_begin(void)
{
    if (depth++ == 0) {
        weft_unlock();
    }
}

void weft_disk_calls_end(void)
{
    if (--depth == 0) {
        weft_lock();
    }
}

static int64_t after_system(int64_t result)
{
    result = result < 0 ? -errno : result;
    weft_disk_calls_end();
    return result;
}

/* What a system call gives, or minus its errno. */
#define CALL_SYSTEM(call) (weft_disk_calls_begin(), after_system(TEMP_FAILURE_RETRY(call)))

int weft_disk_error(int number, const char *action, const char *path)
{
    size_t row = 0;
    while (reasons[row].number && reasons[row].number != number) {
        row++;
    }
    return weft_fail(reasons[row].error_class, "cannot %s \"%.256s\": %s. %s", action, path,
                     strerror(number), reasons[row].remedy);
}

static int outcome(int64_t result, const char *action, const char *path)
{
    return result < 0 ? weft_disk_error((int)-result, action, path) : MPI_SUCCESS;
}

static bool revalidate_name(const char *path)
{
    weft_unlock();
    const bool on_nfs = weft_name_revalidate(path);
    weft_lock();
    return on_nfs;
}

/* If this fails, so does the call that needs the size. */
static void revalidate_size(const weft_disk *disk)
{
    struct statx about;
    if (disk->incoherent) {
        (void)CALL_SYSTEM(statx(disk->descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC,
                                STATX_SIZE | STATX_MTIME, &about));
    }
}

static int64_t open_path(const char *path, int flags)
{
    /* Without O_NONBLOCK, a pipe would wait here for its other end. With it, a file fails to open
     * while it is leased, as an NFS server's is when a client has a delegation. */
    flags |= O_CLOEXEC | O_NOCTTY;
    const int64_t result = CALL_SYSTEM(open(path, flags | O_NONBLOCK, 0666));
    return result == -EWOULDBLOCK ? CALL_SYSTEM(open(path, flags, 0666)) : result;
}

/* Other file systems are local, or keep their clients in step: Lustre, GPFS, CephFS and SMB do. */
static bool is_incoherent(const struct statfs *system, weft_disk_users users)
{
    return (system->f_type == NFS_SUPER_MAGIC || system->f_type == FUSE_SUPER_MAGIC) &&
           users != WEFT_USERS_NONE;
}

/* FUSE also serves local disks, as in a container. */
static bool may_have_other_clients(const struct statfs *system, weft_disk_users users)
{
    return system->f_type != FUSE_SUPER_MAGIC || users != WEFT_USERS_UNKNOWN;
}

/* OpenAFS and the kernel's own client have different numbers. */
static int check_writers(const weft_disk *disk, const struct statfs *system)
{
    if ((system->f_type == AFS_SUPER_MAGIC || system->f_type == AFS_FS_MAGIC) &&
        disk->users == WEFT_USERS_ON_OTHER_HOSTS) {
        return weft_fail(MPI_ERR_UNSUPPORTED_OPERATION,
                         "\"%.256s\" is on AFS, where hosts that write one file undo each other's "
                         "writes. Use another file system, or open it on the ranks of one host.",
                         disk->path);
    }
    return MPI_SUCCESS;
}

static int bypass_cache(weft_disk *disk)
{
    disk->direct = true;
    return outcome(CALL_SYSTEM(fcntl(disk->descriptor, F_SETFL, O_DIRECT)), "bypass the cache of",
                   disk->path);
}

static int adopt(weft_disk *disk, int descriptor, int flags)
{
    struct statx about;
    struct statfs system;
    disk->descriptor = descriptor;
    /* To ask for the size too would cost a parallel file system a call to each of its servers. */
    WEFT_TRY(outcome(
        CALL_SYSTEM(statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &about)),
        "open", disk->path));
    WEFT_TRY(outcome(S_ISDIR(about.stx_mode) ? -EISDIR : 0, "open", disk->path));
    disk->block_size = (int64_t)weft_min(weft_max(about.stx_blksize, 1), LARGEST_BLOCK);
    WEFT_TRY(
        outcome(CALL_SYSTEM(fstatfs(descriptor, &system)), "find the file system of", disk->path));
    disk->incoherent = S_ISREG(about.stx_mode) && is_incoherent(&system, disk->users);
    const bool writable = (flags & O_ACCMODE) != O_RDONLY;
    WEFT_TRY(writable ? check_writers(disk, &system) : MPI_SUCCESS);
    if (writable && disk->incoherent && may_have_other_clients(&system, disk->users)) {
        return bypass_cache(disk);
    }
    disk->stale = disk->incoherent;
    return MPI_SUCCESS;
}

int weft_disk_open(weft_disk *disk, int flags)
{
    revalidate_name(disk->path);
    const int64_t result = open_path(disk->path, flags);
    WEFT_TRY(outcome(result, "open", disk->path));
    return adopt(disk, (int)result, flags);
}

int weft_disk_reopen(const weft_disk *disk, int flags, weft_disk *other)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", disk->descriptor);
    const int64_t result = open_path(path, flags);
    WEFT_TRY(outcome(result, "reopen", disk->path));
    other->descriptor = (int)result;
    return disk->direct ? bypass_cache(other) : MPI_SUCCESS;
}

int weft_disk_close(weft_disk *disk)
{
    const int descriptor = disk->descriptor;
    disk->descriptor = -1;
    /* An interrupted close has closed it all the same. */
    const bool failed = descriptor >= 0 && close(descriptor) < 0 && errno != EINTR;
    return outcome(failed ? -errno : 0, "close", disk->path);
}

bool weft_disk_confirm_absent(const char *path)
{
    /* An exclusive creation always asks the server. */
    const int64_t made = open_path(path, O_WRONLY | O_CREAT | O_EXCL);
    if (made >= 0) {
        close((int)made);
        (void)CALL_SYSTEM(unlink(path));
    }
    return made >= 0;
}

int weft_disk_delete(const char *path)
{
    const bool on_nfs = revalidate_name(path);
    int64_t result = CALL_SYSTEM(unlink(path));
    if (result == -ENOENT && on_nfs && !weft_disk_confirm_absent(path)) {
        result = CALL_SYSTEM(unlink(path));
    }
    return outcome(result, "delete", path);
}

static int read_rest(weft_disk *disk, int64_t position, size_t bytes, void *into, size_t *done)
{
    for (int64_t result = 1; *done < bytes && result > 0; *done += result) {
        result = CALL_SYSTEM(
            pread(disk->descriptor, (char *)into + *done, bytes - *done, position + *done));
        WEFT_TRY(outcome(result, "read", disk->path));
    }
    return MPI_SUCCESS;
}

int weft_disk_read(weft_disk *disk, int64_t position, size_t bytes, void *into, size_t *done)
{
    *done = 0;
    if (disk->stale) {
        revalidate_size(disk);
        disk->stale = false; /* only now, so that no other thread reads too soon */
    }
    WEFT_TRY(read_rest(disk, position, bytes, into, done));
    if (*done == bytes || !disk->incoherent) {
        return MPI_SUCCESS;
    }
    /* The end that it met may be one that the client only remembers. */
    revalidate_size(disk);
    return read_rest(disk, position, bytes, into, done);
}

int weft_disk_write(weft_disk *disk, int64_t position, size_t bytes, const void *from)
{
    int64_t result;
    for (size_t done = 0; done < bytes; done += result) {
        result = CALL_SYSTEM(
            pwrite(disk->descriptor, (const char *)from + done, bytes - done, position + done));
        /* Release: a thread that clears the flag and then flushes the file covers this write. */
        atomic_store_explicit(&disk->dirty, true, memory_order_release);
        WEFT_TRY(outcome(result == 0 ? -ENOSPC : result, "write to", disk->path));
    }
    return MPI_SUCCESS;
}

int weft_disk_size(weft_disk *disk, int64_t *size)
{
    revalidate_size(disk);
    *size = CALL_SYSTEM(lseek(disk->descriptor, 0, SEEK_END));
    return outcome(*size, "find the size of", disk->path);
}

int weft_disk_resize(weft_disk *disk, int64_t size)
{
    /* An NFS client does nothing if it believes that the file has this size already. */
    revalidate_size(disk);
    const int64_t result = CALL_SYSTEM(ftruncate(disk->descriptor, size));
    disk->dirty = true;
    return outcome(result, "resize", disk->path);
}

int weft_disk_reserve(weft_disk *disk, int64_t size, bool *supported)
{
    int64_t result = 0;
    if (size > 0) {
        result = CALL_SYSTEM(fallocate(disk->descriptor, 0, 0, size));
        disk->dirty = true;
    }
    *supported = result != -EOPNOTSUPP;
    return outcome(*supported ? result : 0, "allocate space for", disk->path);
}

int weft_disk_sync(weft_disk *disk)
{
    int64_t result = 0;
    if (atomic_exchange(&disk->dirty, false)) {
        result = CALL_SYSTEM(fsync(disk->descriptor));
    }
    if (result < 0) {
        disk->dirty = true;
    }
    /* EINVAL comes from a device such as /dev/null, which keeps nothing. */
    return outcome(result == -EINVAL ? 0 : result, "flush", disk->path);
}

void weft_disk_revalidate(weft_disk *disk)
{
    /* The client would notice a change only by the file's times, which may be too coarse. */
    if (disk->incoherent && !disk->direct) {
        disk->stale = true;
        (void)CALL_SYSTEM(posix_fadvise(disk->descriptor, 0, 0, POSIX_FADV_DONTNEED));
    }
}

int weft_disk_lock(weft_disk *disk, int64_t start, int64_t end, bool writing)
{
    weft_unlock();
    pthread_mutex_lock(&disk->turn);
    weft_lock();
    struct flock range = {
        .l_type = writing ? F_WRLCK : F_RDLCK, .l_start = start, .l_len = end - start};
    const int64_t result = CALL_SYSTEM(fcntl(disk->descriptor, F_OFD_SETLKW, &range));
    if (result < 0) {
        pthread_mutex_unlock(&disk->turn);
    }
    return outcome(result, "lock", disk->path);
}

void weft_disk_unlock(weft_disk *disk, int64_t start, int64_t end)
{
    struct flock range = {.l_type = F_UNLCK, .l_start = start, .l_len = end - start};
    fcntl(disk->descriptor, F_OFD_SETLK, &range);
    pthread_mutex_unlock(&disk->turn);
}

bool weft_disk_sees_lock(weft_disk *disk, int64_t position)
{
    struct flock range = {.l_type = F_WRLCK, .l_start = position, .l_len = 1};
    return CALL_SYSTEM(fcntl(disk->descriptor, F_OFD_GETLK, &range)) == 0 &&
           range.l_type != F_UNLCK;
}
