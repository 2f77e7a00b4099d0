/* Opening and closing a file. */
#include "base/error.h"
#include "comm/create.h"
#include "io/agreement.h"
#include "io/names.h"
#include "io/two_phase.h"
#include "runtime/runtime.h"
#include "transport/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DIRECTIONS = MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR,
    MODES = DIRECTIONS | MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE |
            MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND,
};

static const char *remedy_for(int amode)
{
    if (amode & ~MODES) {
        return "Combine only the MPI_MODE_ constants that are for files";
    }
    if (__builtin_popcount(amode & DIRECTIONS) != 1) {
        return "Pass exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR";
    }
    if (amode & MPI_MODE_RDONLY && amode & (MPI_MODE_CREATE | MPI_MODE_EXCL)) {
        return "With MPI_MODE_RDONLY, leave out MPI_MODE_CREATE and MPI_MODE_EXCL";
    }
    if (amode & MPI_MODE_RDWR && amode & MPI_MODE_SEQUENTIAL) {
        return "With MPI_MODE_SEQUENTIAL, pass MPI_MODE_RDONLY or MPI_MODE_WRONLY";
    }
    return NULL;
}

static int name_file(weft_file *file, const char *path)
{
    char *folder = *path == '/' ? strdup("") : getcwd(NULL, 0);
    if (!folder) {
        return weft_disk_error(errno, "find the folder of", path);
    }
    if (asprintf(&file->absolute_path, "%s%s%s", folder, *folder ? "/" : "", path) < 0) {
        file->absolute_path = NULL;
    }
    free(folder);
    file->object.name = strdup(path);
    if (!file->absolute_path || !file->object.name) {
        return weft_fail_memory(strlen(path));
    }
    file->disk.path = file->object.name;
    return MPI_SUCCESS;
}

static int prepare(weft_file *file, const char *path)
{
    const char *remedy = remedy_for(file->amode);
    if (remedy) {
        return weft_fail(MPI_ERR_AMODE, "amode is %d. %s.", file->amode, remedy);
    }
    WEFT_TRY(name_file(file, path));
    weft_datatype *byte = weft_datatype_predefined(MPI_BYTE);
    return weft_view_new(0, byte, byte, "native", false, &file->view);
}

static weft_disk_users users_of(const weft_file *file)
{
    if (file->comm->group->map) {
        return WEFT_USERS_ON_OTHER_HOSTS;
    }
    if (file->amode & MPI_MODE_UNIQUE_OPEN && file->comm->size == 1) {
        return WEFT_USERS_NONE;
    }
    const bool spread = weft_here.local_size < weft_here.size || weft_jobs_connected;
    return spread ? WEFT_USERS_MAYBE_ON_OTHER_HOSTS : WEFT_USERS_UNKNOWN;
}

/* A FUSE client that remembers a file which another has deleted tries to open that one, and makes
 * none. An exclusive creation looks the name up again. */
static int make(weft_disk *disk, int flags)
{
    const int error = weft_disk_open(disk, flags);
    if (weft_error_class(error) != MPI_ERR_NO_SUCH_FILE) {
        return error;
    }
    const int again = weft_disk_open(disk, flags | O_EXCL);
    return weft_error_class(again) == MPI_ERR_FILE_EXISTS && !(flags & O_EXCL)
               ? weft_disk_open(disk, flags)
               : again;
}

/* Opens the file that rank 0 has made. It is absent only where this rank sees another folder. */
static int open_made(weft_disk *disk, int flags)
{
    const int error = weft_disk_open(disk, flags);
    if (weft_error_class(error) != MPI_ERR_NO_SUCH_FILE || weft_disk_confirm_absent(disk->path)) {
        return error;
    }
    return weft_disk_open(disk, flags);
}

/* Rank 0 goes first, since it may have to make the file. */
static int open_on_every_rank(weft_file *file)
{
    const int amode = file->amode;
    const int flags = amode & MPI_MODE_RDWR     ? O_RDWR
                      : amode & MPI_MODE_WRONLY ? O_WRONLY
                                                : O_RDONLY;
    const int making = amode & MPI_MODE_EXCL ? O_CREAT | O_EXCL : O_CREAT;
    const bool makes = file->comm->rank == 0;
    if (!(amode & MPI_MODE_CREATE)) {
        return weft_disk_open(&file->disk, flags);
    }
    WEFT_TRY(weft_file_agree(file, makes ? make(&file->disk, flags | making) : MPI_SUCCESS));
    return makes ? MPI_SUCCESS : open_made(&file->disk, flags);
}

/* Tells every rank what only some have found. Fails on all if any has an error. */
static int share_findings(weft_file *file, int error)
{
    enum {
        HAS_FAILED,
        BLOCK_SIZE,
        SIZE,
        COUNTERS,
        FINDINGS = COUNTERS + WEFT_COUNTERS_FINDINGS
    };
    int64_t found[FINDINGS] = {[BLOCK_SIZE] = file->disk.block_size};
    if (!error && file->amode & MPI_MODE_APPEND && file->comm->rank == 0) {
        error = weft_disk_size(&file->disk, &found[SIZE]);
    }
    found[HAS_FAILED] = error != MPI_SUCCESS;
    weft_counters_offer(file, found + COUNTERS);
    WEFT_TRY(weft_file_greatest(file, found, FINDINGS));
    weft_counters_accept(file, found + COUNTERS);
    file->block_size = found[BLOCK_SIZE];
    file->pointer = found[SIZE];
    file->shared = (weft_shared_pointer){.start = found[SIZE], .reached = found[SIZE]};
    return found[HAS_FAILED] ? weft_file_agree(file, error) : MPI_SUCCESS;
}

static int complete(weft_file *file, const char *path, int refusal)
{
    const int error = refusal ? refusal : prepare(file, weft_name_without_prefix(path));
    WEFT_TRY(weft_file_agree_on(file, error, "amode", file->amode));
    file->disk.users = users_of(file);
    return share_findings(file, open_on_every_rank(file));
}

void weft_file_free(weft_file *file)
{
    if (file->last_independent || file->last_collective) {
        return; /* A rank has been lost, and another thread may still be in a system call. */
    }
    if (file->split.request) {
        weft_request_detach(file->split.request);
    }
    weft_disk_close(&file->disk);
    weft_counters_free(file);
    weft_two_phase_free(file->two_phase);
    weft_view_free(&file->view);
    weft_comm_outlive_owner(file->comm);
    weft_comm_release(file->comm);
    free(file->absolute_path);
    free(file);
}

int weft_file_open(weft_comm *comm, const char *path, int amode, weft_file **made, int refusal)
{
    weft_file *file;
    WEFT_TRY(WEFT_ALLOCATE(file, 1));
    *file = (weft_file){
        .object = weft_object_blank(WEFT_KIND_FILE), .amode = amode, .disk = weft_disk_named(path)};
    int error = weft_comm_dup(comm, &file->comm);
    if (error) {
        free(file);
        return error;
    }
    file->comm->owner = &file->object;
    error = complete(file, path, refusal);
    if (error) {
        weft_file_free(file);
        return error;
    }
    *made = file;
    return MPI_SUCCESS;
}

int weft_file_close(weft_file *file)
{
    const bool deleting = file->amode & MPI_MODE_DELETE_ON_CLOSE;
    WEFT_TRY(weft_file_drain(file));
    int error = deleting ? MPI_SUCCESS : weft_disk_sync(&file->disk);
    weft_keep_first(&error, weft_disk_close(&file->disk));
    error = weft_file_agree(file, error);
    if (deleting && file->comm->rank == 0) {
        weft_keep_first(&error, weft_disk_delete(file->absolute_path));
    }
    return deleting ? weft_file_agree(file, error) : error;
}
