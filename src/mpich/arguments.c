#include "mpich/arguments.h"

#include <stdatomic.h>

int mpich_string_out(const char *call, const char *from, char *to, size_t room, const char *limit)
{
    const size_t length = strlen(from);
    if (length >= room) {
        return mpich_raise(call,
                           weft_fail(MPI_ERR_TRUNCATE,
                                     "\"%.60s...\" has %zu characters, but in MPICH's ABI %s is "
                                     "%zu. Use a shorter name, or rebuild with Weft's mpicc.",
                                     from, length, limit, room));
    }
    memcpy(to, from, length + 1);
    return MPI_SUCCESS;
}

static bool is_predefined(int key)
{
    return key > 0 && key != MPICH_KEYVAL_INVALID && mpich_keyval_in(key) > 0;
}

int mpich_c_keyval(int key)
{
    return key > 0 && is_predefined(key - 1) ? key - 1 : key;
}

/* An address that always holds this flavor or model of window. */
static const int *lasting(unsigned value)
{
    static const int values[] = {0, 1, 2, 3, 4};
    return &values[value % weft_length_of(values)];
}

/* The address of MPICH's value for a predefined key, given that of the standard's. */
static const void *translated(int key, const void *value)
{
    static const int any_rank = MPICH_ANY_SOURCE;
    static const int no_rank = MPICH_PROC_NULL;
    static atomic_int last_code;
    switch (key) {
    case MPICH_IO:
        return &any_rank;
    case MPICH_HOST:
        return &no_rank;
    case MPICH_WIN_CREATE_FLAVOR:
        return lasting(mpich_flavor_out(*(const int *)value));
    case MPICH_WIN_MODEL:
        return lasting(mpich_model_out(*(const int *)value));
    case MPICH_LASTUSEDCODE:
        last_code = weft_max(mpich_error_out(*(const int *)value), (int)MPICH_ERR_LASTCODE);
        return &last_code;
    default:
        return value;
    }
}

void mpich_attribute_out(int key, void *attribute)
{
    const int c_key = mpich_c_keyval(key);
    if (!is_predefined(c_key)) {
        return;
    }
    const void **place = attribute;
    *place = translated(c_key, *place);
    if (key != c_key && c_key != MPICH_WIN_BASE) {
        *place =
            (void *)(c_key == MPICH_WIN_SIZE ? *(const MPI_Aint *)*place : *(const int *)*place);
    }
}

/* A subarray's integers end with its order. So do a distributed array's, which has three arrays
 * before that: the distributions, their arguments and the process grid. */
void mpich_contents_out(int datatype, int *integers)
{
    MPI_Count count;
    MPI_Count unused;
    int combiner;
    standard_Type_get_envelope_c(mpich_datatype_in(datatype), &count, &unused, &unused, &unused,
                                 &combiner);
    if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY) {
        return;
    }
    int *order = &integers[count - 1];
    *order = mpich_order_out(*order);
    const ptrdiff_t dimensions = combiner == MPI_COMBINER_DARRAY ? integers[2] : 0;
    int *distributions = order - 3 * dimensions;
    for (int i = 0; i < dimensions; i++) {
        distributions[i] = mpich_distribution_out(distributions[i]);
    }
}

void mpich_detached_out(void *buffer_addr)
{
    void *address;
    memcpy(&address, buffer_addr, sizeof address);
    address = mpich_swap_address(address, MPI_BUFFER_AUTOMATIC);
    memcpy(buffer_addr, &address, sizeof address);
}

int mpich_status_copy(const char *call, const mpich_status *from, mpich_status *to)
{
    if (!mpich_is_status(from) || !mpich_is_status(to) || (void *)from == MPI_F_STATUS_IGNORE ||
        (void *)from == MPI_F_STATUSES_IGNORE) {
        return mpich_returned(mpich_raise(
            call, weft_fail(MPI_ERR_ARG, "a status is null or ignored. Pass two real ones.")));
    }
    *to = *from;
    return MPI_SUCCESS;
}
