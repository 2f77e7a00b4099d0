/* The handles and names of datatypes. The constructors are in src/datatype. */
#include "api/datatypes.h"

#include "api/attributes.h"
#include "api/names.h"
#include "api/work.h"
#include "datatype/constructors.h"

int weft_give_predefined(weft_datatype *type, MPI_Datatype *handle)
{
    if (type && weft_handle_object((uintptr_t)type->handle, WEFT_KIND_DATATYPE) != type) {
        uint32_t fresh;
        WEFT_TRY(weft_handle_new(WEFT_KIND_DATATYPE, NULL, &fresh));
        weft_publish_datatype(fresh, type);
    }
    *handle = type ? type->handle : MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

int weft_give_type(weft_datatype *type, MPI_Datatype *given)
{
    if (type->predefined) {
        return weft_give_predefined(type, given);
    }
    uint32_t handle;
    weft_datatype *copy = NULL;
    WEFT_TRY(weft_handle_new(WEFT_KIND_DATATYPE, NULL, &handle));
    const int error = weft_type_copy(type, &copy);
    *given = weft_publish_datatype(handle, copy);
    return error;
}

int weft_api_type_dup(weft_datatype *old, weft_datatype **made)
{
    weft_datatype *copy;
    WEFT_TRY(weft_type_dup(old, &copy));
    const int error = weft_attributes_copy(weft_type_attributes(old), copy, &copy->attributes);
    if (error) {
        weft_datatype_release(copy);
        return error;
    }
    *made = copy;
    return MPI_SUCCESS;
}

int weft_api_type_free(weft_datatype *type, MPI_Datatype *handle)
{
    if (type->predefined) {
        return weft_cannot_free(type->name, MPI_ERR_TYPE);
    }
    WEFT_TRY(weft_attributes_delete(weft_type_attributes(type)));
    weft_handle_free((uintptr_t)*handle);
    type->handle = NULL;
    weft_datatype_release(type);
    *handle = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

static const char *name_of(const weft_datatype *type)
{
    if (!type) {
        return "MPI_DATATYPE_NULL";
    }
    if (type->label) {
        return type->label;
    }
    return type->arguments.combiner == MPI_COMBINER_NAMED ? type->name : "";
}

int weft_api_type_get_name(weft_datatype *type, char *name, int *length)
{
    weft_name_get(name_of(type), name, length);
    return MPI_SUCCESS;
}
