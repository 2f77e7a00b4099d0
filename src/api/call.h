/* What every MPI call does first and last. The entry points are generated from functions/: each
 * enters, checks its arguments (checks.h), calls the work (this folder's .c files) and leaves. */
#pragma once

#include "base/error.h"
#include "base/lock.h"
#include "check/check.h"
#include "coll/plan.h"
#include "comm/session.h"
#include "engine/persistent.h"
#include "object/abi.h"
#include "transport/shm/ipc.h"

#define WEFT_EXPORT __attribute__((visibility("default")))

/* Its communicators are NULL except between MPI_Init and MPI_Finalize. */
extern weft_world_model weft_world;

WEFT_COLD int weft_not_running(void);

/* Sends this call's error to the handler of an object that is not among its arguments. */
void weft_blame(const weft_object *object);

/* Puts the rank and the call before an error's message. */
void weft_introduce(int error);

/* Calls the error handler of `object`, which may be NULL. The caller holds the lock. */
WEFT_COLD int weft_raise(const weft_object *object, int error);

/* The error that a Fortran binding has left for this thread's call, or MPI_SUCCESS. */
int weft_take_deferred_error(void);

/* Makes a handler for objects of one kind, whose function is in that kind's form. */
int weft_create_errhandler(weft_kind kind, void (*function)(void), MPI_Errhandler *handle);

/* The work of each kind's get_errhandler and call_errhandler. */
MPI_Errhandler weft_get_errhandler(const weft_object *object);
void weft_call_errhandler(const weft_object *object, int code);

/* The error for what a callback of the program's returned. The format names the callback. */
int weft_callback_error(int returned, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static inline int weft_enter_anytime(const char *call)
{
    weft_call = call;
    return MPI_SUCCESS;
}

static inline int weft_leave_anytime(const weft_object *object, int error)
{
    if (weft_unlikely(error)) {
        weft_lock();
        error = weft_raise(object, error);
        weft_unlock_and_return();
    }
    return error;
}

static inline int weft_enter(const char *call)
{
    weft_call = call;
    weft_lock();
    if (weft_unlikely(weft_devices_in_use)) {
        weft_ipc_call_begins();
    }
    return weft_likely(weft_running) ? MPI_SUCCESS : weft_error_assume(weft_not_running());
}

static inline int weft_leave(const weft_object *object, int error)
{
    error = weft_unlikely(error) ? weft_raise(object, error) : MPI_SUCCESS;
    weft_unlock_and_return();
    return error;
}
