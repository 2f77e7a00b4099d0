/* Puts, gets and atomic updates. Each describes itself as a weft_update. */
#include "api/windows.h"
#include "api/work.h"

WEFT_COLD static int too_long(const char *source, size_t bytes, const char *receiver, size_t room)
{
    return weft_fail(MPI_ERR_TRUNCATE,
                     "the %s has %zu bytes, but the %s holds %zu. Give them counts and datatypes "
                     "that describe the same data.",
                     source, bytes, receiver, room);
}

/* As with a message, what receives may have room to spare. No room at all asks for nothing. */
static inline int describe(weft_buffer data, weft_buffer result, weft_buffer target,
                           weft_update *update)
{
    if (weft_unlikely(data.bytes > target.bytes)) {
        return weft_error_assume(too_long("origin", data.bytes, "target", target.bytes));
    }
    if (weft_unlikely(result.bytes > 0 && result.bytes < target.bytes)) {
        return weft_error_assume(too_long("target", target.bytes, "buffer for it", result.bytes));
    }
    update->data = data;
    update->result = weft_slice(result, 0, target.bytes);
    update->target = weft_slice(target, 0, weft_max(data.bytes, update->result.bytes));
    update->atomic = false;
    update->expected = NULL;
    update->expected_device = NULL;
    return MPI_SUCCESS;
}

static inline weft_buffer none_of(weft_buffer buffer)
{
    return weft_buffer_of(NULL, 0, buffer.type);
}

static bool is_made_of(const weft_buffer *buffer, const weft_datatype *element)
{
    const weft_datatype *own = buffer->type->uniform;
    return buffer->bytes == 0 || (own && own->number == element->number);
}

WEFT_COLD static int mixed_types(const weft_update *update)
{
    const weft_datatype *target = update->target.type->uniform;
    const weft_datatype *data = update->data.type->uniform;
    return weft_fail(MPI_ERR_TYPE,
                     "%s needs one predefined type, but the origin is made of %s and the target of "
                     "%s. Build both from the same one.",
                     update->op->name, data ? data->name : "several",
                     target ? target->name : "several");
}

static inline int make_atomic(weft_update *update, const weft_op *op)
{
    WEFT_TRY(WEFT_REQUIRE(op->name, weft_fail(MPI_ERR_OP,
                                              "the operation was made by MPI_Op_create. Pass a "
                                              "predefined one, such as MPI_SUM or MPI_REPLACE.")));
    update->atomic = true;
    update->op = op;
    update->element = update->target.type->uniform;
    const bool reduces = op->families != 0;
    if (weft_unlikely(update->target.bytes == 0)) {
        return MPI_SUCCESS;
    }
    if (reduces && !(update->element && is_made_of(&update->data, update->element))) {
        return weft_error_assume(mixed_types(update));
    }
    if (weft_unlikely(!update->element ||
                      (!reduces && update->data.bytes % update->element->size))) {
        update->element = weft_datatype_predefined(MPI_BYTE);
    }
    return weft_update_prepare(update);
}

WEFT_COLD static int access_checked(const void *caller, weft_window *window, int rank,
                                    MPI_Aint displacement, weft_update update,
                                    weft_request *request)
{
    weft_buffer target = update.target;
    WEFT_TRY(weft_window_access(window, rank, displacement, &update, request));
    /* A request's completion orders what it fetches, and the checks do not follow that. */
    if (rank != MPI_PROC_NULL && target.bytes > 0 && !(request && update.result.bytes > 0)) {
        target.base = (void *)(uintptr_t)(displacement * weft_target_of(window, rank)->unit);
        weft_checked_access(caller, window, rank, &target, update.atomic ? update.op : NULL,
                            update.data.bytes > 0);
    }
    return MPI_SUCCESS;
}

static inline int access_window(weft_window *window, int rank, MPI_Aint displacement,
                                weft_update *update, weft_request *request)
{
    return weft_checking()
               ? access_checked(WEFT_CALLER, window, rank, displacement, *update, request)
               : weft_window_access(window, rank, displacement, update, request);
}

static inline int put(weft_buffer data, int rank, MPI_Aint displacement, weft_buffer target,
                      weft_window *window, weft_request *request)
{
    weft_update update;
    WEFT_TRY(describe(data, none_of(data), target, &update));
    return access_window(window, rank, displacement, &update, request);
}

static inline int get(weft_buffer result, int rank, MPI_Aint displacement, weft_buffer target,
                      weft_window *window, weft_request *request)
{
    weft_update update;
    WEFT_TRY(describe(none_of(result), result, target, &update));
    return access_window(window, rank, displacement, &update, request);
}

/* With MPI_NO_OP, the checks have left `data` without a type. */
__attribute__((always_inline)) static inline int
accumulate(weft_buffer data, weft_buffer result, int rank, MPI_Aint displacement,
           weft_buffer target, const weft_op *op, weft_window *window, weft_request *request)
{
    weft_update update;
    WEFT_TRY(describe(data.type ? data : none_of(result), result, target, &update));
    WEFT_TRY(make_atomic(&update, op));
    return access_window(window, rank, displacement, &update, request);
}

static int check_changes(const weft_op *op)
{
    return WEFT_REQUIRE(op->handle != MPI_NO_OP,
                        weft_fail(MPI_ERR_OP, "MPI_NO_OP would do nothing here. To read "
                                              "atomically, call MPI_Get_accumulate."));
}

int weft_api_put(weft_buffer data, int rank, MPI_Aint displacement, weft_buffer target,
                 weft_window *window)
{
    return put(data, rank, displacement, target, window, NULL);
}

int weft_api_get(weft_buffer result, int rank, MPI_Aint displacement, weft_buffer target,
                 weft_window *window)
{
    return get(result, rank, displacement, target, window, NULL);
}

int weft_api_accumulate(weft_buffer data, int rank, MPI_Aint displacement, weft_buffer target,
                        weft_op *op, weft_window *window)
{
    WEFT_TRY(check_changes(op));
    return accumulate(data, none_of(data), rank, displacement, target, op, window, NULL);
}

int weft_api_get_accumulate(weft_buffer data, weft_buffer result, int rank, MPI_Aint displacement,
                            weft_buffer target, weft_op *op, weft_window *window)
{
    return accumulate(data, result, rank, displacement, target, op, window, NULL);
}

/* One element */

static int check_predefined(const weft_datatype *type)
{
    return WEFT_REQUIRE(type->predefined,
                        weft_fail(MPI_ERR_TYPE,
                                  "datatype comes from %s. Pass a predefined one, or call "
                                  "MPI_Get_accumulate.",
                                  type->name));
}

int weft_api_fetch_and_op(weft_buffer data, weft_buffer result, weft_datatype *type, int rank,
                          MPI_Aint displacement, weft_op *op, weft_window *window)
{
    WEFT_TRY(check_predefined(type));
    const weft_buffer target = weft_buffer_of(NULL, type->size, type);
    return accumulate(data, result, rank, displacement, target, op, window, NULL);
}

int weft_api_compare_and_swap(weft_buffer data, weft_buffer expected, weft_buffer result,
                              weft_datatype *type, int rank, MPI_Aint displacement,
                              weft_window *window)
{
    const unsigned exact = WEFT_FAMILY_C_INTEGER | WEFT_FAMILY_FORTRAN_INTEGER |
                           WEFT_FAMILY_LOGICAL | WEFT_FAMILY_BYTE;
    if (!(type->family & exact)) {
        return weft_fail(
            MPI_ERR_TYPE,
            "datatype is %s%s. Pass a predefined integer or logical type, or MPI_BYTE.",
            type->predefined ? "" : "from ", type->name);
    }
    /* On the host, the result may be in the same place. */
    __int128_t value = 0;
    weft_buffer_read(&expected, 0, expected.device ? 0 : type->size, &value);
    weft_update update;
    WEFT_TRY(describe(data, result, weft_buffer_of(NULL, type->size, type), &update));
    WEFT_TRY(make_atomic(&update, weft_op_predefined(MPI_REPLACE)));
    update.expected = expected.device ? weft_dense_address(&expected, 0) : &value;
    update.expected_device = expected.device;
    return access_window(window, rank, displacement, &update, NULL);
}

/* The calls with requests. Each makes one, starts its access as a part of it, and hands it over. */

static int begin(weft_window *window, weft_request **request)
{
    WEFT_TRY(weft_window_order(window));
    return weft_request_new_empty(WEFT_REQUEST_PARENT, window->comm, request);
}

static int hand_over(int error, weft_request **request)
{
    weft_request_part_done(*request);
    if (error) {
        weft_request_detach(*request); /* Some pieces of the access may have started. */
        *request = NULL;
    }
    return error;
}

int weft_api_rput(weft_buffer data, int rank, MPI_Aint displacement, weft_buffer target,
                  weft_window *window, weft_request **request)
{
    WEFT_TRY(begin(window, request));
    return hand_over(put(data, rank, displacement, target, window, *request), request);
}

int weft_api_rget(weft_buffer result, int rank, MPI_Aint displacement, weft_buffer target,
                  weft_window *window, weft_request **request)
{
    WEFT_TRY(begin(window, request));
    return hand_over(get(result, rank, displacement, target, window, *request), request);
}

int weft_api_rget_accumulate(weft_buffer data, weft_buffer result, int rank, MPI_Aint displacement,
                             weft_buffer target, weft_op *op, weft_window *window,
                             weft_request **request)
{
    WEFT_TRY(begin(window, request));
    return hand_over(accumulate(data, result, rank, displacement, target, op, window, *request),
                     request);
}

int weft_api_raccumulate(weft_buffer data, int rank, MPI_Aint displacement, weft_buffer target,
                         weft_op *op, weft_window *window, weft_request **request)
{
    WEFT_TRY(check_changes(op));
    return weft_api_rget_accumulate(data, none_of(data), rank, displacement, target, op, window,
                                    request);
}
