#include "io/locks.h"

#include "base/error.h"
#include "io/agreement.h"
#include "runtime/runtime.h"

static int fail_without_locks(const weft_file *file)
{
    return weft_fail(MPI_ERR_UNSUPPORTED_OPERATION,
                     "atomic mode needs locks that every host sees, and the file system of "
                     "\"%.256s\" has none. Mount it with them (on NFS, without nolock; on Lustre, "
                     "with flock), or order the accesses with MPI_File_sync.",
                     file->disk.path);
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
    return error || !unseen ? error : fail_without_locks(file);
}
