#include "io/access.h"

#include "base/error.h"
#include "base/settings.h"
#include "io/shared.h"

/* Checks the call against the file's mode and view, and finds how much it is to move. */
static int find_length(weft_access *access, int how)
{
    const weft_file *file = access->file;
    const weft_view *view = &file->view;
    size_t bytes;
    size_t offset;
    WEFT_TRY(weft_file_check_direction(file, how & WEFT_WRITE));
    WEFT_TRY(how & WEFT_SHARED ? MPI_SUCCESS : weft_file_check_seekable(file));
    WEFT_TRY(weft_stream_length(&access->stream, &bytes));
    if (bytes % view->etype_bytes != 0) {
        return weft_fail(MPI_ERR_TYPE,
                         "the data comes to %zu bytes, but the view's etype has %zu. Pass a whole "
                         "number of etypes.",
                         bytes, view->etype_bytes);
    }
    if (view->tile->size == 0 && bytes > 0 && how & WEFT_WRITE) {
        return weft_fail(MPI_ERR_TYPE,
                         "the view's filetype is empty, so it has no room for %zu bytes. Pass a "
                         "count of 0, or set another view.",
                         bytes);
    }
    WEFT_TRY(weft_view_offset(view, 0, bytes, &offset));
    access->left = view->tile->size > 0 ? bytes : 0;
    return MPI_SUCCESS;
}

/* Finds where it begins, and moves the pointer past what it asks for. */
static int place(weft_access *access, int how, int64_t first, weft_started_access *started)
{
    weft_file *file = access->file;
    const int64_t etypes = (int64_t)(access->left / file->view.etype_bytes);
    if ((how & WEFT_ORDERED) == WEFT_ORDERED) {
        WEFT_TRY(weft_shared_advance_in_order(file, etypes, access->error, &first));
    } else if (how & WEFT_SHARED) {
        WEFT_TRY(etypes > 0 ? weft_shared_advance(file, etypes, &first) : MPI_SUCCESS);
    } else if (!(how & WEFT_AT)) {
        first = file->pointer;
    }
    WEFT_TRY(weft_view_offset(&file->view, first, access->left, &access->offset));
    if (!(how & (WEFT_AT | WEFT_SHARED))) {
        started->from = first;
        started->to = file->pointer = first + etypes;
    }
    return MPI_SUCCESS;
}

void weft_access_rewind(weft_file *file, const weft_started_access *started)
{
    if (file->pointer == started->to) {
        file->pointer = started->from;
    }
}

void weft_access_end(weft_access *access)
{
    weft_file *file = access->file;
    weft_request *request = access->request;
    if (file->last_independent == access) {
        file->last_independent = NULL;
    }
    if (file->last_collective == access) {
        file->last_collective = NULL;
    }
    if (access->next_independent) {
        weft_request_part_done(access->next_independent);
    }
    if (access->next_collective) {
        weft_request_part_done(access->next_collective);
    }
    weft_request_set_error(request, access->error);
    request->length = request->error ? 0 : access->stream.done;
    weft_stream_close(&access->stream);
    weft_request_part_done(request);
}

/* Whether a nonblocking access is left to the progress loop. That costs a program which waits at
 * once next to nothing, so it does not depend on whether the program has lately been overlapping. A
 * registered representation's callbacks would keep the background thread from it. Device data is
 * left however short it is, so that the call does not wait for the device. */
static bool is_left_for_later(const weft_access *access)
{
    const bool gains = access->stream.data.device || (access->left >= WEFT_LONG_WORK &&
                                                      weft_settings.progress != WEFT_PROGRESS_OFF);
    if (access->error || !gains || access->stream.form->kind == WEFT_REGISTERED) {
        return false;
    }
    weft_background_expect(access->left);
    return true;
}

int weft_access_begin(int how, weft_file *file, int64_t etypes, weft_buffer data,
                      weft_started_access *started, int refusal)
{
    weft_request *request;
    data = refusal ? weft_bytes(NULL, 0) : data;
    WEFT_TRY(weft_request_new(WEFT_REQUEST_FILE, file->comm, &data, MPI_ANY_SOURCE, MPI_ANY_TAG,
                              &request));
    weft_started_access made = {.request = request};
    weft_access access = {file, request, .end = WEFT_NO_END,
                          .stream = weft_stream_of(data, file->view.form, how & WEFT_WRITE)};
    access.error = refusal ? refusal : find_length(&access, how);
    weft_keep_first(&access.error, place(&access, how, etypes, &made));
    access.in_slices = how & WEFT_NONBLOCKING && is_left_for_later(&access);
    refusal = access.error;
    weft_keep_first(&refusal, how & WEFT_ALL ? weft_access_collective(&access)
                                             : weft_access_independent(&access));
    if (refusal) {
        weft_access_rewind(file, &made);
        weft_request_detach(request);
        return refusal;
    }
    *started = made;
    return MPI_SUCCESS;
}

int weft_access_start(int how, weft_file *file, int64_t etypes, weft_buffer data,
                      weft_request **made, int refusal)
{
    weft_started_access started;
    WEFT_TRY(weft_access_begin(how | WEFT_NONBLOCKING, file, etypes, data, &started, refusal));
    *made = started.request;
    return MPI_SUCCESS;
}
