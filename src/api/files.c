/* Files' handles, error handlers, hints and views. */
#include "api/files.h"

#include "api/datatypes.h"
#include "api/hints.h"
#include "api/work.h"

#include <stdlib.h>
#include <string.h>

weft_object *weft_file_object(weft_file *file)
{
    static weft_object no_file = {.kind = WEFT_KIND_FILE, .handle = MPI_FILE_NULL};
    if (!no_file.errhandler) {
        no_file.errhandler = weft_errhandler_of(MPI_ERRORS_RETURN);
    }
    return file ? &file->object : &no_file;
}

void weft_blame_file(weft_file *file)
{
    /* Outside MPI's life, an error is the initial handler's. */
    if (weft_running) {
        weft_blame(weft_file_object(file));
    }
}

/* Hints that are only kept and reported. Those that Weft acts on are in weft_file_hints. */
static const weft_hint kept_hints[] = {
    {"mpi_assert_memory_alloc_kinds", NULL, weft_are_memory_kinds},
    {0},
};

/* Gives 0 unless the hint is a positive number. */
static int64_t number_hint(const weft_info *info, const char *key)
{
    weft_info_value value;
    if (!weft_info_get(info, key, value)) {
        return 0;
    }
    char *rest;
    const int64_t number = strtoll(value, &rest, 10);
    return number > 0 && rest[strspn(rest, " ")] == '\0' ? number : 0;
}

int weft_api_file_set_info(weft_file *file, weft_info *info, int refusal)
{
    weft_file_hints hints = {number_hint(info, "cb_buffer_size"), number_hint(info, "cb_nodes"), 0};
    weft_info_value value;
    if (weft_info_get(info, "collective_buffering", value) && weft_is_boolean(value)) {
        hints.buffering = strcmp(value, "true") == 0 ? WEFT_BUFFERING_ON : WEFT_BUFFERING_OFF;
    }
    WEFT_TRY(weft_file_take_hints(file, hints, refusal));
    return weft_hints_take(kept_hints, info, &file->object.hints);
}

static int describe(const weft_file *file, weft_info *info)
{
    const bool buffers = file->hints.buffering != WEFT_BUFFERING_OFF;
    WEFT_TRY(weft_info_set(info, "collective_buffering", buffers ? "true" : "false"));
    WEFT_TRY(weft_info_set_number(info, "cb_buffer_size", weft_file_window_size(file)));
    WEFT_TRY(weft_info_set_number(info, "cb_nodes", weft_file_aggregators(file)));
    const bool fits = strlen(file->disk.path) < MPI_MAX_INFO_VAL;
    return fits ? weft_info_set(info, "filename", file->disk.path) : MPI_SUCCESS;
}

int weft_api_file_get_info(weft_file *file, weft_info **made)
{
    WEFT_TRY(weft_hints_report(kept_hints, file->object.hints, made));
    return weft_info_deliver(made, describe(file, *made));
}

int weft_api_file_open(weft_comm *comm, const char *filename, int amode, weft_info *info,
                       MPI_File *fh, int refusal)
{
    if (fh) {
        *fh = MPI_FILE_NULL;
    }
    if (comm->local) {
        return weft_fail(MPI_ERR_COMM, "comm is an intercommunicator. Open the file on an "
                                       "intracommunicator, as from MPI_Intercomm_merge.");
    }
    uint32_t handle;
    weft_file *file = NULL;
    refusal = refusal ? refusal : weft_check_new("fh", fh, WEFT_KIND_FILE, &handle);
    if (refusal) {
        return weft_file_open(comm, "", amode, &file, refusal);
    }
    const int error = weft_file_open(comm, filename, amode, &file, MPI_SUCCESS);
    *fh = weft_publish(handle, file, MPI_FILE_NULL);
    WEFT_TRY(error);
    if (weft_checking()) {
        weft_checked_made(handle);
    }
    file->object.handle = *fh;
    weft_object_set_errhandler(&file->object, weft_file_object(NULL)->errhandler);
    return weft_api_file_set_info(file, info, MPI_SUCCESS);
}

int weft_api_file_close(weft_file *file, MPI_File *fh)
{
    const int error = weft_file_close(file);
    if (error) {
        weft_blame_file(file);
    }
    weft_file_free(file);
    weft_handle_free((uintptr_t)*fh);
    *fh = MPI_FILE_NULL;
    return error;
}

int weft_api_file_set_view(weft_file *file, MPI_Offset disp, weft_datatype *etype,
                           weft_datatype *filetype, const char *datarep, weft_info *info,
                           int refusal)
{
    if (!refusal) {
        refusal = !etype->committed      ? weft_uncommitted("etype", etype)
                  : !filetype->committed ? weft_uncommitted("filetype", filetype)
                                         : MPI_SUCCESS;
    }
    WEFT_TRY(weft_file_set_view(file, disp, etype, filetype, datarep, refusal));
    return weft_api_file_set_info(file, info, MPI_SUCCESS);
}

static int give_committed(weft_datatype *type, MPI_Datatype *given)
{
    WEFT_TRY(weft_give_type(type, given));
    return weft_datatype_commit(weft_handle_object((uintptr_t)*given, WEFT_KIND_DATATYPE));
}

int weft_api_file_get_view(weft_file *file, MPI_Offset *disp, MPI_Datatype *etype,
                           MPI_Datatype *filetype, char *datarep)
{
    const weft_view *view = &file->view;
    *disp = view->displacement;
    memcpy(datarep, view->form->name, strlen(view->form->name) + 1);
    WEFT_TRY(give_committed(view->etype, etype));
    return give_committed(view->filetype, filetype);
}

int weft_api_file_get_type_extent(weft_file *file, weft_datatype *type, int64_t *extent)
{
    weft_datatype *stored;
    WEFT_TRY(weft_stored_type(file->view.form, type, &stored));
    *extent = stored->extent;
    weft_datatype_release(stored);
    return MPI_SUCCESS;
}
