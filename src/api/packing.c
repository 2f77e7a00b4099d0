/* Packing into a program's own bytes, as they are or in external32. */
#include "api/checks.h"
#include "api/work.h"
#include "buffer/external.h"

#include <inttypes.h>

/* Takes the next `bytes` of the packed buffer `name`. */
static int take_packed(const char *name, const void *packed, int64_t size, int64_t position,
                       size_t bytes, weft_buffer *part)
{
    if (position < 0 || position > size) {
        return weft_fail(MPI_ERR_ARG,
                         "position is %" PRId64 ", but %s has %" PRId64 " bytes. Start it at 0.",
                         position, name, size);
    }
    if (bytes > (size_t)(size - position)) {
        return weft_fail(MPI_ERR_TRUNCATE,
                         "the data has %zu bytes, but %s has %" PRId64 " after position %" PRId64
                         ". Check the count, and size the buffer with "
                         "MPI_Pack_size or MPI_Pack_external_size.",
                         bytes, name, size - position, position);
    }
    if (!packed && bytes > 0) {
        return weft_error_assume(weft_bad_address(name, packed, size));
    }
    *part = weft_bytes((const void *)((uintptr_t)packed + position), bytes);
    return weft_buffer_locate(part);
}

/* Moves the position past what was taken, unless the work on that has failed. */
static int advance(int64_t *position, const weft_buffer *taken, int error)
{
    *position += error ? 0 : (int64_t)taken->bytes;
    return error;
}

int weft_api_pack(weft_buffer data, void *outbuf, int64_t outsize, int64_t *position)
{
    weft_buffer packed;
    WEFT_TRY(take_packed("outbuf", outbuf, outsize, *position, data.bytes, &packed));
    return advance(position, &packed, weft_buffer_copy(&packed, &data));
}

int weft_api_unpack(const void *inbuf, int64_t insize, int64_t *position, weft_buffer data)
{
    weft_buffer packed;
    WEFT_TRY(take_packed("inbuf", inbuf, insize, *position, data.bytes, &packed));
    return advance(position, &packed, weft_buffer_copy(&data, &packed));
}

int weft_api_pack_size(int64_t count, weft_datatype *type, int64_t *size)
{
    size_t bytes;
    WEFT_TRY(weft_check_product("the packed data", count, type->size, &bytes));
    *size = (int64_t)bytes;
    return MPI_SUCCESS;
}

static int check_datarep(const char *datarep)
{
    return WEFT_REQUIRE(strcmp(datarep, "external32") == 0,
                        weft_fail(MPI_ERR_UNSUPPORTED_DATAREP,
                                  "datarep is \"%.64s\". Pass \"external32\".", datarep));
}

int weft_api_pack_external(const char *datarep, weft_buffer data, void *outbuf, int64_t outsize,
                           int64_t *position)
{
    weft_buffer packed;
    WEFT_TRY(check_datarep(datarep));
    WEFT_TRY(
        take_packed("outbuf", outbuf, outsize, *position, weft_external_bytes(&data), &packed));
    return advance(position, &packed, weft_buffer_to_external(&packed, &data));
}

int weft_api_unpack_external(const char datarep[], const void *inbuf, int64_t insize,
                             int64_t *position, weft_buffer data)
{
    weft_buffer packed;
    WEFT_TRY(check_datarep(datarep));
    WEFT_TRY(take_packed("inbuf", inbuf, insize, *position, weft_external_bytes(&data), &packed));
    return advance(position, &packed, weft_buffer_from_external(&data, &packed));
}

int weft_api_pack_external_size(const char *datarep, int64_t count, weft_datatype *type,
                                int64_t *size)
{
    size_t bytes;
    WEFT_TRY(check_datarep(datarep));
    WEFT_TRY(weft_check_product("the packed data", count, type->external_size, &bytes));
    *size = (int64_t)bytes;
    return MPI_SUCCESS;
}
