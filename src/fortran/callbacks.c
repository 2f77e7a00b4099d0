#include "fortran/callbacks.h"

#include "api/keyvals.h"

/* The values are INTEGERs for the keys of MPI 1, and so are the low halves of these. */
typedef void copy_procedure(int *handle, int *key, MPI_Aint *extra_state, MPI_Aint *value,
                            MPI_Aint *copy, int *keep, int *ierror);
typedef void delete_procedure(int *handle, int *key, MPI_Aint *value, MPI_Aint *extra_state,
                              int *ierror);

static int call_copy(const weft_keyval *key, void *handle, void *value, void **copy, int *keep)
{
    int owner = weft_handle_toint(handle);
    int number = key->number;
    MPI_Aint extra_state = (MPI_Aint)key->extra_state;
    MPI_Aint original = (MPI_Aint)value;
    MPI_Aint made = original;
    int error = MPI_SUCCESS;
    ((copy_procedure *)key->copy)(&owner, &number, &extra_state, &original, &made, keep, &error);
    *copy = (void *)(key->form == WEFT_VALUE_INT && made != original ? (int)made : made);
    return error;
}

static int call_delete(const weft_keyval *key, void *handle, void *value)
{
    int owner = weft_handle_toint(handle);
    int number = key->number;
    MPI_Aint extra_state = (MPI_Aint)key->extra_state;
    MPI_Aint original = (MPI_Aint)value;
    int error = MPI_SUCCESS;
    ((delete_procedure *)key->delete)(&owner, &number, &original, &extra_state, &error);
    return error;
}

void weft_key_claim(int key, weft_value_form form)
{
    static const weft_keyval_calls calls = {call_copy, call_delete};
    weft_fortran_claim_key(key, &calls, form);
}

MPI_Aint weft_attribute_back(int handle, int key, void *seen)
{
    switch (key) {
    case MPI_WIN_BASE:
        return (MPI_Aint)seen;
    case MPI_WIN_SIZE:
        return *(MPI_Aint *)seen;
    case MPI_APPNUM:
    case MPI_HOST:
    case MPI_IO:
    case MPI_LASTUSEDCODE:
    case MPI_TAG_UB:
    case MPI_UNIVERSE_SIZE:
    case MPI_WIN_CREATE_FLAVOR:
    case MPI_WIN_DISP_UNIT:
    case MPI_WIN_MODEL:
    case MPI_WTIME_IS_GLOBAL:
        return *(int *)seen;
    default: /* MPICH's Fortran has predefined keys of its own, for which `seen` is the value. */
        return weft_fortran_attribute(weft_handle_fromint(handle), key, seen);
    }
}

typedef struct {
    void (*query)(MPI_Aint *extra_state, MPI_Status *status, int *ierror);
    void (*free)(MPI_Aint *extra_state, int *ierror);
    void (*cancel)(MPI_Aint *extra_state, int *complete, int *ierror);
    MPI_Aint *extra_state; /* the program's own variable, which callbacks are known to change */
} request_state;

void *weft_request_state(weft_binding *call, weft_procedure *query_fn, weft_procedure *free_fn,
                         weft_procedure *cancel_fn, MPI_Aint *extra_state)
{
    request_state *state = weft_binding_allocate(call, sizeof *state);
    if (state) {
        state->query = (__typeof__(state->query))query_fn;
        state->free = (__typeof__(state->free))free_fn;
        state->cancel = (__typeof__(state->cancel))cancel_fn;
        state->extra_state = extra_state;
    }
    return state;
}

int weft_query_fn(void *extra_state, MPI_Status *status)
{
    const request_state *state = extra_state;
    int error = MPI_SUCCESS;
    state->query(state->extra_state, status, &error);
    return error;
}

int weft_free_fn(void *extra_state)
{
    request_state *state = extra_state;
    int error = MPI_SUCCESS;
    state->free(state->extra_state, &error);
    free(state);
    return error;
}

int weft_cancel_fn(void *extra_state, int complete)
{
    const request_state *state = extra_state;
    int error = MPI_SUCCESS;
    state->cancel(state->extra_state, &complete, &error);
    return error;
}

/* Where the count is an INTEGER, it is the low half of this one. */
typedef void conversion_procedure(void *userbuf, int *datatype, MPI_Count *count, void *filebuf,
                                  MPI_Offset *position, MPI_Aint *extra_state, int *ierror);

typedef struct {
    conversion_procedure *read;
    conversion_procedure *write;
    void (*extent)(int *datatype, MPI_Aint *extent, MPI_Aint *extra_state, int *ierror);
    MPI_Aint extra_state;
} datarep_state;

void mpi_conversion_fn_null_(void)
{
}

void mpi_conversion_fn_null_c_(void)
{
}

bool weft_converts(weft_procedure *conversion)
{
    return conversion != mpi_conversion_fn_null_ && conversion != mpi_conversion_fn_null_c_;
}

void *weft_datarep_state(weft_binding *call, weft_procedure *read_conversion_fn,
                         weft_procedure *write_conversion_fn, weft_procedure *dtype_file_extent_fn,
                         MPI_Aint extra_state)
{
    datarep_state *state = weft_binding_allocate(call, sizeof *state);
    if (state) {
        state->read = (conversion_procedure *)read_conversion_fn;
        state->write = (conversion_procedure *)write_conversion_fn;
        state->extent = (__typeof__(state->extent))dtype_file_extent_fn;
        state->extra_state = extra_state;
    }
    return state;
}

static int convert(bool reading, void *userbuf, MPI_Datatype datatype, MPI_Count count,
                   void *filebuf, MPI_Offset position, datarep_state *state)
{
    conversion_procedure *conversion = reading ? state->read : state->write;
    int type = WEFT_FORTRAN_HANDLE(datatype);
    int error = MPI_SUCCESS;
    conversion(userbuf, &type, &count, filebuf, &position, &state->extra_state, &error);
    return error;
}

#define CONVERSION(name, count_type, reading)                                              \
    int name(void *userbuf, MPI_Datatype datatype, count_type count, void *filebuf,        \
             MPI_Offset position, void *extra_state)                                       \
    {                                                                                      \
        return convert(reading, userbuf, datatype, count, filebuf, position, extra_state); \
    }

CONVERSION(weft_read_conversion_fn, int, true)
CONVERSION(weft_read_conversion_fn_c, MPI_Count, true)
CONVERSION(weft_write_conversion_fn, int, false)
CONVERSION(weft_write_conversion_fn_c, MPI_Count, false)

int weft_dtype_file_extent_fn(MPI_Datatype datatype, MPI_Aint *extent, void *extra_state)
{
    datarep_state *state = extra_state;
    int type = WEFT_FORTRAN_HANDLE(datatype);
    int error = MPI_SUCCESS;
    state->extent(&type, extent, &state->extra_state, &error);
    return error;
}
