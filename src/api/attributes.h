/* Attributes: values that a program keeps with an object, under keys that have callbacks.
 *
 * Callbacks run without the lock, and may call MPI. If one fails, so does the call that ran it. */
#pragma once

#include "api/fortran.h"
#include "core/communicator.h"
#include "core/handle.h"
#include "datatype/datatype.h"

/* An object that has attributes. Its list is in the order in which they were set. */
typedef struct {
    weft_kind kind;
    void *handle;
    weft_list *list;
} weft_attributes;

typedef struct weft_keyval weft_keyval;

/* How the callbacks of one language and kind of object are called. */
typedef struct weft_keyval_calls {
    int (*copy)(const weft_keyval *key, void *handle, void *value, void **copy, int *keep);
    int (*delete)(const weft_keyval *key, void *handle, void *value);
} weft_keyval_calls;

struct weft_keyval {
    weft_kind kind; /* of the objects that it is for */
    const weft_keyval_calls *calls;
    void (*copy)(void); /* either may be the standard's NULL_ or DUP_ constant */
    void (*delete)(void);
    void *extra_state;
    weft_value_form form; /* of the values that its callbacks make */

    int number;
    bool freed; /* by the program; it lasts as long as any attribute has it */
    size_t references;
};

/* Makes a key like `model`, whose last three fields are not read. */
int weft_keyval_new(weft_keyval model, int *number);
int weft_keyval_free(weft_kind kind, int *number);

int weft_attribute_set(weft_attributes owner, int number, void *value);
int weft_attribute_get(weft_attributes owner, int number, void **value, int *flag);
int weft_attribute_delete(weft_attributes owner, int number);

/* Gives a new object, which has no handle yet, its copies. On an error it is left with none. */
int weft_attributes_copy(weft_attributes from, void *object, weft_list *list);

/* Deletes them all, the latest first. On an error, that attribute and the earlier ones remain. */
int weft_attributes_delete(weft_attributes owner);

static inline weft_attributes weft_comm_attributes(weft_comm *comm)
{
    return (weft_attributes){WEFT_KIND_COMM, comm->handle, &comm->attributes};
}

/* A window's are kept by its communicator. */
static inline weft_attributes weft_win_attributes(weft_comm *comm)
{
    return (weft_attributes){WEFT_KIND_WIN, comm->handle, &comm->attributes};
}

static inline weft_attributes weft_type_attributes(weft_datatype *type)
{
    return (weft_attributes){WEFT_KIND_DATATYPE, type->handle, &type->attributes};
}

static inline weft_attributes weft_attributes_of(weft_kind kind, void *object)
{
    return kind == WEFT_KIND_COMM  ? weft_comm_attributes(object)
           : kind == WEFT_KIND_WIN ? weft_win_attributes(object)
                                   : weft_type_attributes(object);
}

static inline int weft_type_attributes_copy(weft_datatype *old, weft_datatype *copy)
{
    return weft_attributes_copy(weft_type_attributes(old), copy, &copy->attributes);
}

static inline int weft_type_attributes_delete(weft_datatype *type)
{
    return weft_attributes_delete(weft_type_attributes(type));
}
