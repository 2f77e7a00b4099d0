#include "transport/shm/window_segment.h"

#include "base/error.h"
#include "runtime/memory.h"
#include "runtime/runtime.h"
#include "transport/host.h"
#include "transport/shm/segment.h"
#include "transport/shm/shm.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A signal undoes the whole of a fallocate, so a timer could keep a long one from ever ending. */
enum {
    FILLED_AT_ONCE = 2 * 1024 * 1024
};

static off_t offset_of(const weft_window_segment *segment)
{
    return (off_t)(weft_round_up(weft_host.bytes, getpagesize()) + segment->place);
}

static int fail(const char *call, size_t bytes)
{
    return weft_fail(MPI_ERR_NO_MEM,
                     "cannot get %zu bytes of shared memory: %s: %s. Ask for less, or raise the "
                     "job's limit on memory (ulimit -v).",
                     bytes, call, strerror(errno));
}

bool weft_window_segment_reaches(weft_process process)
{
    return process.job == WEFT_OWN_JOB && weft_local_rank_of(process.rank) >= 0;
}

void weft_window_segment_wake(weft_process process)
{
    weft_shm_wake(weft_shm.channels[weft_local_rank_of(process.rank)].doorbell);
}

int weft_window_segment_reserve(weft_window_segment *segment)
{
    /* Asked for more than there is, the kernel would kill a process sooner than refuse. */
    const size_t available = weft_memory_available();
    if (segment->bytes > available) {
        return weft_fail(MPI_ERR_NO_MEM,
                         "the ranks on %s ask for %zu MiB together, but the job can have only %zu "
                         "MiB more there. Ask for less, or use more hosts.",
                         weft_host_name(), segment->bytes >> 20, available >> 20);
    }
    WEFT_TRY(weft_host_lock(WEFT_HOST_LOCK_WINDOW_SPACE));
    segment->place = weft_free_list_take(&weft_host.control->window_space, segment->bytes);
    weft_host_unlock(WEFT_HOST_LOCK_WINDOW_SPACE);
    const int error = weft_segment_check_length(offset_of(segment) + segment->bytes);
    if (error) {
        weft_window_segment_release(segment);
    }
    return error;
}

int weft_window_segment_map(weft_window_segment *segment, size_t alignment)
{
    char *start = NULL;
    if (alignment > (size_t)getpagesize()) {
        const size_t room = segment->bytes + alignment;
        void *mapping = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED) {
            return fail("mmap", room);
        }
        segment->mapping = mapping;
        segment->mapped = room;
        start = (char *)weft_round_up((uintptr_t)mapping, alignment);
    }
    segment->address =
        mmap(start, segment->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | (start ? MAP_FIXED : 0),
             weft_host.file, offset_of(segment));
    if (segment->address == MAP_FAILED) {
        return fail("mmap", segment->bytes);
    }
    if (!start) {
        segment->mapping = segment->address;
        segment->mapped = segment->bytes;
    }
    return MPI_SUCCESS;
}

int weft_window_segment_fill(const weft_window_segment *segment, size_t offset, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += FILLED_AT_ONCE) {
        const off_t start = offset_of(segment) + (off_t)(offset + done);
        const off_t length = (off_t)weft_min(bytes - done, FILLED_AT_ONCE);
        if (TEMP_FAILURE_RETRY(fallocate(weft_host.file, 0, start, length)) != 0) {
            return fail("fallocate", bytes);
        }
    }
    return MPI_SUCCESS;
}

void weft_window_segment_unmap(const weft_window_segment *segment)
{
    if (segment->mapping) {
        munmap(segment->mapping, segment->mapped);
    }
}

void weft_window_segment_release(const weft_window_segment *segment)
{
    const int punched =
        TEMP_FAILURE_RETRY(fallocate(weft_host.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                     offset_of(segment), (off_t)segment->bytes));
    /* A range that still has its contents stays reserved, since a window must start as zeros. */
    if (punched == 0 && weft_host_lock(WEFT_HOST_LOCK_WINDOW_SPACE) == MPI_SUCCESS) {
        weft_free_list_give(&weft_host.control->window_space, segment->place, segment->bytes);
        weft_host_unlock(WEFT_HOST_LOCK_WINDOW_SPACE);
    }
}
