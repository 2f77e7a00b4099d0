/* Checks of arguments, which also turn handles into objects. generate/kinds says which parameter
 * gets which. A `name` is the parameter's, for the message. */
#pragma once

#include "api/call.h"
#include "object/handle.h"

/* Packets have 56 bits for a length, and so have the largest address spaces. */
#define WEFT_MOST_BYTES (((size_t)1 << 56) - 1)

/* Such as "a communicator". */
const char *weft_noun_of(weft_kind kind);

/* What a message calls an entry of an array, such as "counts[3]". */
typedef struct {
    char text[64];
} weft_entry_name;

WEFT_COLD weft_entry_name weft_name_entry(const char *array, int64_t index);

WEFT_COLD int weft_null_pointer(const char *name);
WEFT_COLD int weft_bad_handle(const char *name, const void *handle, weft_kind kind);
WEFT_COLD int weft_bad_count(const char *name, int64_t count, int error_class);
WEFT_COLD int weft_negative(const char *name, int64_t value, int error_class);
WEFT_COLD int weft_bad_peer(const char *name, int rank, const weft_comm *comm, bool wildcard);
WEFT_COLD int weft_bad_tag(const char *name, int tag, bool wildcard);
WEFT_COLD int weft_bad_address(const char *name, const void *address, int64_t count);
WEFT_COLD int weft_bad_data(const char *name, const void *address, int64_t count, ptrdiff_t first);
WEFT_COLD int weft_uncommitted(const char *name, const weft_datatype *type);
WEFT_COLD int weft_cannot_free(const char *predefined, int error_class);
WEFT_COLD int weft_too_long(const char *name, size_t count, size_t bytes_each);

/* Whether a null address is MPI_BOTTOM to data that begins at `first`. It is not if that is a mere
 * offset, or an address that was cut to 32 bits. */
WEFT_COLD bool weft_is_absolute(ptrdiff_t first);

int weft_check_root(int root, const weft_comm *comm);
int weft_check_rank(const char *name, int rank, const weft_comm *comm);
int weft_check_color(int color);
int weft_check_thread_level(int level);
int weft_check_errorcode(int code);
int weft_check_errhandler(const char *name, MPI_Errhandler handle, weft_errhandler **handler);
int weft_check_errhandler_for(weft_kind kind, MPI_Errhandler handle, weft_errhandler **handler);

/* Checking indices or datatypes makes an array of them, which the caller frees. */
int weft_check_indices(const char *name, const int *indices, int64_t count, int64_t **wide);
int weft_check_datatypes(const char *name, const MPI_Datatype *handles, int64_t count,
                         weft_datatype ***types);

/* Checks a second buffer against the first, which may be absent. */
int weft_check_apart(const char *first_name, const weft_buffer *first, const char *name,
                     const weft_buffer *buffer);

/* The error is made only if the condition fails. */
#define WEFT_REQUIRE(condition, error) \
    (weft_likely(condition) ? MPI_SUCCESS : weft_error_assume(error))

static inline int weft_check_pointer(const char *name, const void *pointer)
{
    return WEFT_REQUIRE(pointer, weft_null_pointer(name));
}

static inline int weft_check_array(const char *name, const void *array, int64_t count)
{
    return WEFT_REQUIRE(array || count <= 0, weft_null_pointer(name));
}

static inline int weft_check_count(const char *name, int64_t count, int error_class)
{
    return WEFT_REQUIRE(count >= 0, weft_bad_count(name, count, error_class));
}

/* For a number that has no large form. */
static inline int weft_check_natural(const char *name, int64_t value, int error_class)
{
    return WEFT_REQUIRE(value >= 0, weft_negative(name, value, error_class));
}

static inline int weft_check_peer(const char *name, int rank, const weft_comm *comm, bool wildcard)
{
    return WEFT_REQUIRE((rank >= 0 && rank < comm->peers->size) || rank == MPI_PROC_NULL ||
                            (wildcard && rank == MPI_ANY_SOURCE),
                        weft_bad_peer(name, rank, comm, wildcard));
}

static inline int weft_check_tag(const char *name, int tag, bool wildcard)
{
    return WEFT_REQUIRE(tag >= 0 || (wildcard && tag == MPI_ANY_TAG),
                        weft_bad_tag(name, tag, wildcard));
}

static inline int weft_check_comm(const char *name, MPI_Comm handle, weft_comm **comm)
{
    *comm = weft_handle_object((uintptr_t)handle, WEFT_KIND_COMM);
    return WEFT_REQUIRE(*comm, weft_bad_handle(name, handle, WEFT_KIND_COMM));
}

static inline int weft_check_datatype(const char *name, MPI_Datatype handle, weft_datatype **type)
{
    *type = weft_handle_object((uintptr_t)handle, WEFT_KIND_DATATYPE);
    return WEFT_REQUIRE(*type, weft_bad_handle(name, handle, WEFT_KIND_DATATYPE));
}

static inline int weft_check_op(const char *name, MPI_Op handle, weft_op **op)
{
    *op = weft_handle_object((uintptr_t)handle, WEFT_KIND_OP);
    return WEFT_REQUIRE(*op, weft_bad_handle(name, handle, WEFT_KIND_OP));
}

static inline int weft_check_reduction(MPI_Op op_handle, MPI_Datatype type_handle,
                                       weft_reduction *reduction)
{
    weft_op *op;
    weft_datatype *type;
    WEFT_TRY(weft_check_op("op", op_handle, &op));
    WEFT_TRY(weft_check_datatype("datatype", type_handle, &type));
    return weft_reduction_of(op, type, reduction);
}

static inline int weft_check_product(const char *name, size_t count, size_t each, size_t *bytes)
{
    return WEFT_REQUIRE(!__builtin_mul_overflow(count, each, bytes) && *bytes <= WEFT_MOST_BYTES,
                        weft_too_long(name, count, each));
}

/* Makes a buffer that has no address yet. */
static inline int weft_check_elements(const char *name, const char *count_name, int64_t count,
                                      const char *type_name, MPI_Datatype handle,
                                      weft_buffer *buffer)
{
    size_t bytes;
    WEFT_TRY(weft_check_count(count_name, count, MPI_ERR_COUNT));
    weft_datatype *type = weft_handle_object((uintptr_t)handle, WEFT_KIND_DATATYPE);
    if (weft_unlikely(!type)) {
        /* Programs give no type where they give no data. */
        const bool unneeded = count == 0 && handle == MPI_DATATYPE_NULL;
        WEFT_TRY(weft_check_datatype(type_name, unneeded ? MPI_BYTE : handle, &type));
    }
    WEFT_TRY(WEFT_REQUIRE(type->committed, weft_uncommitted(type_name, type)));
    WEFT_TRY(weft_check_product(name, count, type->size, &bytes));
    *buffer = weft_buffer_of(NULL, bytes, type);
    return MPI_SUCCESS;
}

static inline int weft_check_buffer(const char *name, const void *address, const char *count_name,
                                    int64_t count, const char *type_name, MPI_Datatype handle,
                                    weft_buffer *buffer)
{
    weft_buffer elements;
    WEFT_TRY(weft_check_elements(name, count_name, count, type_name, handle, &elements));
    WEFT_TRY(WEFT_REQUIRE(
        (uintptr_t)address > (uintptr_t)MPI_IN_PLACE ||
            (!address && (elements.bytes == 0 || weft_is_absolute(elements.type->true_lb))),
        weft_bad_data(name, address, count, elements.type->true_lb)));
    *buffer = weft_buffer_of(address, elements.bytes, elements.type);
    return weft_buffer_locate(buffer);
}

/* Lengthens a buffer to hold a block for each rank. */
static inline int weft_check_blocks(const char *name, int ranks, weft_buffer *buffer)
{
    return weft_check_product(name, ranks, buffer->bytes, &buffer->bytes);
}

/* Reserves a handle for an object that the call will make. */
static inline int weft_check_new(const char *name, const void *place, weft_kind kind,
                                 uint32_t *handle)
{
    WEFT_TRY(weft_check_pointer(name, place));
    return weft_handle_new(kind, NULL, handle);
}

/* Gives a reserved handle its object. If there is none, frees it and returns `null`. */
static inline void *weft_publish(uint32_t handle, void *object, void *null)
{
    if (!object) {
        weft_handle_free(handle);
        return null;
    }
    weft_handle_set(handle, object);
    return (void *)(uintptr_t)handle;
}

static inline MPI_Comm weft_publish_comm(uint32_t handle, weft_comm *comm)
{
    MPI_Comm published = weft_publish(handle, comm, MPI_COMM_NULL);
    if (comm) {
        comm->object.handle = published;
    }
    return published;
}

static inline MPI_Datatype weft_publish_datatype(uint32_t handle, weft_datatype *type)
{
    MPI_Datatype published = weft_publish(handle, type, MPI_DATATYPE_NULL);
    if (type) {
        type->handle = published;
    }
    return published;
}
