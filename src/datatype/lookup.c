#include "datatype/lookup.h"

#include "base/error.h"
#include "datatype/derived.h"

#include <float.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static const MPI_Datatype sized_integers[] = {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4,
                                              MPI_INTEGER8, MPI_INTEGER16};
static const MPI_Datatype sized_reals[] = {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16};
static const MPI_Datatype sized_complexes[] = {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16,
                                               MPI_COMPLEX32};

/* The decimal digits that each of sized_integers always holds. */
static const int integer_ranges[] = {2, 4, 9, 18, 38};

static const struct {
    int precision;
    int range;
    MPI_Datatype real;
    MPI_Datatype pair_of_reals;
} real_kinds[] = {
    {6, 37, MPI_REAL4, MPI_COMPLEX8},
    {15, 307, MPI_REAL8, MPI_COMPLEX16},
    {LDBL_DIG, -LDBL_MIN_10_EXP, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
    {33, 4931, MPI_REAL16, MPI_COMPLEX32},
};

/* What an unnamed type was asked for with. */
typedef struct {
    int64_t combiner;
    int64_t integers[2];
} question;

typedef struct {
    question asked;
    weft_datatype type;
} unnamed_type;

static void *unnamed_types; /* a search tree */

static int compare_questions(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(question));
}

/* Finds or makes a type that differs from `like` only in its name and its arguments. */
static int find_unnamed(const weft_datatype *like, question asked, size_t integer_count,
                        weft_datatype **found)
{
    unnamed_type **known = tfind(&asked, &unnamed_types, compare_questions);
    if (known) {
        *found = &(*known)->type;
        return MPI_SUCCESS;
    }
    unnamed_type *made = malloc(sizeof *made);
    if (made) {
        made->asked = asked;
    }
    if (!made || !tsearch(made, &unnamed_types, compare_questions)) {
        free(made);
        return weft_fail_memory(sizeof *made);
    }
    made->type = weft_datatype_twin(like);
    made->type.name = weft_constructors[asked.combiner].name;
    made->type.arguments = (weft_type_arguments){.combiner = (int)asked.combiner,
                                                 .integer_count = integer_count,
                                                 .integers = made->asked.integers};
    *found = &made->type;
    return MPI_SUCCESS;
}

static int match_among(const char *typeclass, const MPI_Datatype *handles, size_t count, int size,
                       weft_datatype **found)
{
    for (size_t i = 0; i < count; i++) {
        if (weft_datatype_predefined(handles[i])->size == (size_t)size) {
            *found = weft_datatype_predefined(handles[i]);
            return MPI_SUCCESS;
        }
    }
    return weft_fail(MPI_ERR_ARG,
                     "size is %d, which no %s type has. Pass a power of two from %zu to %zu.", size,
                     typeclass, weft_datatype_predefined(handles[0])->size,
                     weft_datatype_predefined(handles[count - 1])->size);
}

int weft_type_match_size(int typeclass, int size, weft_datatype **found)
{
    switch (typeclass) {
    case MPI_TYPECLASS_INTEGER:
        return match_among("integer", sized_integers, weft_length_of(sized_integers), size, found);
    case MPI_TYPECLASS_REAL:
        return match_among("real", sized_reals, weft_length_of(sized_reals), size, found);
    case MPI_TYPECLASS_COMPLEX:
        return match_among("complex", sized_complexes, weft_length_of(sized_complexes), size,
                           found);
    default:
        return weft_fail(MPI_ERR_ARG,
                         "typeclass is %d. Pass MPI_TYPECLASS_INTEGER, MPI_TYPECLASS_REAL or "
                         "MPI_TYPECLASS_COMPLEX.",
                         typeclass);
    }
}

int weft_type_create_f90_integer(int range, weft_datatype **found)
{
    for (size_t i = 0; i < weft_length_of(integer_ranges); i++) {
        if (range <= integer_ranges[i]) {
            const question asked = {.combiner = MPI_COMBINER_F90_INTEGER, .integers = {range}};
            return find_unnamed(weft_datatype_predefined(sized_integers[i]), asked, 1, found);
        }
    }
    return weft_fail(MPI_ERR_ARG, "r is %d, but no integer has that many digits. Pass at most 38.",
                     range);
}

/* MPI_UNDEFINED is negative, so every kind satisfies it. */
static int find_real(int combiner, int precision, int range, weft_datatype **found)
{
    if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED) {
        return weft_fail(MPI_ERR_ARG, "p and r are both MPI_UNDEFINED. Give at least one of them.");
    }
    const bool real = combiner == MPI_COMBINER_F90_REAL;
    for (size_t i = 0; i < weft_length_of(real_kinds); i++) {
        if (precision <= real_kinds[i].precision && range <= real_kinds[i].range) {
            MPI_Datatype like = real ? real_kinds[i].real : real_kinds[i].pair_of_reals;
            const question asked = {.combiner = combiner, .integers = {precision, range}};
            return find_unnamed(weft_datatype_predefined(like), asked, 2, found);
        }
    }
    return weft_fail(MPI_ERR_ARG,
                     "p is %d and r is %d, which no real number has. Pass a precision of at most "
                     "33 and a range of at most 4931.",
                     precision, range);
}

int weft_type_create_f90_real(int precision, int range, weft_datatype **found)
{
    return find_real(MPI_COMBINER_F90_REAL, precision, range, found);
}

int weft_type_create_f90_complex(int precision, int range, weft_datatype **found)
{
    return find_real(MPI_COMBINER_F90_COMPLEX, precision, range, found);
}

int weft_type_get_value_index(weft_datatype *value, weft_datatype *index, weft_datatype **found)
{
    *found = NULL;
    for (uintptr_t handle = (uintptr_t)MPI_DATATYPE_NULL; handle <= WEFT_LAST_PREDEFINED_DATATYPE;
         handle++) {
        weft_datatype *pair = weft_datatype_predefined((MPI_Datatype)handle);
        if (pair && pair->family == WEFT_FAMILY_PAIR && value == pair->blocks.types[0] &&
            index == pair->blocks.types[1]) {
            *found = pair;
        }
    }
    return MPI_SUCCESS;
}
