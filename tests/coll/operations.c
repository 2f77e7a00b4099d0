/* Reductions that have gone wrong for users elsewhere. Runs under valgrind too. */
#include "support/ranks.h"

#include <string.h>

enum {
    VECTOR = 512
}; /* doubles, which is exactly 4 KiB */

static int vector_length;

static void add_ignoring_length(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)length;
    (void)type;
    for (int i = 0; i < vector_length; i++) {
        ((double *)inout)[i] += ((double *)in)[i];
    }
}

static void an_operation_may_ignore_the_length_of_a_short_vector(void)
{
    const int lengths[] = {1, 5, 6, 100, VECTOR};
    for (size_t i = 0; i < 2 * sizeof lengths / sizeof *lengths; i++) {
        vector_length = lengths[i / 2];
        double *data = allocate(vector_length * sizeof(double));
        double *sum = allocate(vector_length * sizeof(double));
        for (int j = 0; j < vector_length; j++) {
            data[j] = j + rank;
        }
        MPI_Op op;
        MPI_Op_create(add_ignoring_length, i % 2, &op);
        MPI_Allreduce(data, sum, vector_length, MPI_DOUBLE, op, MPI_COMM_WORLD);
        MPI_Op_free(&op);
        for (int j = 0; j < vector_length; j++) {
            EXPECT_EQUAL(sum[j], j * size + size * (size - 1) / 2);
        }
    }
}

typedef struct {
    double value;
    char owner;
} padded;

/* Assigns whole structures, padding and all. */
static void keep_larger(void *in, void *inout, int *length, MPI_Datatype *type)
{
    int bytes;
    MPI_Type_size(*type, &bytes);
    EXPECT_EQUAL(bytes, 9);
    for (int i = 0; i < *length; i++) {
        if (((padded *)in)[i].value > ((padded *)inout)[i].value) {
            memcpy((padded *)inout + i, (padded *)in + i, sizeof(padded));
        }
    }
}

static void an_operation_and_its_type_may_be_freed_in_use(void)
{
    enum {
        COUNT = 4
    };
    padded *data = allocate(COUNT * sizeof *data);
    for (int i = 0; i < COUNT; i++) {
        data[i].value = rank == i % size;
        data[i].owner = (char)rank;
    }
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(padded, owner)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(keep_larger, true, &op);
    MPI_Iallreduce(MPI_IN_PLACE, data, COUNT, type, op, MPI_COMM_WORLD, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++) {
        EXPECT(data[i].value == 1 && data[i].owner == i % size);
    }
}

static void unsigned_types_compare_as_unsigned(void)
{
    const MPI_Datatype types[] = {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT,     MPI_UNSIGNED,
                                  MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T,
                                  MPI_UINT16_T,      MPI_UINT32_T,           MPI_UINT64_T};
    for (size_t i = 0; size > 1 && i < sizeof types / sizeof *types; i++) {
        int width;
        MPI_Type_size(types[i], &width);
        uint64_t pair[2] = {0};
        memset((char *)pair + rank % 2 * width, 0xff, width);
        MPI_Allreduce(MPI_IN_PLACE, pair, 2, types[i], MPI_MIN, MPI_COMM_WORLD);
        EXPECT(pair[0] == 0 && pair[1] == 0);
    }
}

static void the_last_rank_reduces_in_place(void)
{
    int pair[] = {rank + 1, 10 * (rank + 1)};
    const bool at_root = rank == size - 1;
    MPI_Reduce(at_root ? MPI_IN_PLACE : pair, at_root ? pair : NULL, 2, MPI_INT, MPI_SUM, size - 1,
               MPI_COMM_WORLD);
    const int expected = at_root ? size * (size + 1) / 2 : rank + 1;
    EXPECT(pair[0] == expected && pair[1] == 10 * expected);
}

static void subtract(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *length; i++) {
        ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
    }
}

static void a_local_reduction_has_its_input_on_the_left(void)
{
    MPI_Op op;
    int commutes;
    int values[] = {1, 2};
    MPI_Op_create(subtract, false, &op);
    MPI_Op_commutative(op, &commutes);
    MPI_Reduce_local((int[]){10, 20}, values, 2, MPI_INT, op);
    MPI_Reduce_local((int[]){2, 3}, values, 2, MPI_INT, MPI_PROD);
    EXPECT(!commutes && values[0] == 18 && values[1] == 54);
    MPI_Op_free(&op);
    EXPECT(op == MPI_OP_NULL);
}

void run_cases(void)
{
    RUN(an_operation_may_ignore_the_length_of_a_short_vector);
    RUN(an_operation_and_its_type_may_be_freed_in_use);
    RUN(unsigned_types_compare_as_unsigned);
    RUN(the_last_rank_reduces_in_place);
    RUN(a_local_reduction_has_its_input_on_the_left);
}
