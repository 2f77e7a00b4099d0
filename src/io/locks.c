#include "io/locks.h"

#include "base/error.h"
#include "io/agreement.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

int weft_locks_fail(const weft_file *file, const char *purpose)
{
    return weft_fail(
        MPI_ERR_UNSUPPORTED_OPERATION,
        "%s needs locks that every host sees, and the file system of \"%.256s\" has none. "
        "Mount it with them (on NFS, without nolock; on Lustre, with flock), or use "
        "offsets or the ordered calls.",
        purpose, file->disk.path);
}

/* Rank 0 takes a lock, and the others look for it. Its byte lies past all data, and is not the one
 * that another rank of the job would lock through another handle. */
int weft_locks_check_all(weft_file *file)
{
    const bool first = file->comm->rank == 0;
    int64_t position = first ? WEFT_LAST_POSITION + 1 + weft_here.rank : 0;
    const bool holds = first && !weft_disk_lock(&file->disk, position, position + 1, true);
    int64_t unseen = 0;
    int error = weft_file_greatest(file, &position, 1);
    if (!error) {
        unseen = first ? !holds : !weft_disk_sees_lock(&file->disk, position);
        error = weft_file_greatest(file, &unseen, 1);
    }
    if (holds) {
        weft_disk_unlock(&file->disk, position, position + 1);
    }
    return error || !unseen ? error : weft_locks_fail(file, "atomic mode");
}

/* What a rank's byte says. Unless that is ABSENT, the rank has a lock on the byte. */
enum {
    ABSENT,
    APPLYING,
    ADMITTED,
};

/* Those that have been admitted share locks, so one of them stands for all. */
static bool sees_others(weft_disk *disk, int64_t start, const char *states, size_t count, int own)
{
    const char *admitted = memchr(states, ADMITTED, count);
    if (admitted) {
        return weft_disk_sees_lock(disk, start + (admitted - states));
    }
    for (int rank = 0; rank < (int)count; rank++) {
        if (rank != own && states[rank] != ABSENT && !weft_disk_sees_lock(disk, start + rank)) {
            return false;
        }
    }
    return true;
}

/* A rank writes its own byte before it reads the others'. So of two that apply at once, at least
 * one finds the other, and looks for its lock. */
static int apply(const weft_file *file, weft_disk *disk, int64_t start, char *states)
{
    const int own = file->comm->rank;
    size_t count;
    WEFT_TRY(weft_disk_keep_lock(disk, start + own));
    WEFT_TRY(weft_disk_write(disk, start + own, 1, &(char){APPLYING}));
    WEFT_TRY(weft_disk_read(disk, start, file->comm->size, states, &count));
    const bool shares = sees_others(disk, start, states, count, own);
    WEFT_TRY(weft_disk_write(disk, start + own, 1, &(char){shares ? ADMITTED : ABSENT}));
    return shares ? MPI_SUCCESS : weft_locks_fail(file, "the shared file pointer");
}

int weft_locks_admit(const weft_file *file, weft_disk *disk, int64_t start)
{
    char *states;
    WEFT_TRY(WEFT_ALLOCATE(states, file->comm->size));
    const int error = apply(file, disk, start, states);
    free(states);
    return error;
}
