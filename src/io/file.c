#include "io/file.h"

#include "base/error.h"
#include "engine/wait.h"
#include "io/agreement.h"
#include "io/locks.h"
#include "io/shared.h"
#include "io/two_phase.h"

#include <inttypes.h>

enum {
    AGGREGATORS_A_HOST = 2,
    HOST_WINDOW = 1024 * 1024,        /* stays in the cache between the exchange and the system */
    NETWORK_WINDOW = 4 * 1024 * 1024, /* whole stripes of a parallel file system */

    /* The more ranks share a window, the shorter each one's piece, and the more messages it needs.
     */
    WINDOW_A_RANK = 64 * 1024,
    WIDEST_USUAL_WINDOW = 16 * 1024 * 1024,
};

int weft_file_check_direction(const weft_file *file, bool writing)
{
    if (file->amode & (writing ? MPI_MODE_RDONLY : MPI_MODE_WRONLY)) {
        return weft_fail(writing ? MPI_ERR_READ_ONLY : MPI_ERR_ACCESS,
                         "cannot %s \"%.256s\": it was opened with %s. Open it with MPI_MODE_RDWR.",
                         writing ? "change" : "read", file->disk.path,
                         writing ? "MPI_MODE_RDONLY" : "MPI_MODE_WRONLY");
    }
    return MPI_SUCCESS;
}

int weft_file_check_seekable(const weft_file *file)
{
    if (file->amode & MPI_MODE_SEQUENTIAL) {
        return weft_fail(MPI_ERR_UNSUPPORTED_OPERATION,
                         "\"%.256s\" was opened with MPI_MODE_SEQUENTIAL. Use only the shared and "
                         "ordered reads and writes, or open it without that mode.",
                         file->disk.path);
    }
    return MPI_SUCCESS;
}

static bool has_no_independent(const void *file)
{
    return !((const weft_file *)file)->last_independent;
}

static int finish_independent(weft_file *file)
{
    return weft_wait_for(has_no_independent, file, &(weft_request){.kind = WEFT_REQUEST_OUTSIDE});
}

int weft_files_finish(void)
{
    for (uint32_t index = 0; index < weft_handles.used; index++) {
        weft_file *file = weft_handle_object(weft_handles.slots[index].handle, WEFT_KIND_FILE);
        WEFT_TRY(file ? finish_independent(file) : MPI_SUCCESS);
    }
    return MPI_SUCCESS;
}

int weft_file_size(weft_file *file, int64_t *size)
{
    WEFT_TRY(finish_independent(file));
    return weft_disk_size(&file->disk, size);
}

int weft_file_seek_from(weft_file *file, int64_t current, int64_t offset, int whence,
                        int64_t *place)
{
    WEFT_TRY(weft_file_check_seekable(file));
    int64_t from = whence == MPI_SEEK_CUR ? current : 0;
    if (whence == MPI_SEEK_END) {
        int64_t size;
        WEFT_TRY(weft_file_size(file, &size));
        from = weft_view_end(&file->view, size);
    } else if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR) {
        return weft_fail(MPI_ERR_ARG,
                         "whence is %d. Pass MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END.", whence);
    }
    if (offset < -from || offset > WEFT_LAST_POSITION - from) {
        return weft_fail(MPI_ERR_ARG,
                         "offset is %" PRId64 ", counted from etype %" PRId64 ". Seek to an etype "
                         "from 0 to 2^61.",
                         offset, from);
    }
    *place = from + offset;
    return MPI_SUCCESS;
}

int weft_file_sync(weft_file *file)
{
    WEFT_TRY(weft_file_drain(file));
    WEFT_TRY(weft_file_agree(file, weft_disk_sync(&file->disk)));
    weft_disk_revalidate(&file->disk);
    return MPI_SUCCESS;
}

static int check_size(const weft_file *file, int64_t size)
{
    if (size < 0) {
        return weft_fail(MPI_ERR_ARG, "size is %" PRId64 ". Pass 0 or more bytes.", size);
    }
    WEFT_TRY(weft_file_check_seekable(file));
    return weft_file_check_direction(file, true);
}

static int change_size(weft_file *file, int64_t size, int (*change)(weft_disk *, int64_t))
{
    WEFT_TRY(weft_file_agree_on(file, check_size(file, size), "size", size));
    return weft_file_agree(file, file->comm->rank == 0 ? change(&file->disk, size) : MPI_SUCCESS);
}

int weft_file_set_size(weft_file *file, int64_t size)
{
    return change_size(file, size, weft_disk_resize);
}

int weft_file_preallocate(weft_file *file, int64_t size)
{
    return change_size(file, size, weft_disk_allocate);
}

int weft_file_set_atomicity(weft_file *file, int atomic)
{
    WEFT_TRY(weft_file_agree_on(file, MPI_SUCCESS, "flag", atomic != 0));
    const bool starts_locking = atomic && !file->atomic && !(file->amode & MPI_MODE_RDONLY);
    WEFT_TRY(starts_locking ? weft_locks_check_all(file) : MPI_SUCCESS);
    file->atomic = atomic;
    return MPI_SUCCESS;
}

/* A sequential file's view begins where its shared pointer is. */
static int find_displacement(weft_file *file, int64_t *displacement)
{
    if (!(file->amode & MPI_MODE_SEQUENTIAL)) {
        return MPI_SUCCESS;
    }
    int64_t place;
    WEFT_TRY(weft_shared_find(file, &place));
    if (*displacement != MPI_DISPLACEMENT_CURRENT) {
        return weft_fail(MPI_ERR_ARG,
                         "disp is %" PRId64 ", but the file was opened with MPI_MODE_SEQUENTIAL. "
                         "Pass MPI_DISPLACEMENT_CURRENT.",
                         *displacement);
    }
    return weft_view_position(&file->view, place, displacement);
}

int weft_file_set_view(weft_file *file, int64_t displacement, weft_datatype *etype,
                       weft_datatype *filetype, const char *datarep, int refusal)
{
    weft_view view = {0};
    int error = find_displacement(file, &displacement);
    error = refusal ? refusal : error;
    if (!error) {
        error = weft_view_new(displacement, etype, filetype, datarep, file->amode & MPI_MODE_RDONLY,
                              &view);
    }
    error = weft_file_agree_on(file, error, "datarep", error ? 0 : view.form->kind);
    if (error) {
        weft_view_free(&view);
        return error;
    }
    weft_view_free(&file->view);
    file->view = view;
    file->pointer = 0;
    weft_shared_place(file, 0);
    return MPI_SUCCESS;
}

int weft_file_take_hints(weft_file *file, weft_file_hints given, int refusal)
{
    int64_t values[] = {given.buffer_size, given.nodes, given.buffering, refusal != MPI_SUCCESS};
    WEFT_TRY(weft_file_greatest(file, values, weft_length_of(values)));
    if (values[3]) {
        return weft_file_agree(file, refusal);
    }
    weft_file_hints *hints = &file->hints;
    hints->buffer_size = values[0] ? values[0] : hints->buffer_size;
    hints->nodes = values[1] ? values[1] : hints->nodes;
    hints->buffering = values[2] ? values[2] : hints->buffering;
    if (values[0] || values[1]) {
        weft_two_phase_free(file->two_phase);
        file->two_phase = NULL;
    }
    return MPI_SUCCESS;
}

size_t weft_file_window_size(const weft_file *file)
{
    if (file->hints.buffer_size) {
        return weft_min(file->hints.buffer_size, WEFT_WIDEST_WINDOW);
    }
    size_t usual = file->comm->group->map ? NETWORK_WINDOW : HOST_WINDOW;
    while (usual < weft_min((size_t)file->comm->size * WINDOW_A_RANK, WIDEST_USUAL_WINDOW)) {
        usual *= 2;
    }
    return weft_round_up(usual, file->block_size);
}

int weft_file_aggregators(const weft_file *file)
{
    const weft_host_map *map = file->comm->group->map;
    const int64_t usual = (int64_t)AGGREGATORS_A_HOST * (map ? map->hosts.count : 1);
    return (int)weft_min(file->hints.nodes ? file->hints.nodes : usual, file->comm->size);
}
