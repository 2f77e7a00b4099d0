/* Reading the attributes of communicators and windows, some of which are predefined. */
#include "api/attributes.h"
#include "api/work.h"
#include "base/added_errors.h"
#include "runtime/runtime.h"

#include <limits.h>

/* Where a predefined key's value is, or NULL if it has none. Every communicator has them all. */
static const int *predefined_for_comm(int number)
{
    static const int largest_tag = INT_MAX;
    static const int any_rank = MPI_ANY_SOURCE;
    static const int no_rank = MPI_PROC_NULL;
    static const int truths[] = {false, true};
    switch (number) {
    case MPI_TAG_UB:
        return &largest_tag;
    case MPI_IO:
        return &any_rank;
    case MPI_HOST:
        return &no_rank;
    case MPI_WTIME_IS_GLOBAL: /* MPI_Wtime reads the host's clock. */
        return &truths[weft_here.local_size == weft_here.size];
    case MPI_APPNUM:
        return weft_runtime_program_number();
    case MPI_UNIVERSE_SIZE:
        return weft_runtime_universe_size();
    default:
        return &weft_last_error_class;
    }
}

int weft_api_comm_get_attr(weft_comm *comm, int number, void **value, int *flag)
{
    if (number < MPI_TAG_UB || number > MPI_UNIVERSE_SIZE) {
        return weft_attribute_get(weft_object_attributes(&comm->object), number, value, flag);
    }
    const int *found = predefined_for_comm(number);
    *flag = found != NULL;
    if (found) {
        *value = (void *)found;
    }
    return MPI_SUCCESS;
}

static const void *predefined_for_win(const weft_window *window, int number)
{
    static const int model = MPI_WIN_UNIFIED;
    switch (number) {
    case MPI_WIN_BASE:
        return (void *)window->own->base;
    case MPI_WIN_SIZE:
        return &window->own->size;
    case MPI_WIN_DISP_UNIT:
        return &window->unit;
    case MPI_WIN_CREATE_FLAVOR:
        return &window->flavor;
    default:
        return &model;
    }
}

int weft_api_win_get_attr(weft_window *window, int number, void **value, int *flag)
{
    if (number < MPI_WIN_BASE || number > MPI_WIN_MODEL) {
        return weft_attribute_get(weft_object_attributes(&window->object), number, value, flag);
    }
    *value = (void *)predefined_for_win(window, number);
    *flag = true;
    return MPI_SUCCESS;
}
