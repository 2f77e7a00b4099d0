#include "api/keyvals.h"

#include "api/checks.h"
#include "object/abi.h"

#include <stdlib.h>

/* No call copies a window. */
static int copy_in_c(const weft_keyval *key, void *handle, void *value, void **copy, int *keep)
{
    void *state = key->extra_state;
    if (key->kind == WEFT_KIND_COMM) {
        return ((MPI_Comm_copy_attr_function *)key->copy)(handle, key->number, state, value, copy,
                                                          keep);
    }
    return ((MPI_Type_copy_attr_function *)key->copy)(handle, key->number, state, value, copy,
                                                      keep);
}

static int delete_in_c(const weft_keyval *key, void *handle, void *value)
{
    void *state = key->extra_state;
    switch (key->kind) {
    case WEFT_KIND_COMM:
        return ((MPI_Comm_delete_attr_function *)key->delete)(handle, key->number, value, state);
    case WEFT_KIND_WIN:
        return ((MPI_Win_delete_attr_function *)key->delete)(handle, key->number, value, state);
    default:
        return ((MPI_Type_delete_attr_function *)key->delete)(handle, key->number, value, state);
    }
}

int weft_keyval_new(weft_kind kind, void (*copy)(void), void (*delete)(void), int *number,
                    void *extra_state)
{
    static const weft_keyval_calls in_c = {copy_in_c, delete_in_c};
    weft_keyval *key = malloc(sizeof *key);
    uint32_t handle;
    const int error =
        key ? weft_handle_new(WEFT_KIND_KEYVAL, key, &handle) : weft_fail_memory(sizeof *key);
    if (error) {
        free(key);
        return error;
    }
    *number = (int)handle;
    *key = (weft_keyval){kind,
                         &in_c,
                         copy,
                         delete,
                         extra_state,
                         .handle = handle,
                         .number = weft_keyval_out(*number),
                         .references = 1};
    return MPI_SUCCESS;
}

void weft_fortran_claim_key(int key, const weft_keyval_calls *calls, weft_value_form form)
{
    weft_lock();
    weft_keyval *claimed = weft_handle_object(weft_keyval_in(key), WEFT_KIND_KEYVAL);
    claimed->calls = calls;
    claimed->form = form;
    weft_unlock_and_return();
}

int weft_check_keyval(weft_kind kind, int number, weft_keyval **key)
{
    *key = weft_handle_object(number, WEFT_KIND_KEYVAL);
    return WEFT_REQUIRE(*key && (*key)->kind == kind,
                        weft_fail(MPI_ERR_KEYVAL,
                                  "the key is %d%s. Pass a key that the program has made for %s, "
                                  "and not yet freed.",
                                  weft_keyval_out(number),
                                  number == MPI_KEYVAL_INVALID ? " (MPI_KEYVAL_INVALID)" : "",
                                  weft_noun_of(kind)));
}

void weft_keyval_release(weft_keyval *key)
{
    if (--key->references == 0) {
        weft_handle_free(key->handle);
        free(key);
    }
}

int weft_keyval_free(weft_kind kind, int *number)
{
    weft_keyval *key;
    WEFT_TRY(weft_check_keyval(kind, *number, &key));
    if (!key->freed) { /* Libraries free a key in its delete callback, once for each object. */
        key->freed = true;
        weft_keyval_release(key);
    }
    *number = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}
