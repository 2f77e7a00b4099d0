#include "object/errhandler.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/settings.h"
#include "object/abi.h"

#include <stdlib.h>

/* In the order of WEFT_INITIAL_ERRHANDLER's words. */
static weft_errhandler predefined[] = {
    {.handle = MPI_ERRORS_ARE_FATAL},
    {.handle = MPI_ERRORS_ABORT},
    {.handle = MPI_ERRORS_RETURN, .returns = true},
    {.handle = WEFT_ERRORS_THROW_EXCEPTIONS, .returns = true},
};

int weft_errhandler_new(weft_kind kind, void (*function)(void), MPI_Errhandler *handle)
{
    weft_errhandler *handler;
    WEFT_TRY(WEFT_ALLOCATE(handler, 1));
    uint32_t number;
    const int error = weft_lasting_new(WEFT_KIND_ERRHANDLER, handler, &number);
    if (error) {
        free(handler);
        return error;
    }
    *handle = (MPI_Errhandler)(uintptr_t)number;
    *handler = (weft_errhandler){*handle, kind, .function = function, .references = 1, .given = 1};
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

weft_errhandler *weft_errhandler_initial(void)
{
    WEFT_HOLD_LASTING_LOCK();
    size_t number;
    const int error =
        weft_setting_number(weft_setting_of(&weft_settings.initial_errhandler), &number);
    return &predefined[error ? 0 : number];
}

weft_errhandler *weft_errhandler_retain(weft_errhandler *handler)
{
    if (handler && handler->function) {
        WEFT_HOLD_LASTING_LOCK();
        handler->references++;
    }
    return handler;
}

void weft_errhandler_release(weft_errhandler *handler)
{
    if (!handler || !handler->function) {
        return;
    }
    WEFT_HOLD_LASTING_LOCK();
    if (--handler->references == 0) {
        weft_lasting_free((uintptr_t)handler->handle);
        weft_program_abi.release(handler->function);
        free(handler);
    }
}

MPI_Errhandler weft_errhandler_give(weft_errhandler *handler)
{
    if (handler->function) {
        WEFT_HOLD_LASTING_LOCK();
        handler->references++;
        handler->given++;
    }
    return handler->handle;
}

bool weft_errhandler_take_back(weft_errhandler *handler)
{
    if (!handler->function) {
        return true;
    }
    WEFT_HOLD_LASTING_LOCK();
    const bool was_given = handler->given > 0;
    if (was_given) {
        handler->given--;
        weft_errhandler_release(handler);
    }
    return was_given;
}
