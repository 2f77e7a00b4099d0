/* Making, freeing and asking about windows. */
#include "api/windows.h"

#include "api/attributes.h"
#include "api/communicators.h"
#include "api/hints.h"
#include "api/memory.h"
#include "api/work.h"
#include "rma/regions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_any_text(const char *value)
{
    return *value != '\0';
}

/* Weft keeps and reports these, but acts only on alloc_shared_noncontig and
 * mpi_accumulate_granularity. */
static const weft_hint hints[] = {
    {"no_locks", "false", weft_is_boolean},
    {"accumulate_ordering", "rar,raw,war,waw", is_any_text},
    {"accumulate_ops", "same_op_no_op", is_any_text},
    {"mpi_accumulate_granularity", "0", is_any_text},
    {"same_size", "false", weft_is_boolean},
    {"same_disp_unit", "false", weft_is_boolean},
    {"alloc_shared_noncontig", "false", weft_is_boolean},
    {"mpi_assert_memory_alloc_kinds", NULL, weft_are_memory_kinds},
    {0},
};

int weft_check_disp_unit(int64_t unit)
{
    return WEFT_REQUIRE(unit > 0, weft_fail(MPI_ERR_DISP,
                                            "disp_unit is %" PRId64 ". Pass 1 to count in bytes, "
                                            "or the size of an element.",
                                            unit));
}

/* Whether the program would have each element of an accumulate be atomic by itself. */
static bool is_fine_grained(const weft_info *info)
{
    weft_info_value value;
    if (!weft_info_get(info, "mpi_accumulate_granularity", value)) {
        return false;
    }
    const long bytes = strtol(value, NULL, 10);
    return bytes > 0 && bytes <= (long)sizeof(int64_t);
}

static int make(weft_comm *comm, const weft_info *info, weft_window_plan plan, weft_window **made)
{
    WEFT_TRY(weft_check_intracomm(comm));
    weft_info *taken = NULL;
    plan.is_fine_grained = is_fine_grained(info);
    weft_keep_first(&plan.refusal, weft_hints_take(hints, info, &taken));
    const int error = weft_window_new(comm, plan, made);
    if (error) {
        weft_info_free(taken);
        return error;
    }
    (*made)->object.hints = taken;
    return MPI_SUCCESS;
}

static int check_memory(const void *base, MPI_Aint size)
{
    uintptr_t end;
    if (__builtin_add_overflow((uintptr_t)base, size, &end)) {
        return weft_fail(MPI_ERR_SIZE,
                         "%" PRIdPTR " bytes from %p run past the end of memory. Check the size.",
                         size, base);
    }
    return MPI_SUCCESS;
}

int weft_api_win_create(void *base, MPI_Aint size, int64_t unit, weft_info *info, weft_comm *comm,
                        weft_window **made)
{
    const weft_window_plan plan = {MPI_WIN_FLAVOR_CREATE, base, size, unit,
                                   .refusal = check_memory(base, size)};
    return make(comm, info, plan, made);
}

int weft_api_win_create_dynamic(weft_info *info, weft_comm *comm, weft_window **made)
{
    return make(comm, info, (weft_window_plan){.flavor = MPI_WIN_FLAVOR_DYNAMIC, .unit = 1}, made);
}

static int allocate(weft_window_plan plan, const weft_info *info, weft_comm *comm, void **base,
                    weft_window **made)
{
    weft_info_value value;
    plan.apart = weft_info_get(info, "alloc_shared_noncontig", value) && !strcmp(value, "true");
    plan.refusal = weft_alignment_of(info, &plan.alignment);
    WEFT_TRY(make(comm, info, plan, made));
    *base = (void *)(*made)->own->base;
    return MPI_SUCCESS;
}

int weft_api_win_allocate(MPI_Aint size, int64_t unit, weft_info *info, weft_comm *comm,
                          void **base, weft_window **made)
{
    const weft_window_plan plan = {.flavor = MPI_WIN_FLAVOR_ALLOCATE, .size = size, .unit = unit};
    return allocate(plan, info, comm, base, made);
}

int weft_api_win_allocate_shared(MPI_Aint size, int64_t unit, weft_info *info, weft_comm *comm,
                                 void **base, weft_window **made)
{
    const weft_window_plan plan = {.flavor = MPI_WIN_FLAVOR_SHARED, .size = size, .unit = unit};
    return allocate(plan, info, comm, base, made);
}

static int check_dynamic(const weft_window *window)
{
    return WEFT_REQUIRE(window->flavor == MPI_WIN_FLAVOR_DYNAMIC,
                        weft_fail(MPI_ERR_RMA_FLAVOR,
                                  "%s has had its memory from the start. Pass one from "
                                  "MPI_Win_create_dynamic.",
                                  weft_object_name(&window->object)));
}

int weft_api_win_attach(weft_window *window, void *base, MPI_Aint size)
{
    WEFT_TRY(check_dynamic(window));
    WEFT_TRY(check_memory(base, size));
    return weft_regions_attach(window, base, size);
}

int weft_api_win_detach(weft_window *window, const void *base)
{
    WEFT_TRY(check_dynamic(window));
    return weft_regions_detach(window, base);
}

int weft_api_win_shared_query(weft_window *window, int rank, MPI_Aint *size, MPI_Aint *unit,
                              void **base)
{
    if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        return weft_fail(MPI_ERR_RMA_FLAVOR,
                         "%s is dynamic. Pass one from MPI_Win_allocate_shared.",
                         weft_object_name(&window->object));
    }
    if (rank == MPI_PROC_NULL) { /* which stands for the first rank that has any memory */
        for (rank = 0; rank + 1 < window->comm->size &&
                       weft_directory_record(&window->directory, rank)->size == 0;) {
            rank++;
        }
    }
    weft_target target = {0};
    weft_target_describe(window, rank, &target);
    *size = target.update_lock || rank == window->comm->rank ? target.size : 0;
    *unit = target.unit;
    *base = *size || target.update_lock ? (void *)target.base : NULL;
    return MPI_SUCCESS;
}

int weft_api_win_free(weft_window *window, MPI_Win *handle)
{
    WEFT_TRY(weft_window_check_closed(window, WEFT_ANY_EPOCH));
    WEFT_TRY(weft_attributes_delete(weft_object_attributes(&window->object)));
    WEFT_TRY(weft_checking() ? weft_checked_window_free(window) : MPI_SUCCESS);
    WEFT_TRY(weft_window_free(window));
    weft_handle_free((uintptr_t)*handle);
    *handle = MPI_WIN_NULL;
    return MPI_SUCCESS;
}

int weft_api_win_set_info(weft_window *window, weft_info *info)
{
    return weft_hints_take(hints, info, &window->object.hints);
}

int weft_api_win_get_info(weft_window *window, weft_info **info)
{
    return weft_hints_report(hints, window->object.hints, info);
}
