#include "io/shared.h"

#include "base/error.h"
#include "io/agreement.h"

void weft_shared_place(weft_file *file, int64_t place)
{
    weft_counter_clear(file, file->shared.counter);
    file->shared = (weft_shared_pointer){!file->shared.counter, place, place};
}

int weft_shared_advance(weft_file *file, int64_t etypes, int64_t *place)
{
    weft_shared_pointer *shared = &file->shared;
    int64_t moved;
    WEFT_TRY(weft_counter_add(file, shared->counter, etypes, &moved));
    *place = weft_moved_on(shared->start, moved);
    shared->reached = (int64_t)weft_max(shared->reached, weft_moved_on(*place, etypes));
    return MPI_SUCCESS;
}

int weft_shared_find(weft_file *file, int64_t *place)
{
    *place = file->shared.reached;
    return weft_file_greatest(file, place, 1);
}

int weft_shared_seek(weft_file *file, int64_t offset, int whence)
{
    int64_t current;
    int64_t size = 0;
    int64_t place = 0;
    WEFT_TRY(weft_shared_find(file, &current));
    int error = MPI_SUCCESS;
    /* Every rank takes this step, since they may wrongly differ in `whence`. */
    if (whence == MPI_SEEK_END && file->comm->rank == 0) {
        error = weft_disk_size(&file->disk, &size);
    }
    WEFT_TRY(weft_file_greatest(file, &size, 1));
    if (whence == MPI_SEEK_END) {
        current = weft_view_end(&file->view, size);
        whence = MPI_SEEK_CUR;
    }
    weft_keep_first(&error, weft_file_seek_from(file, current, offset, whence, &place));
    WEFT_TRY(weft_file_agree_on(file, error, "offset or whence", place));
    weft_shared_place(file, place);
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
    *place = weft_moved_on(greatest[0], so_far - etypes);
    const int64_t end = greatest[2] ? greatest[0] : weft_moved_on(greatest[0], greatest[1]);
    const weft_view *view = &file->view;
    size_t last;
    const int error =
        end > greatest[0] ? weft_view_offset(view, end - 1, view->etype_bytes, &last) : MPI_SUCCESS;
    weft_shared_place(file, error ? greatest[0] : end);
    return error;
}
