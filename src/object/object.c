#include "object/object.h"

#include <stdlib.h>

static const struct {
    void *null;
    const char *noun;
} kinds[] = {
    [WEFT_KIND_COMM] = {MPI_COMM_NULL, "the communicator"},
    [WEFT_KIND_WIN] = {MPI_WIN_NULL, "the window"},
    [WEFT_KIND_SESSION] = {MPI_SESSION_NULL, "the session"},
    [WEFT_KIND_FILE] = {MPI_FILE_NULL, "the file"},
};

weft_object weft_object_blank(weft_kind kind)
{
    return (weft_object){.kind = kind, .handle = kinds[kind].null};
}

void weft_object_clear(weft_object *object)
{
    weft_errhandler_release(object->errhandler);
    weft_info_free(object->hints);
    free(object->name);
}

weft_object *weft_object_find(uintptr_t handle)
{
    weft_object *found = NULL;
    for (weft_kind kind = 0; !found && kind < weft_length_of(kinds); kind++) {
        found = kinds[kind].noun ? weft_handle_object(handle, kind) : NULL;
    }
    return found;
}

void weft_object_set_errhandler(weft_object *object, weft_errhandler *handler)
{
    weft_errhandler *old = object->errhandler;
    object->errhandler = weft_errhandler_retain(handler);
    weft_errhandler_release(old);
}

const char *weft_object_noun(const weft_object *object)
{
    return kinds[object->kind].noun;
}
