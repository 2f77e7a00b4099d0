#include "api/collective_checks.h"

#include "object/abi.h"

#include <inttypes.h>

int weft_check_remote_root(int root, const weft_comm *comm)
{
    const int ranks = comm->peers->size;
    return WEFT_REQUIRE(
        (root >= 0 && root < ranks) || root == MPI_ROOT || root == MPI_PROC_NULL,
        weft_fail(MPI_ERR_ROOT,
                  "root is %d, but the size of the remote group is %d. Pass a root "
                  "from 0 to %d, or in the root's group, MPI_ROOT or MPI_PROC_NULL.",
                  weft_rank_out(root), ranks, ranks - 1));
}

int weft_check_one_group(const weft_comm *comm)
{
    return WEFT_REQUIRE(!comm->local,
                        weft_fail(MPI_ERR_COMM,
                                  "comm is an intercommunicator, whose ranks have no one order to "
                                  "scan. Pass an intracommunicator, as from MPI_Intercomm_merge."));
}

int weft_check_neighbors(const weft_comm *comm)
{
    return WEFT_REQUIRE(comm->neighbors,
                        weft_fail(MPI_ERR_TOPOLOGY,
                                  "%s has no topology. Pass a communicator from MPI_Cart_create, "
                                  "MPI_Graph_create or MPI_Dist_graph_create.",
                                  weft_comm_name(comm)));
}

static int64_t number_at(weft_numbers numbers, int index)
{
    return numbers.wide ? ((const int64_t *)numbers.array)[index]
                        : ((const int *)numbers.array)[index];
}

static int reserve(weft_room *room, size_t bytes)
{
    room->at = bytes <= sizeof room->few ? room->few : malloc(bytes);
    return WEFT_REQUIRE(room->at, weft_fail_memory(bytes));
}

static int check_type(const char *name, MPI_Datatype handle, weft_datatype **type)
{
    WEFT_TRY(weft_check_datatype(name, handle, type));
    return WEFT_REQUIRE((*type)->committed, weft_uncommitted(name, *type));
}

static int check_count(weft_numbers counts, int index, int64_t *count)
{
    *count = number_at(counts, index);
    return WEFT_REQUIRE(*count >= 0, weft_bad_count(weft_name_entry(counts.name, index).text,
                                                    *count, MPI_ERR_COUNT));
}

/* The arguments that describe a list of blocks. */
typedef struct {
    const char *name;
    const void *address;
    weft_numbers counts;
    weft_numbers displacements;
} description;

static int begin_list(const description *given, int count, weft_room *list)
{
    WEFT_TRY(WEFT_REQUIRE(given->address != MPI_IN_PLACE,
                          weft_bad_address(given->name, given->address, 0)));
    WEFT_TRY(weft_check_array(given->counts.name, given->counts.array, count));
    WEFT_TRY(weft_check_array(given->displacements.name, given->displacements.array, count));
    return reserve(list, count * sizeof(weft_buffer));
}

WEFT_COLD static int too_far(weft_numbers displacements, int index)
{
    return weft_fail(MPI_ERR_ARG,
                     "%s[%d] is %" PRId64 ", which is more than 2^63 bytes. Pass displacements in "
                     "extents of the datatype.",
                     displacements.name, index, number_at(displacements, index));
}

/* The displacement is in `unit`s, and that of an empty block may be anything. */
static inline int check_block(const description *given, int index, weft_datatype *type,
                              ptrdiff_t unit, weft_buffer *block)
{
    int64_t count;
    size_t bytes;
    ptrdiff_t offset = 0;
    WEFT_TRY(check_count(given->counts, index, &count));
    WEFT_TRY(weft_check_product(given->name, count, type->size, &bytes));
    if (bytes > 0) {
        WEFT_TRY(WEFT_REQUIRE(
            !__builtin_mul_overflow(number_at(given->displacements, index), unit, &offset),
            too_far(given->displacements, index)));
        const ptrdiff_t first = (ptrdiff_t)((uintptr_t)offset + (uintptr_t)type->true_lb);
        WEFT_TRY(WEFT_REQUIRE(given->address || weft_is_absolute(first),
                              weft_bad_data(given->name, given->address, count, first)));
    }
    *block = weft_buffer_of((void *)((uintptr_t)given->address + offset), bytes, type);
    return MPI_SUCCESS;
}

static bool all_empty(weft_numbers counts, int count)
{
    for (int i = 0; i < count; i++) {
        if (number_at(counts, i) != 0) {
            return false;
        }
    }
    return true;
}

int weft_check_varied(const char *name, const void *address, weft_numbers counts,
                      weft_numbers displacements, const char *type_name, MPI_Datatype handle,
                      int count, weft_room *list)
{
    const description given = {name, address, counts, displacements};
    WEFT_TRY(begin_list(&given, count, list));
    if (count == 0) {
        return MPI_SUCCESS;
    }
    weft_datatype *type;
    const bool unneeded = handle == MPI_DATATYPE_NULL && all_empty(counts, count);
    WEFT_TRY(check_type(type_name, unneeded ? MPI_BYTE : handle, &type));

    /* The blocks are parts of one array, so the first that has data says where all live. */
    weft_buffer *blocks = list->at;
    weft_buffer *first = NULL;
    for (int i = 0; i < count; i++) {
        WEFT_TRY(check_block(&given, i, type, type->extent, &blocks[i]));
        first = !first && blocks[i].bytes > 0 ? &blocks[i] : first;
    }
    if (first) {
        WEFT_TRY(weft_buffer_locate(first));
    }
    for (int i = 0; first && first->device && i < count; i++) {
        blocks[i].device = first->device;
    }
    return MPI_SUCCESS;
}

int weft_check_typed(const char *name, const void *address, weft_numbers counts,
                     weft_numbers displacements, const char *types_name, const MPI_Datatype *types,
                     int count, weft_room *list)
{
    const description given = {name, address, counts, displacements};
    WEFT_TRY(begin_list(&given, count, list));
    WEFT_TRY(weft_check_array(types_name, types, count));

    weft_buffer *blocks = list->at;
    for (int i = 0; i < count; i++) {
        /* Programs leave the type of an empty block unset. */
        MPI_Datatype handle = number_at(counts, i) == 0 ? MPI_BYTE : types[i];
        weft_datatype *type = weft_handle_object((uintptr_t)handle, WEFT_KIND_DATATYPE);
        if (weft_unlikely(!type || !type->committed)) {
            return check_type(weft_name_entry(types_name, i).text, handle, &type);
        }
        WEFT_TRY(check_block(&given, i, type, 1, &blocks[i]));
        WEFT_TRY(blocks[i].bytes > 0 ? weft_buffer_locate(&blocks[i]) : MPI_SUCCESS);
    }
    return MPI_SUCCESS;
}

int weft_check_separate_lists(const weft_buffer *sent, const weft_buffer *received, int count)
{
    for (int i = 0; sent && i < count; i++) {
        WEFT_TRY(weft_check_separate(&sent[i], &received[i]));
    }
    return MPI_SUCCESS;
}

int weft_check_shares(const void *sendbuf, const void *recvbuf, weft_numbers counts,
                      MPI_Datatype handle, const weft_comm *comm, weft_room *bounds,
                      weft_blocks *shares)
{
    weft_datatype *type;
    WEFT_TRY(weft_check_pointer(counts.name, counts.array));
    WEFT_TRY(check_type("datatype", handle, &type));
    WEFT_TRY(reserve(bounds, (comm->size + 1) * sizeof(size_t)));

    size_t *at = bounds->at;
    int64_t total = 0;
    at[0] = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        int64_t count;
        WEFT_TRY(check_count(counts, rank, &count));
        total = __builtin_add_overflow(total, count, &total) ? INT64_MAX : total;
        WEFT_TRY(weft_check_product("sendbuf", total, type->size, &at[rank + 1]));
    }
    const bool in_place = sendbuf == MPI_IN_PLACE && !comm->local;
    *shares = (weft_blocks){.bounds = at};
    return weft_check_buffer(in_place ? "recvbuf" : "sendbuf", in_place ? recvbuf : sendbuf,
                             counts.name, total, "datatype", handle, &shares->whole);
}
