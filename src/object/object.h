/* What a communicator, a window, a file and a session have in common. Each of them begins with a
 * weft_object named `object`. An error is raised on an object, and goes to its error handler. */
#pragma once

#include "base/list.h"
#include "object/errhandler.h"
#include "object/info.h"

typedef struct {
    weft_kind kind;
    void *handle;                /* the null handle of its kind while the program has none */
    weft_errhandler *errhandler; /* NULL until one is set or inherited */
    char *name;                  /* NULL until it is given one. A file's is its path. */
    weft_info *hints;            /* NULL until it takes one */
    weft_list attributes;        /* src/api keeps them, and deletes them with the handle */
} weft_object;

/* The object that a communicator, window, file or session begins with. NULL gives NULL. */
#define weft_object_in(whole) ((whole) ? &(whole)->object : NULL)

/* An object that has nothing yet. */
weft_object weft_object_blank(weft_kind kind);

/* Frees what an object holds. Its attributes must have been deleted. */
void weft_object_clear(weft_object *object);

/* NULL unless the handle is that of a live communicator, window, file or session. */
weft_object *weft_object_find(uintptr_t handle);

void weft_object_set_errhandler(weft_object *object, weft_errhandler *handler);

/* What messages call any object of this kind, such as "the window". */
const char *weft_object_noun(const weft_object *object);

static inline bool weft_object_is_named(const weft_object *object)
{
    return object->name && *object->name;
}

/* What messages call this object: its name, or else its noun. */
static inline const char *weft_object_name(const weft_object *object)
{
    return weft_object_is_named(object) ? object->name : weft_object_noun(object);
}
