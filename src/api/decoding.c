/* Telling a program how a datatype was made. */
#include "api/datatypes.h"
#include "api/work.h"

#include <inttypes.h>
#include <limits.h>

/* A constructor's integer arguments are ints, but for one stretch of wider ones. */
typedef struct {
    int64_t first_wide;
    int64_t integers;
    int64_t addresses;
    int64_t large_counts;
    int64_t datatypes;
} envelope;

/* Where the arguments go, and how many there is room for. */
typedef struct {
    envelope room;
    int *integers;
    MPI_Aint *addresses;
    MPI_Count *large_counts;
    MPI_Datatype *datatypes;
} contents;

/* How many of the last arguments are addresses, for a constructor that is not a _c form. */
static int64_t count_addresses(const weft_type_arguments *arguments)
{
    switch (arguments->combiner) {
    case MPI_COMBINER_HVECTOR:
        return 1;
    case MPI_COMBINER_RESIZED:
        return 2;
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
        return arguments->integers[0];
    default:
        return 0;
    }
}

static envelope envelope_of(const weft_type_arguments *arguments)
{
    const int64_t all = (int64_t)arguments->integer_count;
    envelope counts = {.datatypes = (int64_t)arguments->type_count};
    if (!arguments->large) {
        counts.addresses = count_addresses(arguments);
        counts.first_wide = all - counts.addresses;
    } else if (arguments->combiner == MPI_COMBINER_SUBARRAY) {
        counts.first_wide = 1; /* the sizes, subsizes and starts, after ndims */
        counts.large_counts = 3 * arguments->integers[0];
    } else if (arguments->combiner == MPI_COMBINER_DARRAY) {
        counts.first_wide = 3; /* the sizes, after size, rank and ndims */
        counts.large_counts = arguments->integers[2];
    } else {
        counts.large_counts = all;
    }
    counts.integers = all - counts.addresses - counts.large_counts;
    return counts;
}

static int check_not_large(const weft_datatype *type)
{
    if (type->arguments.large || envelope_of(&type->arguments).integers > INT_MAX) {
        return weft_fail(MPI_ERR_TYPE,
                         "datatype, from %s%s, is described by large counts. Decode it with "
                         "MPI_Type_get_envelope_c and MPI_Type_get_contents_c.",
                         type->name, type->arguments.large ? "_c" : "");
    }
    return MPI_SUCCESS;
}

int weft_api_type_get_envelope_c(weft_datatype *type, int64_t *integers, int64_t *addresses,
                                 int64_t *large_counts, int64_t *datatypes, int *combiner)
{
    const envelope counts = envelope_of(&type->arguments);
    *integers = counts.integers;
    *addresses = counts.addresses;
    *large_counts = counts.large_counts;
    *datatypes = counts.datatypes;
    *combiner = type->arguments.combiner;
    return MPI_SUCCESS;
}

int weft_api_type_get_envelope(weft_datatype *type, int *integers, int *addresses, int *datatypes,
                               int *combiner)
{
    WEFT_TRY(check_not_large(type));
    const envelope counts = envelope_of(&type->arguments);
    *integers = (int)counts.integers;
    *addresses = (int)counts.addresses;
    *datatypes = (int)counts.datatypes;
    *combiner = type->arguments.combiner;
    return MPI_SUCCESS;
}

static int check_room(const char *noun, int64_t room, int64_t needed, const void *array)
{
    if (room < needed) {
        return weft_fail(MPI_ERR_ARG,
                         "max_%s is %" PRId64 ", but the datatype has %" PRId64 ". Size the arrays "
                         "with MPI_Type_get_envelope.",
                         noun, room, needed);
    }
    if (!array && needed > 0) {
        return weft_fail(MPI_ERR_ARG,
                         "array_of_%s is a null pointer. Pass an array of %" PRId64 ".", noun,
                         needed);
    }
    return MPI_SUCCESS;
}

static int give_types(const weft_type_arguments *arguments, MPI_Datatype *given)
{
    int error = MPI_SUCCESS;
    size_t count = 0;
    while (count < arguments->type_count && !error) {
        error = weft_give_type(arguments->types[count], &given[count]);
        count += !error;
    }
    for (size_t i = 0; error && i < count; i++) {
        if (!arguments->types[i]->predefined) {
            weft_api_type_free(weft_handle_object((uintptr_t)given[i], WEFT_KIND_DATATYPE),
                               &given[i]);
        }
    }
    return error;
}

static int decode(const weft_datatype *type, contents out)
{
    const weft_type_arguments *arguments = &type->arguments;
    if (arguments->combiner == MPI_COMBINER_NAMED) {
        return weft_fail(MPI_ERR_TYPE,
                         "datatype is %s, which has no contents. Stop decoding where the combiner "
                         "is MPI_COMBINER_NAMED.",
                         type->name);
    }
    const envelope counts = envelope_of(arguments);
    WEFT_TRY(check_room("integers", out.room.integers, counts.integers, out.integers));
    WEFT_TRY(check_room("addresses", out.room.addresses, counts.addresses, out.addresses));
    WEFT_TRY(
        check_room("large_counts", out.room.large_counts, counts.large_counts, out.large_counts));
    WEFT_TRY(check_room("datatypes", out.room.datatypes, counts.datatypes, out.datatypes));

    const int64_t wide = counts.addresses + counts.large_counts;
    for (int64_t i = 0; i < counts.integers; i++) {
        out.integers[i] = (int)arguments->integers[i < counts.first_wide ? i : i + wide];
    }
    for (int64_t i = 0; i < counts.addresses; i++) {
        out.addresses[i] = arguments->integers[counts.first_wide + i];
    }
    for (int64_t i = 0; i < counts.large_counts; i++) {
        out.large_counts[i] = arguments->integers[counts.first_wide + i];
    }
    return give_types(arguments, out.datatypes);
}

int weft_api_type_get_contents_c(weft_datatype *type, int64_t max_integers, int64_t max_addresses,
                                 int64_t max_large_counts, int64_t max_datatypes, int integers[],
                                 MPI_Aint addresses[], MPI_Count large_counts[],
                                 MPI_Datatype datatypes[])
{
    const envelope room = {0, max_integers, max_addresses, max_large_counts, max_datatypes};
    return decode(type, (contents){room, integers, addresses, large_counts, datatypes});
}

int weft_api_type_get_contents(weft_datatype *type, int max_integers, int max_addresses,
                               int max_datatypes, int integers[], MPI_Aint addresses[],
                               MPI_Datatype datatypes[])
{
    WEFT_TRY(check_not_large(type));
    return weft_api_type_get_contents_c(type, max_integers, max_addresses, 0, max_datatypes,
                                        integers, addresses, NULL, datatypes);
}
