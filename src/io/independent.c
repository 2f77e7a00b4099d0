/* One rank's own reads and writes.
 *
 * A write makes a system call for each run of the view, since to write more would be to write bytes
 * that are not its own. A read takes runs that lie close together in one call, gaps and all. */
#include "base/error.h"
#include "io/access.h"
#include "io/strided.h"

#include <stdlib.h>

enum {
    STAGE_BYTES = 1024 * 1024,
    SIEVE_BYTES = 256 * 1024,
    GAP_WORTH_A_CALL = 2048,       /* the bytes that the system copies in the time of one call */
    SLICE_BYTES = 8 * 1024 * 1024, /* after which other work gets a turn */
    DIRECT_STAGE_BYTES = 8 * 1024 * 1024, /* keeps several of a client's requests under way */
    ENTRIES_AT_ONCE = 512,
};

/* Some of the view, and the memory that stands for it. */
typedef struct {
    weft_disk *disk;
    bool writing;
    char *memory;
    char *sieve; /* made when it is first needed */
    int64_t end; /* of the file, as in the access */
    int64_t start;
    weft_cut cut;
    weft_strided entries[ENTRIES_AT_ONCE];
} stretch;

static int move_each_run(const stretch *part, size_t *moved)
{
    *moved = 0;
    for (const weft_strided *entry = part->entries; entry < part->entries + part->cut.entries;
         entry++) {
        for (int64_t run = 0; run < entry->count; run++) {
            const int64_t position = part->start + entry->start + run * entry->stride;
            char *memory = part->memory + *moved;
            size_t done = entry->length;
            WEFT_TRY(part->writing ? weft_disk_write(part->disk, position, done, memory)
                                   : weft_disk_read(part->disk, position, done, memory, &done));
            *moved += done;
            if (done < entry->length) {
                return MPI_SUCCESS;
            }
        }
    }
    return MPI_SUCCESS;
}

static int read_through_sieve(stretch *part, size_t *moved)
{
    if (!part->sieve && !(part->sieve = malloc(SIEVE_BYTES))) {
        return weft_fail_memory(SIEVE_BYTES);
    }
    size_t done;
    WEFT_TRY(weft_disk_read(part->disk, part->start, part->cut.high, part->sieve, &done));
    if (done < part->cut.high) {
        return move_each_run(part, moved);
    }
    weft_strided_gather(part->entries, part->cut.entries, part->sieve, part->memory);
    *moved = part->cut.bytes;
    return MPI_SUCCESS;
}

/* Moves `bytes` of the view from `offset` on, or fewer if a read meets the end of the file. */
static int move_range(const weft_view *view, size_t offset, size_t bytes, stretch *part,
                      size_t *total)
{
    *total = 0;
    for (bool ended = false; !ended && *total < bytes;) {
        const weft_runs next = weft_view_runs(view, offset + *total);
        const bool may_sieve = !part->writing && next.length < SIEVE_BYTES;
        if (next.start >= part->end) {
            break;
        }
        const int64_t width = may_sieve ? SIEVE_BYTES : WEFT_WIDEST_WINDOW;
        const weft_positions window = {next.start, weft_min(next.start + width, part->end)};
        part->start = next.start;
        part->cut = weft_strided_cut(view, offset + *total, bytes - *total, window, part->entries,
                                     ENTRIES_AT_ONCE);
        const size_t gap = part->disk->direct ? SIEVE_BYTES : GAP_WORTH_A_CALL;
        const bool sieves = may_sieve && part->cut.high / gap < part->cut.runs - 1;
        size_t moved;
        WEFT_TRY(sieves ? read_through_sieve(part, &moved) : move_each_run(part, &moved));
        part->memory += moved;
        *total += moved;
        ended = moved < part->cut.bytes;
    }
    return MPI_SUCCESS;
}

/* Moves the next `most` bytes, or a little more, or all that is left. It stops early to let a
 * device copy a part. */
static int move_bytes(weft_access *access, size_t most, stretch *part)
{
    weft_stream *stream = &access->stream;
    /* A direct call cannot use memory that a driver has mapped, and one that meets the end of the
     * file may change the bytes after those that it has read. */
    const bool direct = part->disk->direct;
    stream->staged |= direct || !weft_is_plain_memory(&stream->data);
    /* What is read passes through the sieve and the stage, which should both stay in the cache. */
    const size_t stage = direct ? DIRECT_STAGE_BYTES : stream->writing ? STAGE_BYTES : SIEVE_BYTES;
    for (size_t done = 0; access->left > 0 && done < most && !stream->copying;) {
        const size_t bytes = weft_min(access->left, stream->staged ? stage : most);
        weft_buffer memory;
        size_t moved;
        WEFT_TRY(weft_stream_next(stream, bytes, &memory));
        if (stream->copying || stream->error) {
            break;
        }
        part->memory = weft_dense_address(&memory, 0);
        weft_disk_calls_begin();
        const int error = move_range(&access->file->view, access->offset, bytes, part, &moved);
        weft_disk_calls_end();
        WEFT_TRY(error);
        done += bytes;
        WEFT_TRY(weft_access_pass(access, moved));
        access->left = moved < bytes ? 0 : access->left;
    }
    return MPI_SUCCESS;
}

/* A lock on the file is never kept from one turn of progress to the next, which might be long in
 * coming, or on another thread. So an atomic access is one slice. */
static int move_slice(weft_access *access)
{
    weft_file *file = access->file;
    const bool locks = file->atomic && access->left > 0 && !(file->amode & MPI_MODE_RDONLY);
    weft_positions span = {0};
    if (locks) {
        span = weft_view_span(&file->view, access->offset, access->left);
        WEFT_TRY(weft_disk_lock(&file->disk, span.start, span.end, access->stream.writing));
    }
    stretch part; /* not zeroed, for the length of its entries */
    part.disk = &file->disk;
    part.writing = access->stream.writing;
    part.sieve = NULL;
    part.end = access->end;
    const bool pauses = access->in_slices && !locks;
    access->stream.request = pauses ? access->request : NULL;
    const int error = move_bytes(access, pauses ? SLICE_BYTES : SIZE_MAX, &part);
    free(part.sieve);
    if (locks) {
        weft_disk_unlock(&file->disk, span.start, span.end);
    }
    return error;
}

bool weft_access_move(weft_access *access)
{
    weft_keep_first(&access->error, access->error ? MPI_SUCCESS : move_slice(access));
    weft_keep_first(&access->error, access->stream.error);
    return !access->stream.copying && (access->error || access->left == 0);
}

static void resume(weft_task *task)
{
    weft_access *access = weft_container_of(task, weft_access, task);
    if (weft_access_move(access)) {
        weft_access_end(access);
        free(access);
    } else {
        weft_request_resume_later(access->request, task);
    }
}

/* The view changes only when no access is under way, and none with a registered representation is
 * in slices. So none with one is ever queued, and the task runs no callback of the program's. */
int weft_access_independent(weft_access *access)
{
    weft_access *earlier = access->file->last_independent;
    if (access->error || (!earlier && !access->in_slices)) {
        weft_access_move(access);
        weft_access_end(access);
        return MPI_SUCCESS;
    }
    weft_access *queued = malloc(sizeof *queued);
    if (!queued) {
        weft_access_end(access);
        return weft_fail_memory(sizeof *queued);
    }
    *queued = *access;
    queued->task.resume = resume;
    queued->file->last_independent = queued;
    if (earlier) {
        earlier->next_independent = queued->request;
        queued->request->pending++;
        weft_request_suspend(queued->request, &queued->task);
    } else {
        weft_request_schedule(queued->request, &queued->task);
    }
    return MPI_SUCCESS;
}
