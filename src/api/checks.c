#include "api/checks.h"

#include "object/abi.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const struct {
    int error_class;
    const void *null;
    const char *null_name;
    const char *noun;
} kinds[] = {
    [WEFT_KIND_COMM] = {MPI_ERR_COMM, MPI_COMM_NULL, "MPI_COMM_NULL", "a communicator"},
    [WEFT_KIND_DATATYPE] = {MPI_ERR_TYPE, MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL", "a datatype"},
    [WEFT_KIND_OP] = {MPI_ERR_OP, MPI_OP_NULL, "MPI_OP_NULL", "an operation"},
    [WEFT_KIND_REQUEST] = {MPI_ERR_REQUEST, MPI_REQUEST_NULL, "MPI_REQUEST_NULL", "a request"},
    [WEFT_KIND_MESSAGE] = {MPI_ERR_REQUEST, MPI_MESSAGE_NULL, "MPI_MESSAGE_NULL", "a message"},
    [WEFT_KIND_GROUP] = {MPI_ERR_GROUP, MPI_GROUP_NULL, "MPI_GROUP_NULL", "a group"},
    [WEFT_KIND_SESSION] = {MPI_ERR_SESSION, MPI_SESSION_NULL, "MPI_SESSION_NULL", "a session"},
    [WEFT_KIND_FILE] = {MPI_ERR_FILE, MPI_FILE_NULL, "MPI_FILE_NULL", "a file"},
    [WEFT_KIND_WIN] = {MPI_ERR_WIN, MPI_WIN_NULL, "MPI_WIN_NULL", "a window"},
    [WEFT_KIND_INFO] = {MPI_ERR_INFO, MPI_INFO_NULL, "MPI_INFO_NULL", "an info object"},
    [WEFT_KIND_ERRHANDLER] = {MPI_ERR_ERRHANDLER, MPI_ERRHANDLER_NULL, "MPI_ERRHANDLER_NULL",
                              "an error handler"},
};

const char *weft_noun_of(weft_kind kind)
{
    return kinds[kind].noun;
}

weft_entry_name weft_name_entry(const char *array, int64_t index)
{
    weft_entry_name name;
    snprintf(name.text, sizeof name.text, "%s[%" PRId64 "]", array, index);
    return name;
}

int weft_null_pointer(const char *name)
{
    return weft_fail(MPI_ERR_ARG, "%s is a null pointer. Pass a valid address.", name);
}

int weft_bad_handle(const char *name, const void *handle, weft_kind kind)
{
    if (handle == kinds[kind].null) {
        return weft_fail(kinds[kind].error_class,
                         "%s is %s. Pass %s that has been made and not yet freed.", name,
                         kinds[kind].null_name, kinds[kind].noun);
    }
    if (kind == WEFT_KIND_COMM && (handle == MPI_COMM_WORLD || handle == MPI_COMM_SELF)) {
        return weft_fail(MPI_ERR_COMM,
                         "%s is MPI_COMM_%s, which exists only between MPI_Init and MPI_Finalize. "
                         "In a session, pass one from MPI_Comm_create_from_group.",
                         name, handle == MPI_COMM_WORLD ? "WORLD" : "SELF");
    }
    return weft_fail(kinds[kind].error_class,
                     "%s (%#" PRIxPTR ") is not %s. Check that it has been set and not yet %s, "
                     "and that all of the program was compiled with one mpi.h.",
                     name, (uintptr_t)weft_program_abi.handle_out(handle), kinds[kind].noun,
                     kind == WEFT_KIND_REQUEST ? "completed or freed" : "freed");
}

int weft_bad_count(const char *name, int64_t count, int error_class)
{
    return weft_fail(error_class,
                     "%s is %" PRId64 ". Pass 0 or more; if an int overflowed, call the function "
                     "whose name ends in _c.",
                     name, count);
}

int weft_negative(const char *name, int64_t value, int error_class)
{
    return weft_fail(error_class, "%s is %" PRId64 ". Pass 0 or more.", name, value);
}

int weft_bad_peer(const char *name, int rank, const weft_comm *comm, bool wildcard)
{
    return weft_fail(MPI_ERR_RANK,
                     "%s is %d, but the size of %s is %d. Pass a rank from 0 to %d, %sor "
                     "MPI_PROC_NULL.",
                     name, weft_rank_out(rank), weft_comm_name(comm), comm->peers->size,
                     comm->peers->size - 1, wildcard ? "MPI_ANY_SOURCE, " : "");
}

int weft_bad_tag(const char *name, int tag, bool wildcard)
{
    return weft_fail(MPI_ERR_TAG, "%s is %d%s. Pass a tag from 0 to %d%s.", name,
                     weft_program_abi.constant_out(WEFT_ABI_TAG, tag),
                     tag == MPI_ANY_TAG ? " (MPI_ANY_TAG), which only a receive takes" : "",
                     INT_MAX, wildcard ? ", or MPI_ANY_TAG" : "");
}

int weft_bad_address(const char *name, const void *address, int64_t count)
{
    if (address == MPI_IN_PLACE) {
        return weft_fail(MPI_ERR_BUFFER,
                         "%s is MPI_IN_PLACE, which this rank may not pass there. Pass the "
                         "buffer's address.",
                         name);
    }
    return weft_fail(MPI_ERR_BUFFER,
                     "%s is a null pointer, but its count is %" PRId64 ". Pass the buffer's "
                     "address, and check that its allocation succeeded.",
                     name, count);
}

bool weft_is_absolute(ptrdiff_t first)
{
    if (first > (ptrdiff_t)UINT32_MAX) {
        return true;
    }
    const ptrdiff_t page = getpagesize();
    unsigned char resident;
    /* ENOMEM says that nothing is mapped there. */
    return first >= page &&
           (mincore((void *)(first - first % page), 1, &resident) == 0 || errno != ENOMEM);
}

int weft_bad_data(const char *name, const void *address, int64_t count, ptrdiff_t first)
{
    if (address || first == 0) {
        return weft_bad_address(name, address, count);
    }
    return weft_fail(MPI_ERR_BUFFER,
                     "%s is a null pointer or MPI_BOTTOM, but its data begins at %td, which is no "
                     "address in this process. Pass the buffer's address, or make the datatype "
                     "with MPI_Get_address, whose results need 64 bits.",
                     name, first);
}

int weft_uncommitted(const char *name, const weft_datatype *type)
{
    return weft_fail(MPI_ERR_TYPE, "%s, from %s, is not committed. Call MPI_Type_commit first.",
                     name, type->name);
}

int weft_cannot_free(const char *predefined, int error_class)
{
    return weft_fail(error_class, "%s is predefined. Free only what the program has made.",
                     predefined);
}

int weft_too_long(const char *name, size_t count, size_t bytes_each)
{
    return weft_fail(MPI_ERR_COUNT,
                     "%s would have %zu x %zu bytes, which is past the limit of 2^56. Check the "
                     "count.",
                     name, count, bytes_each);
}

int weft_check_root(int root, const weft_comm *comm)
{
    return WEFT_REQUIRE(root >= 0 && root < comm->size,
                        weft_fail(MPI_ERR_ROOT,
                                  "root is %d, but the size of %s is %d. Pass a root from 0 to %d, "
                                  "the same on every rank.",
                                  weft_rank_out(root), weft_comm_name(comm), comm->size,
                                  comm->size - 1));
}

int weft_check_rank(const char *name, int rank, const weft_comm *comm)
{
    const int size = comm->peers->size;
    return WEFT_REQUIRE(rank >= 0 && rank < size,
                        weft_fail(MPI_ERR_RANK,
                                  "%s is %d, but the size of %s is %d. Pass a rank from 0 to %d.",
                                  name, weft_rank_out(rank), weft_comm_name(comm), size, size - 1));
}

int weft_check_color(int color)
{
    return WEFT_REQUIRE(
        color >= 0 || color == MPI_UNDEFINED,
        weft_fail(MPI_ERR_ARG, "color is %d. Pass 0 or more, or MPI_UNDEFINED.", color));
}

int weft_check_thread_level(int level)
{
    return WEFT_REQUIRE(level == MPI_THREAD_SINGLE || level == MPI_THREAD_FUNNELED ||
                            level == MPI_THREAD_SERIALIZED || level == MPI_THREAD_MULTIPLE,
                        weft_fail(MPI_ERR_ARG,
                                  "required is %d. Pass MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, "
                                  "MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE, by name.",
                                  level));
}

int weft_check_errorcode(int code)
{
    return WEFT_REQUIRE(weft_error_class(code) >= 0,
                        weft_fail(MPI_ERR_ARG,
                                  "errorcode is %d. Pass a code that an MPI call returned.",
                                  weft_error_out(code)));
}

int weft_check_errhandler(const char *name, MPI_Errhandler handle, weft_errhandler **handler)
{
    *handler = weft_errhandler_of(handle);
    return WEFT_REQUIRE(*handler, weft_bad_handle(name, handle, WEFT_KIND_ERRHANDLER));
}

int weft_check_errhandler_for(weft_kind kind, MPI_Errhandler handle, weft_errhandler **handler)
{
    WEFT_TRY(weft_check_errhandler("errhandler", handle, handler));
    return WEFT_REQUIRE(!(*handler)->function || (*handler)->kind == kind,
                        weft_fail(MPI_ERR_ERRHANDLER, "errhandler is for %s. Pass one for %s.",
                                  weft_noun_of((*handler)->kind), weft_noun_of(kind)));
}

int weft_check_indices(const char *name, const int *indices, int64_t count, int64_t **wide)
{
    WEFT_TRY(weft_check_array(name, indices, count));
    *wide = reallocarray(NULL, count > 0 ? count : 1, sizeof **wide);
    if (!*wide) {
        return weft_fail_memory(count * sizeof **wide);
    }
    for (int64_t i = 0; i < count; i++) {
        (*wide)[i] = indices[i];
    }
    return MPI_SUCCESS;
}

int weft_check_datatypes(const char *name, const MPI_Datatype *handles, int64_t count,
                         weft_datatype ***types)
{
    WEFT_TRY(weft_check_array(name, handles, count));
    *types = reallocarray(NULL, count > 0 ? count : 1, sizeof **types);
    if (!*types) {
        return weft_fail_memory(count * sizeof **types);
    }
    for (int64_t i = 0; i < count; i++) {
        (*types)[i] = weft_handle_object((uintptr_t)handles[i], WEFT_KIND_DATATYPE);
        if (!(*types)[i]) {
            return weft_bad_handle(weft_name_entry(name, i).text, handles[i], WEFT_KIND_DATATYPE);
        }
    }
    return MPI_SUCCESS;
}

int weft_check_apart(const char *first_name, const weft_buffer *first, const char *name,
                     const weft_buffer *buffer)
{
    /* Two types can take turns in one array, but not if both have its first byte. */
    const bool overlap = first->type && first->base == buffer->base && buffer->bytes > 0 &&
                         first->type->true_lb == buffer->type->true_lb;
    return WEFT_REQUIRE(!overlap, weft_fail(MPI_ERR_BUFFER,
                                            "%s and %s are both %p. Pass separate buffers, or in a "
                                            "collective, pass MPI_IN_PLACE as sendbuf.",
                                            first_name, name, buffer->base));
}
