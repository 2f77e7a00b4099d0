#include "io/view.h"

#include "base/error.h"

#include <inttypes.h>

static int check_order(const char *name, const weft_datatype *stored, bool read_only)
{
    if (stored->size > 0 && (stored->true_lb < 0 || stored->extent < 0)) {
        return weft_fail(MPI_ERR_IO,
                         "%s has data from byte %td, and an extent of %td. Pass a type with no "
                         "negative displacement or extent.",
                         name, stored->true_lb, stored->extent);
    }
    if (!weft_runs_ascend(stored, read_only)) {
        return weft_fail(MPI_ERR_IO,
                         "%s, from %s, has blocks that go backwards%s. Sort its displacements, and "
                         "put the data in order with the buffer's datatype.",
                         name, stored->name, read_only ? "" : " or overlap");
    }
    return MPI_SUCCESS;
}

static int store(const char *name, const weft_representation *form, weft_datatype *type,
                 bool read_only, weft_datatype **stored)
{
    WEFT_TRY(weft_stored_type(form, type, stored));
    int error = weft_datatype_commit(*stored);
    error = error ? error : check_order(name, *stored, read_only);
    if (error) {
        weft_datatype_release(*stored);
    }
    return error;
}

int weft_view_new(int64_t displacement, weft_datatype *etype, weft_datatype *filetype,
                  const char *datarep, bool read_only, weft_view *made)
{
    if (displacement < 0 || displacement > WEFT_LAST_POSITION) {
        return weft_fail(MPI_ERR_ARG, "disp is %" PRId64 ". Pass a number of bytes from 0 to 2^61.",
                         displacement);
    }
    if (etype->size == 0 ? filetype->size > 0 : filetype->size % etype->size != 0) {
        return weft_fail(MPI_ERR_TYPE,
                         "filetype has %zu bytes of data, and etype has %zu. Make the filetype out "
                         "of whole etypes.",
                         filetype->size, etype->size);
    }
    weft_view view = {displacement, etype, filetype, NULL, NULL, 0};
    weft_datatype *stored_etype;
    WEFT_TRY(weft_representation_find(datarep, &view.form));
    WEFT_TRY(store("etype", view.form, etype, read_only, &stored_etype));
    view.etype_bytes = weft_max(stored_etype->size, 1);
    weft_datatype_release(stored_etype);
    WEFT_TRY(store("filetype", view.form, filetype, read_only, &view.tile));
    weft_datatype_retain(etype);
    weft_datatype_retain(filetype);
    *made = view;
    return MPI_SUCCESS;
}

void weft_view_free(weft_view *view)
{
    if (view->tile) {
        weft_datatype_release(view->tile);
        weft_datatype_release(view->filetype);
        weft_datatype_release(view->etype);
    }
}

static bool has_position(const weft_view *view, __int128 offset)
{
    const weft_datatype *tile = view->tile;
    if (offset > WEFT_LAST_POSITION) {
        return false;
    }
    const __int128 tiles = tile->size > 0 ? (size_t)offset / tile->size : 0;
    return tiles * tile->extent + view->displacement + tile->true_lb + tile->true_extent <=
           WEFT_LAST_POSITION;
}

int weft_view_offset(const weft_view *view, int64_t etypes, size_t bytes, size_t *offset)
{
    if (etypes < 0) {
        return weft_fail(MPI_ERR_ARG, "the offset is %" PRId64 ". Pass 0 or more etypes.", etypes);
    }
    if (!has_position(view, (__int128)etypes * view->etype_bytes + weft_max(bytes, 1) - 1)) {
        return weft_fail(MPI_ERR_ARG,
                         "%zu bytes at offset %" PRId64 " would reach past byte 2^61 of the file. "
                         "Check the view, and give the offset in etypes.",
                         bytes, etypes);
    }
    *offset = (size_t)etypes * view->etype_bytes;
    return MPI_SUCCESS;
}

weft_positions weft_view_span(const weft_view *view, size_t offset, size_t bytes)
{
    const int64_t first = weft_view_runs(view, offset).start;
    const int64_t last = weft_view_runs(view, offset + bytes - 1).start;
    return (weft_positions){weft_min(first, last), weft_max(first, last) + 1};
}

int weft_view_position(const weft_view *view, int64_t etypes, int64_t *position)
{
    size_t offset;
    WEFT_TRY(weft_view_offset(view, etypes, 0, &offset));
    *position = weft_view_runs(view, offset).start;
    return MPI_SUCCESS;
}

int64_t weft_view_end(const weft_view *view, int64_t size)
{
    size_t low = 0;
    size_t high = view->tile->size > 0 ? WEFT_LAST_POSITION / view->etype_bytes : 0;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const size_t offset = middle * view->etype_bytes;
        if (has_position(view, offset) && weft_view_runs(view, offset).start < size) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return (int64_t)low;
}
