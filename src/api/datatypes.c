/* Freeing, naming and measuring datatypes. The constructors are in src/datatype. */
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

int weft_api_type_dup(weft_datatype *old, weft_datatype **made)
{
    weft_datatype *copy;
    WEFT_TRY(weft_type_dup(old, &copy));
    const int error = weft_type_attributes_copy(old, copy);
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
        return weft_fail(MPI_ERR_TYPE, "%s is predefined. Free only what the program has made.",
                         type->name);
    }
    WEFT_TRY(weft_type_attributes_delete(type));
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
