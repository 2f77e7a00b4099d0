#include "core/errhandler.h"

#include "core/error.h"
#include "core/lock.h"

#include <stdlib.h>

static weft_errhandler predefined[] = {
    {.handle = MPI_ERRORS_ARE_FATAL},
    {.handle = MPI_ERRORS_ABORT},
    {.handle = MPI_ERRORS_RETURN},
};

int weft_errhandler_new(weft_kind kind, weft_errhandler_call *call, void (*function)(void),
                        MPI_Errhandler *handle)
{
    weft_errhandler *handler = malloc(sizeof *handler);
    uint32_t number;
    const int error = handler ? weft_lasting_new(WEFT_KIND_ERRHANDLER, handler, &number)
                              : weft_fail_memory(sizeof *handler);
    if (error) {
        free(handler);
        return error;
    }
    *handle = (MPI_Errhandler)(uintptr_t)number;
    *handler = (weft_errhandler){*handle, kind, call, function, .references = 1, .given = 1};
    return MPI_SUCCESS;
}

weft_errhandler *weft_errhandler_of(MPI_Errhandler handle)
{
    for (size_t i = 0; i < weft_length_of(predefined); i++) {
        if (predefined[i].handle == handle) {
            return &predefined[i];
        }
    }
    return weft_lasting_object((uintptr_t)handle, WEFT_KIND_ERRHANDLER);
}

weft_errhandler *weft_errhandler_retain(weft_errhandler *handler)
{
    if (handler && handler->call) {
        weft_lasting_lock();
        handler->references++;
        weft_lasting_unlock();
    }
    return handler;
}

void weft_errhandler_release(weft_errhandler *handler)
{
    if (!handler || !handler->call) {
        return;
    }
    weft_lasting_lock();
    if (--handler->references == 0) {
        weft_lasting_free((uintptr_t)handler->handle);
        free(handler);
    }
    weft_lasting_unlock();
}

MPI_Errhandler weft_errhandler_give(weft_errhandler *handler)
{
    if (handler->call) {
        weft_lasting_lock();
        handler->references++;
        handler->given++;
        weft_lasting_unlock();
    }
    return handler->handle;
}

bool weft_errhandler_take_back(weft_errhandler *handler)
{
    if (!handler->call) {
        return true;
    }
    weft_lasting_lock();
    const bool was_given = handler->given > 0;
    if (was_given) {
        handler->given--;
        weft_errhandler_release(handler);
    }
    weft_lasting_unlock();
    return was_given;
}
