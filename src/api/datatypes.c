/* Asking about datatypes, and packing. The constructors are in src/datatype. */
#include "api/checks.h"
#include "api/work.h"

#include <inttypes.h>

int weft_api_type_free(weft_datatype *type, MPI_Datatype *handle)
{
    if (type->predefined) {
        return weft_fail(MPI_ERR_TYPE, "%s is predefined. Free only what the program has made.",
                         type->name);
    }
    weft_handle_free((uintptr_t)*handle);
    type->handle = NULL;
    weft_datatype_release(type);
    *handle = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

int weft_api_type_size(weft_datatype *type, int64_t *size)
{
    *size = (int64_t)type->size;
    return MPI_SUCCESS;
}

int weft_api_type_get_extent(weft_datatype *type, int64_t *lb, int64_t *extent)
{
    *lb = type->lb;
    *extent = type->extent;
    return MPI_SUCCESS;
}

int weft_api_type_get_true_extent(weft_datatype *type, int64_t *lb, int64_t *extent)
{
    *lb = type->true_lb;
    *extent = type->true_extent;
    return MPI_SUCCESS;
}

int weft_api_get_address(const void *location, MPI_Aint *address)
{
    *address = (MPI_Aint)location;
    return MPI_SUCCESS;
}

MPI_Aint weft_api_aint_add(MPI_Aint base, MPI_Aint disp)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}

MPI_Aint weft_api_aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
    return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}

/* Takes the next `bytes` of the packed buffer `name`, and moves the position past them. */
static int take_packed(const char *name, const void *packed, int64_t size, int64_t *position,
                       size_t bytes, weft_buffer *part)
{
    if (*position < 0 || *position > size) {
        return weft_fail(MPI_ERR_ARG,
                         "position is %" PRId64 ", but %s has %" PRId64 " bytes. Start it at 0.",
                         *position, name, size);
    }
    if (bytes > (size_t)(size - *position)) {
        return weft_fail(MPI_ERR_TRUNCATE,
                         "the data has %zu bytes, but %s has %" PRId64 " after position %" PRId64
                         ". Check the count, and size the buffer with MPI_Pack_size.",
                         bytes, name, size - *position, *position);
    }
    if (!packed && bytes > 0) {
        return weft_bad_address(name, packed, size);
    }
    *part = weft_slice(weft_bytes(packed, size), *position, bytes);
    *position += (int64_t)bytes;
    return weft_buffer_locate(part);
}

int weft_api_pack(weft_buffer data, void *outbuf, int64_t outsize, int64_t *position,
                  weft_comm *comm)
{
    (void)comm;
    weft_buffer packed;
    WEFT_TRY(take_packed("outbuf", outbuf, outsize, position, data.bytes, &packed));
    return weft_buffer_copy(&packed, &data);
}

int weft_api_unpack(const void *inbuf, int64_t insize, int64_t *position, weft_buffer data,
                    weft_comm *comm)
{
    (void)comm;
    weft_buffer packed;
    WEFT_TRY(take_packed("inbuf", inbuf, insize, position, data.bytes, &packed));
    return weft_buffer_copy(&data, &packed);
}

int weft_api_pack_size(int64_t count, weft_datatype *type, weft_comm *comm, int64_t *size)
{
    (void)comm;
    size_t bytes;
    WEFT_TRY(weft_check_product("the packed data", count, type->size, &bytes));
    *size = (int64_t)bytes;
    return MPI_SUCCESS;
}
