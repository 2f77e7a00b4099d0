#include "io/representation.h"

#include "base/error.h"
#include "base/lock.h"
#include "buffer/external.h"
#include "datatype/signature.h"
#include "object/abi.h"
#include "object/handle.h"

#include <stdlib.h>
#include <string.h>

static weft_representation external32 = {.name = "external32", .kind = WEFT_EXTERNAL32};
static weft_representation internal = {.name = "internal", .next = &external32};
static weft_representation native = {.name = "native", .next = &internal};
static weft_representation *known = &native; /* the registered ones come first */

static const weft_representation *named(const char *name)
{
    const weft_representation *form = known;
    while (form && strcmp(form->name, name) != 0) {
        form = form->next;
    }
    return form;
}

int weft_representation_find(const char *name, const weft_representation **found)
{
    *found = named(name);
    if (!*found) {
        return weft_fail(
            MPI_ERR_UNSUPPORTED_DATAREP,
            "datarep is \"%.128s\". Pass \"native\", \"internal\", \"external32\", or a "
            "name given to MPI_Register_datarep.",
            name);
    }
    return MPI_SUCCESS;
}

int weft_representation_register(const char *name, weft_converter read, weft_converter write,
                                 MPI_Datarep_extent_function *extent, void *state)
{
    const size_t length = strlen(name);
    if (length == 0 || length >= MPI_MAX_DATAREP_STRING) {
        return weft_fail(MPI_ERR_ARG, "datarep has %zu characters. Pass from 1 to %d.", length,
                         MPI_MAX_DATAREP_STRING - 1);
    }
    if (named(name)) {
        return weft_fail(MPI_ERR_DUP_DATAREP, "\"%s\" is defined already. Choose another name.",
                         name);
    }
    weft_representation *form;
    WEFT_TRY(WEFT_ALLOCATE(form, 1));
    *form = (weft_representation){"", WEFT_REGISTERED, read, write, extent, state, known};
    memcpy(form->name, name, length + 1);
    known = form;
    return MPI_SUCCESS;
}

WEFT_AT_UNLOAD static void forget_registered(void)
{
    while (known != &native) {
        weft_representation *form = known;
        known = form->next;
        free(form);
    }
}

int weft_representation_width(const weft_representation *form, const weft_datatype *basic,
                              size_t *width)
{
    if (form->kind != WEFT_REGISTERED) {
        *width = form->kind == WEFT_NATIVE ? basic->size : basic->external_size;
        return MPI_SUCCESS;
    }
    MPI_Aint extent = 0;
    const char *call = weft_callback_begin();
    const int code = form->extent(weft_program_abi.handle_out(basic->handle), &extent, form->state);
    weft_callback_end(call);
    if (code != MPI_SUCCESS || extent <= 0 || extent > INT32_MAX) {
        return weft_fail(extent == MPI_UNDEFINED ? MPI_ERR_VALUE_TOO_LARGE : MPI_ERR_CONVERSION,
                         "the extent function of \"%s\" returned %d, and an extent of %td for %s. "
                         "Have it return MPI_SUCCESS and the element's size in the file.",
                         form->name, code, (ptrdiff_t)extent, basic->name);
    }
    *width = (size_t)extent;
    return MPI_SUCCESS;
}

static int call_converter(const weft_representation *form, weft_converter converter,
                          const weft_buffer *data, void *stored)
{
    const int64_t first = weft_elements_in(data->type, data->offset);
    const int64_t count = weft_elements_in(data->type, data->offset + data->bytes) - first;
    /* The program may have freed its own handle since it began a nonblocking call. */
    uint32_t temporary = 0;
    WEFT_TRY(data->type->handle ? MPI_SUCCESS
                                : weft_handle_new(WEFT_KIND_DATATYPE, data->type, &temporary));
    MPI_Datatype type = weft_program_abi.handle_out(temporary ? (MPI_Datatype)(uintptr_t)temporary
                                                              : data->type->handle);
    const char *call = weft_callback_begin();
    const int code =
        converter.function
            ? converter.function(data->base, type, (int)count, stored, first, form->state)
            : converter.function_c(data->base, type, count, stored, first, form->state);
    weft_callback_end(call);
    if (temporary) {
        weft_handle_free(temporary);
    }
    if (code != MPI_SUCCESS) {
        return weft_fail(MPI_ERR_CONVERSION,
                         "a conversion function of \"%s\" returned %d. Check the data that it was "
                         "given.",
                         form->name, code);
    }
    return MPI_SUCCESS;
}

int weft_representation_convert(const weft_representation *form, bool writing,
                                const weft_buffer *data, const weft_buffer *stored)
{
    const weft_converter converter = writing ? form->write : form->read;
    if (data->bytes == 0) {
        return MPI_SUCCESS;
    }
    if (form->kind == WEFT_EXTERNAL32) {
        return writing ? weft_buffer_to_external(stored, data)
                       : weft_buffer_from_external(data, stored);
    }
    if (converter.function || converter.function_c) {
        return call_converter(form, converter, data, weft_dense_address(stored, 0));
    }
    if (stored->bytes != data->bytes) {
        return weft_fail(MPI_ERR_CONVERSION,
                         "\"%s\" stores %zu bytes of data in %zu, but has no function to %s them. "
                         "Register it with one.",
                         form->name, data->bytes, stored->bytes, writing ? "write" : "read");
    }
    return writing ? weft_buffer_copy(stored, data) : weft_buffer_copy(data, stored);
}
