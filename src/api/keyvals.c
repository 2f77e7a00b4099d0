/* The attribute calls of communicators, datatypes and windows, and the predefined attributes. */
#include "api/attributes.h"
#include "api/work.h"
#include "core/added_errors.h"
#include "runtime/runtime.h"

#include <limits.h>

static int copy_of_comm(const weft_keyval *key, void *handle, void *value, void **copy, int *keep)
{
    MPI_Comm_copy_attr_function *function = (MPI_Comm_copy_attr_function *)key->copy;
    return function(handle, key->number, key->extra_state, value, copy, keep);
}

static int delete_of_comm(const weft_keyval *key, void *handle, void *value)
{
    MPI_Comm_delete_attr_function *function = (MPI_Comm_delete_attr_function *)key->delete;
    return function(handle, key->number, value, key->extra_state);
}

static int copy_of_type(const weft_keyval *key, void *handle, void *value, void **copy, int *keep)
{
    MPI_Type_copy_attr_function *function = (MPI_Type_copy_attr_function *)key->copy;
    return function(handle, key->number, key->extra_state, value, copy, keep);
}

static int delete_of_type(const weft_keyval *key, void *handle, void *value)
{
    MPI_Type_delete_attr_function *function = (MPI_Type_delete_attr_function *)key->delete;
    return function(handle, key->number, value, key->extra_state);
}

static int delete_of_win(const weft_keyval *key, void *handle, void *value)
{
    MPI_Win_delete_attr_function *function = (MPI_Win_delete_attr_function *)key->delete;
    return function(handle, key->number, value, key->extra_state);
}

int weft_api_comm_create_keyval(void (*copy)(void), void (*delete)(void), int *number,
                                void *extra_state)
{
    static const weft_keyval_calls calls = {copy_of_comm, delete_of_comm};
    const weft_keyval model = {WEFT_KIND_COMM, &calls, copy, delete, .extra_state = extra_state};
    return weft_keyval_new(model, number);
}

int weft_api_type_create_keyval(void (*copy)(void), void (*delete)(void), int *number,
                                void *extra_state)
{
    static const weft_keyval_calls calls = {copy_of_type, delete_of_type};
    const weft_keyval model = {WEFT_KIND_DATATYPE, &calls, copy, delete,
                               .extra_state = extra_state};
    return weft_keyval_new(model, number);
}

/* No call copies a window. */
int weft_api_win_create_keyval(void (*copy)(void), void (*delete)(void), int *number,
                               void *extra_state)
{
    static const weft_keyval_calls calls = {NULL, delete_of_win};
    const weft_keyval model = {WEFT_KIND_WIN, &calls, copy, delete, .extra_state = extra_state};
    return weft_keyval_new(model, number);
}

int weft_api_win_free_keyval(int *number)
{
    return weft_keyval_free(WEFT_KIND_WIN, number);
}

int weft_api_comm_free_keyval(int *number)
{
    return weft_keyval_free(WEFT_KIND_COMM, number);
}

int weft_api_type_free_keyval(int *number)
{
    return weft_keyval_free(WEFT_KIND_DATATYPE, number);
}

/* Where a predefined key's value is, or NULL if it has none. Every communicator has them all. */
static const int *predefined_value(int number)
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
        return weft_attribute_get(weft_comm_attributes(comm), number, value, flag);
    }
    const int *found = predefined_value(number);
    *flag = found != NULL;
    if (found) {
        *value = (void *)found;
    }
    return MPI_SUCCESS;
}

int weft_api_comm_set_attr(weft_comm *comm, int number, void *value)
{
    return weft_attribute_set(weft_comm_attributes(comm), number, value);
}

int weft_api_comm_delete_attr(weft_comm *comm, int number)
{
    return weft_attribute_delete(weft_comm_attributes(comm), number);
}

int weft_api_type_get_attr(weft_datatype *type, int number, void **value, int *flag)
{
    return weft_attribute_get(weft_type_attributes(type), number, value, flag);
}

int weft_api_type_set_attr(weft_datatype *type, int number, void *value)
{
    return weft_attribute_set(weft_type_attributes(type), number, value);
}

int weft_api_type_delete_attr(weft_datatype *type, int number)
{
    return weft_attribute_delete(weft_type_attributes(type), number);
}

static const void *predefined_for_win(const weft_window *window, int number)
{
    static const int model = MPI_WIN_UNIFIED;
    switch (number) {
    case MPI_WIN_BASE:
        return (void *)weft_own_target(window)->base;
    case MPI_WIN_SIZE:
        return &weft_own_target(window)->size;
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
        return weft_attribute_get(weft_win_attributes(window->comm), number, value, flag);
    }
    *value = (void *)predefined_for_win(window, number);
    *flag = true;
    return MPI_SUCCESS;
}

int weft_api_win_set_attr(weft_window *window, int number, void *value)
{
    return weft_attribute_set(weft_win_attributes(window->comm), number, value);
}

int weft_api_win_delete_attr(weft_window *window, int number)
{
    return weft_attribute_delete(weft_win_attributes(window->comm), number);
}
