/* Attributes: values that a program keeps with an object, under keys that have callbacks.
 *
 * Callbacks run without the lock, and may call MPI. If one fails, so does the call that ran it. */
#pragma once

#include "api/keyvals.h"
#include "datatype/datatype.h"
#include "object/communicator.h"

/* An object that has attributes. Its list is in the order in which they were set. */
typedef struct {
    weft_kind kind;
    void *handle;
    weft_list *list;
} weft_attributes;

int weft_attribute_set(weft_attributes owner, int number, void *value);
int weft_attribute_get(weft_attributes owner, int number, void **value, int *flag);
int weft_attribute_delete(weft_attributes owner, int number);

/* Gives a new object, which has no handle yet, its copies. On an error it is left with none. */
int weft_attributes_copy(weft_attributes from, void *object, weft_list *list);

/* Deletes them all, the latest first. On an error, that attribute and the earlier ones remain. */
int weft_attributes_delete(weft_attributes owner);

/* Drops them all, and runs no callback. Attributes are found by their list's address, so none may
 * outlive its object. */
void weft_attributes_drop(weft_list *list);

static inline weft_attributes weft_object_attributes(weft_object *object)
{
    return (weft_attributes){object->kind, object->handle, &object->attributes};
}

static inline weft_attributes weft_type_attributes(weft_datatype *type)
{
    return (weft_attributes){WEFT_KIND_DATATYPE, type->handle, &type->attributes};
}
