/* The kernel keeps the table of annexes: the rank that reserves one holds a record lock on its
 * range of the file. So the table has no limit, and the ranks need no lock of their own around it.
 */
#include "transport/annex.h"

#include "core/error.h"
#include "runtime/memory.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/segment.h"
#include "transport/shm.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A signal undoes the whole of a fallocate, so a timer could keep a long one from ever ending. */
enum {
    FILLED_AT_ONCE = 2 * 1024 * 1024
};

static off_t offset_of(const weft_annex *annex)
{
    return (off_t)(weft_round_up(weft_host.bytes, getpagesize()) + annex->place);
}

static int fail(const char *call, size_t bytes)
{
    return weft_fail(MPI_ERR_NO_MEM,
                     "cannot get %zu bytes of shared memory: %s: %s. Ask for less, or raise the "
                     "job's limit on memory (ulimit -v).",
                     bytes, call, strerror(errno));
}

bool weft_annex_reaches(weft_process process)
{
    return process.job == WEFT_OWN_JOB && weft_here.local_ranks[process.rank] >= 0;
}

void weft_annex_wake(weft_process process)
{
    weft_shm_wake(weft_channels[weft_here.local_ranks[process.rank]].doorbell);
}

static struct flock lock_of(const weft_annex *annex, short type)
{
    return (struct flock){
        .l_type = type, .l_start = offset_of(annex), .l_len = (off_t)annex->bytes};
}

/* Takes the first gap that is long enough. F_OFD_GETLK, unlike F_GETLK, also finds this process's
 * own locks. F_SETLK fails if another rank has just taken the gap. */
static int claim_gap(weft_annex *annex)
{
    for (annex->place = 0;;) {
        const struct flock wanted = lock_of(annex, F_WRLCK);
        struct flock found = wanted;
        if (fcntl(weft_host.file, F_OFD_GETLK, &found) != 0) {
            return fail("fcntl", annex->bytes);
        }
        if (found.l_type != F_UNLCK) {
            annex->place += found.l_start + found.l_len - wanted.l_start;
        } else if (fcntl(weft_host.file, F_SETLK, &wanted) == 0) {
            return MPI_SUCCESS;
        } else if (errno != EAGAIN && errno != EACCES) {
            return fail("fcntl", annex->bytes);
        }
    }
}

int weft_annex_reserve(weft_annex *annex)
{
    /* Asked for more than there is, the kernel would kill a process sooner than refuse. */
    const size_t available = weft_memory_available();
    if (annex->bytes > available) {
        return weft_fail(MPI_ERR_NO_MEM,
                         "the ranks on %s ask for %zu MiB together, but the job can have only %zu "
                         "MiB more there. Ask for less, or use more hosts.",
                         weft_host_name(), annex->bytes >> 20, available >> 20);
    }
    WEFT_TRY(claim_gap(annex));
    const int error = weft_segment_check_length(offset_of(annex) + annex->bytes);
    if (error) {
        weft_annex_release(annex);
    }
    return error;
}

int weft_annex_map(weft_annex *annex, size_t alignment)
{
    const size_t room = annex->bytes + alignment;
    void *mapping = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        return fail("mmap", room);
    }
    annex->mapping = mapping;
    annex->mapped = room;
    annex->address = (char *)weft_round_up((uintptr_t)mapping, alignment);
    if (mmap(annex->address, annex->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
             weft_host.file, offset_of(annex)) == MAP_FAILED) {
        return fail("mmap", annex->bytes);
    }
    return MPI_SUCCESS;
}

int weft_annex_fill(const weft_annex *annex, size_t offset, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += FILLED_AT_ONCE) {
        const off_t start = offset_of(annex) + (off_t)(offset + done);
        const off_t length = (off_t)weft_min(bytes - done, FILLED_AT_ONCE);
        if (TEMP_FAILURE_RETRY(fallocate(weft_host.file, 0, start, length)) != 0) {
            return fail("fallocate", bytes);
        }
    }
    return MPI_SUCCESS;
}

void weft_annex_unmap(const weft_annex *annex)
{
    if (annex->mapping) {
        munmap(annex->mapping, annex->mapped);
    }
}

void weft_annex_release(const weft_annex *annex)
{
    const int punched =
        TEMP_FAILURE_RETRY(fallocate(weft_host.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                     offset_of(annex), (off_t)annex->bytes));
    /* A range that still has its contents stays reserved, since an annex must start as zeros. */
    if (punched == 0) {
        const struct flock lock = lock_of(annex, F_UNLCK);
        fcntl(weft_host.file, F_SETLK, &lock);
    }
}
