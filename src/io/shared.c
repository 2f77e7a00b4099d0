#include "io/shared.h"

#include "base/error.h"
#include "io/agreement.h"
#include "io/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What the small file begins with. One from an earlier era is out of date. */
typedef struct {
    int64_t era;
    int64_t place;
} record;

static int make_in(const char *folder, size_t length, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%.*s/.weft-pointer-XXXXXX", (int)length, folder);
    const int made = mkostemp(path, O_CLOEXEC);
    if (made >= 0 && fallocate(made, FALLOC_FL_KEEP_SIZE, 0, sizeof(record)) != 0 &&
        errno == ENOSPC) {
        unlink(path);
        close(made);
        return -1;
    }
    return made;
}

/* Takes what an open of the small file gave. Returns the errno of a failure, or 0. */
static int take(weft_shared_pointer *shared, int descriptor)
{
    if (descriptor < 0) {
        return errno;
    }
    return weft_disk_adopt(&shared->disk, descriptor, O_RDWR) ? EIO : 0;
}

/* What rank 0 tells the others of the small file. */
typedef struct {
    int64_t missing;
    int64_t beside_data;
} outcome;

/* The only folder that every host is known to see is the file's own. */
static outcome make_small_file(weft_file *file)
{
    weft_shared_pointer *shared = &file->shared;
    const char *temporary = getenv("TMPDIR");
    temporary = temporary && *temporary == '/' ? temporary : P_tmpdir;
    const char *own = file->absolute_path;
    int made =
        file->comm->group->on_one_host ? make_in(temporary, strlen(temporary), shared->path) : -1;
    const bool beside_data = made < 0;
    made = beside_data ? make_in(own, strrchr(own, '/') - own, shared->path) : made;
    return (outcome){take(shared, made), beside_data};
}

static int open_on_every_rank(weft_file *file)
{
    weft_shared_pointer *shared = &file->shared;
    outcome made = file->comm->rank == 0 ? make_small_file(file) : (outcome){0};
    weft_plan plan;
    WEFT_TRY(weft_file_plan(file, &plan));
    weft_bcast(&plan, weft_bytes(shared->path, PATH_MAX), 0);
    weft_bcast(&plan, weft_bytes(&made, sizeof made), 0);
    WEFT_TRY(weft_plan_finish(&plan));
    if (file->comm->rank > 0 && !made.missing) {
        made.missing = take(shared, open(shared->path, O_RDWR | O_CLOEXEC));
    }
    WEFT_TRY(weft_file_greatest(file, &made.missing, 1));
    shared->missing = (int)made.missing;
    shared->beside_data = made.beside_data;
    return MPI_SUCCESS;
}

int weft_shared_open(weft_file *file)
{
    const int error = file->comm->size > 1 ? open_on_every_rank(file) : MPI_SUCCESS;
    if (file->comm->rank == 0 && file->shared.disk.descriptor >= 0) {
        unlink(file->shared.path);
    }
    return error;
}

/* On NFS the small file has a name until its last user on rank 0's host has closed it, and the
 * other hosts lose it then. So rank 0 closes it last, when the file is freed. */
int weft_shared_close(weft_file *file)
{
    if (file->comm->rank > 0) {
        weft_disk_close(&file->shared.disk);
    }
    return file->shared.beside_data ? weft_file_agree(file, MPI_SUCCESS) : MPI_SUCCESS;
}

/* Stops at the limit of positions, past which every access is refused. */
static int64_t moved_on(int64_t place, int64_t etypes)
{
    return (int64_t)weft_min((size_t)place + (size_t)etypes, WEFT_LAST_POSITION + 1);
}

static int advance_record(weft_file *file, int64_t etypes, int64_t *place)
{
    weft_shared_pointer *shared = &file->shared;
    if (etypes > 0 && shared->beside_data && !shared->admitted) {
        WEFT_TRY(weft_locks_admit(file, &shared->disk, sizeof(record)));
        shared->admitted = true;
    }
    record kept;
    size_t bytes;
    WEFT_TRY(weft_disk_read(&shared->disk, 0, sizeof kept, &kept, &bytes));
    *place = bytes == sizeof kept && kept.era == shared->era ? kept.place : shared->reached;
    kept = (record){shared->era, moved_on(*place, etypes)};
    WEFT_TRY(etypes > 0 ? weft_disk_write(&shared->disk, 0, sizeof kept, &kept) : MPI_SUCCESS);
    shared->reached = kept.place;
    return MPI_SUCCESS;
}

int weft_shared_advance(weft_file *file, int64_t etypes, int64_t *place)
{
    weft_shared_pointer *shared = &file->shared;
    if (shared->missing && etypes > 0) {
        return weft_fail(MPI_ERR_IO,
                         "cannot keep the shared file pointer in \"%.256s\": %s. Let every rank "
                         "write to that folder, or use the ordered calls.",
                         shared->path, strerror(shared->missing));
    }
    if (shared->missing || file->comm->size == 1) {
        *place = shared->reached;
        shared->reached = moved_on(*place, etypes);
        return MPI_SUCCESS;
    }
    if (weft_disk_lock(&shared->disk, 0, sizeof(record), true) != MPI_SUCCESS) {
        /* Without locks it can still be read. */
        return etypes > 0 ? weft_locks_fail(file, "the shared file pointer")
                          : advance_record(file, 0, place);
    }
    const int error = advance_record(file, etypes, place);
    weft_disk_unlock(&shared->disk, 0, sizeof(record));
    return error;
}

int weft_shared_find(weft_file *file, int64_t *place)
{
    *place = file->shared.reached;
    return weft_file_greatest(file, place, 1);
}

int weft_shared_seek(weft_file *file, int64_t offset, int whence)
{
    int64_t current;
    int64_t place = 0;
    WEFT_TRY(weft_shared_find(file, &current));
    const int error = weft_file_seek_from(file, current, offset, whence, &place);
    WEFT_TRY(weft_file_agree_on(file, error, "offset or whence", place));
    weft_shared_place(&file->shared, place);
    return MPI_SUCCESS;
}

int weft_shared_advance_in_order(weft_file *file, int64_t etypes, bool refused, int64_t *place)
{
    weft_datatype *type = weft_datatype_predefined(MPI_INT64_T);
    int64_t so_far = 0;
    weft_plan plan;
    WEFT_TRY(weft_reduction_of(weft_op_predefined(MPI_SUM), type, &plan.reduction));
    WEFT_TRY(weft_file_plan(file, &plan));
    weft_scan(&plan, weft_buffer_of(&etypes, sizeof etypes, type),
              weft_buffer_of(&so_far, sizeof so_far, type), true);
    WEFT_TRY(weft_plan_finish(&plan));

    int64_t greatest[] = {file->shared.reached, so_far, refused};
    WEFT_TRY(weft_file_greatest(file, greatest, weft_length_of(greatest)));
    *place = moved_on(greatest[0], so_far - etypes);
    const int64_t end = greatest[2] ? greatest[0] : moved_on(greatest[0], greatest[1]);
    const weft_view *view = &file->view;
    size_t last;
    const int error =
        end > greatest[0] ? weft_view_offset(view, end - 1, view->etype_bytes, &last) : MPI_SUCCESS;
    weft_shared_place(&file->shared, error ? greatest[0] : end);
    return error;
}
