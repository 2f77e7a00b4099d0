/* A datatype as it lies in a file: the same constructors, over bytes in place of basic elements. */
#include "base/error.h"
#include "datatype/constructors.h"
#include "io/representation.h"

#include <stdlib.h>

static int store_derived(const weft_representation *form, const weft_datatype *type,
                         weft_datatype **made)
{
    const size_t count = type->arguments.type_count;
    weft_datatype **parts = calloc(count + 1, sizeof *parts);
    int error = parts ? MPI_SUCCESS : weft_fail_memory(count * sizeof *parts);
    size_t done = 0;
    while (!error && done < count) {
        error = weft_stored_type(form, type->arguments.types[done], &parts[done]);
        done += !error;
    }
    error = error ? error : weft_type_remake(type, parts, made);
    for (size_t i = 0; i < done; i++) {
        weft_datatype_release(parts[i]);
    }
    free(parts);
    return error;
}

/* A pair's value and index lie side by side. */
static int store_predefined(const weft_representation *form, const weft_datatype *type,
                            weft_datatype **made)
{
    const bool pair = type->family == WEFT_FAMILY_PAIR;
    size_t value;
    size_t index = 0;
    WEFT_TRY(weft_representation_width(form, pair ? type->blocks.types[0] : type, &value));
    WEFT_TRY(pair ? weft_representation_width(form, type->blocks.types[1], &index) : MPI_SUCCESS);
    return weft_type_contiguous((int64_t)(value + index), weft_datatype_predefined(MPI_BYTE), made);
}

int weft_stored_type(const weft_representation *form, weft_datatype *type, weft_datatype **made)
{
    const bool is_marker = type->predefined && type->size == 0;
    if (form->kind == WEFT_NATIVE || is_marker) {
        weft_datatype_retain(type);
        *made = type;
        return MPI_SUCCESS;
    }
    return type->predefined ? store_predefined(form, type, made) : store_derived(form, type, made);
}
