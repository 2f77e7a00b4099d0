/* Raising errors, and the calls on error handlers, classes and strings. */
#include "api/checks.h"
#include "api/work.h"
#include "base/added_errors.h"
#include "runtime/runtime.h"

#include <stdarg.h>
#include <stdio.h>

/* A handler, with a reference, and the object that it will be called for. */
typedef struct {
    weft_errhandler *handler;
    void *handle;
} culprit;

static _Thread_local culprit blamed;

/* A communicator has the initial handler until it is given another. */
static weft_errhandler *handler_of(const weft_object *object)
{
    if (object && object->errhandler) {
        return object->errhandler;
    }
    return !object || object->kind == WEFT_KIND_COMM ? weft_errhandler_initial()
                                                     : weft_errhandler_of(MPI_ERRORS_ARE_FATAL);
}

static culprit culprit_of(const weft_object *object)
{
    return (culprit){weft_errhandler_retain(handler_of(object)),
                     object ? object->handle : MPI_COMM_NULL};
}

/* Of several handlers, one that ends the job wins, and then one of the program's. */
static int severity(const weft_errhandler *handler)
{
    return handler->returns ? 0 : handler->function ? 1 : 2;
}

void weft_blame(const weft_object *object)
{
    if (!blamed.handler || severity(handler_of(object)) > severity(blamed.handler)) {
        weft_errhandler_release(blamed.handler);
        blamed = culprit_of(object);
    }
}

void weft_introduce(int error)
{
    char introduction[MPI_MAX_ERROR_STRING];
    weft_runtime_introduction(introduction, sizeof introduction);
    weft_error_introduce(error, introduction);
}

/* Calls the handler, and gives up the reference. Returns the code as the handler leaves it. The
 * lock is held. */
static int call_handler(culprit at_fault, int error)
{
    weft_errhandler *handler = at_fault.handler;
    weft_introduce(error);
    if (handler->function) {
        const char *call = weft_callback_begin();
        error = weft_program_abi.call_errhandler(handler->kind, handler->function, at_fault.handle,
                                                 error);
        weft_callback_end(call);
    } else if (!handler->returns) {
        weft_runtime_die(error);
    }
    weft_errhandler_release(handler);
    return error;
}

int weft_raise(const weft_object *object, int error)
{
    /* An error that belongs to no object is MPI_COMM_SELF's. Until MPI 4 it was
     * MPI_COMM_WORLD's, and it stays so for a program that has set no handler on MPI_COMM_SELF. */
    if (!object && weft_world.self) {
        const weft_object *self = &weft_world.self->object;
        const bool is_set = self->errhandler || handler_of(self)->handle != MPI_ERRORS_ARE_FATAL;
        object = is_set ? self : &weft_world.job->object;
    }
    const culprit at_fault = blamed.handler ? blamed : culprit_of(object);
    blamed = (culprit){0};
    return call_handler(at_fault, error);
}

int weft_callback_error(int returned, const char *format, ...)
{
    const int code = weft_program_abi.error_in(returned);
    const int error_class = weft_error_class(code);
    const bool added_by_program = weft_is_added_error(code) && error_class > 0;
    if (code == MPI_SUCCESS || added_by_program) {
        return code;
    }
    char callback[MPI_MAX_OBJECT_NAME];
    va_list values;
    va_start(values, format);
    vsnprintf(callback, sizeof callback, format, values);
    va_end(values);
    return weft_fail(error_class > 0 ? error_class : MPI_ERR_OTHER,
                     "the %s returned %d. Have it return MPI_SUCCESS.", callback, returned);
}

int weft_api_error_string(int errorcode, char *string, int *resultlen)
{
    WEFT_HOLD_LASTING_LOCK();
    *resultlen = snprintf(string, MPI_MAX_ERROR_STRING, "%s", weft_error_message(errorcode));
    return MPI_SUCCESS;
}

int weft_create_errhandler(weft_kind kind, void (*function)(void), MPI_Errhandler *handle)
{
    return weft_errhandler_new(kind, function, handle);
}

MPI_Errhandler weft_get_errhandler(const weft_object *object)
{
    return weft_errhandler_give(handler_of(object));
}

void weft_call_errhandler(const weft_object *object, int code)
{
    call_handler(culprit_of(object), code);
}

int weft_api_errhandler_free(weft_errhandler *handler, MPI_Errhandler *handle)
{
    if (!weft_errhandler_take_back(handler)) {
        return weft_bad_handle("*errhandler", *handle, WEFT_KIND_ERRHANDLER);
    }
    *handle = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}
