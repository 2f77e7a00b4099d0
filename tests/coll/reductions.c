/* Every reduction, in both forms, against a model that combines in the promised tree order. */
#include "support/ranks.h"

#include <math.h>
#include <string.h>

enum {
    ROUNDS = 120
};

/* Data with gaps and a lower bound, and an operation that is neither commutative nor associative.
 */
typedef struct {
    uint32_t gap;
    uint32_t value;
    uint16_t other_gap;
    uint8_t check;
} record;

typedef struct {
    double value;
    int index;
} located;

/* Room for one element of any kind. */
typedef union {
    double real;
    float single;
    record record;
    located located;
} element;

typedef struct {
    MPI_Datatype type;
    MPI_Op op;
    size_t extent;
    void (*draw)(uint64_t bits, element *into); /* leaves the gaps alone, as does `combine` */
    void (*combine)(const element *left, element *right);
} kind;

/* Of many magnitudes, so that every order of addition rounds differently. */
static void draw_real(uint64_t bits, element *into)
{
    into->real = ldexp((double)(int64_t)bits, (int)(bits % 16) - 70);
}

static void add_reals(const element *left, element *right)
{
    right->real = left->real + right->real;
}

static void draw_single(uint64_t bits, element *into)
{
    into->single = 0.5F + (float)(bits % 100003) / 100003;
}

static void multiply_singles(const element *left, element *right)
{
    right->single = left->single * right->single;
}

static void draw_located(uint64_t bits, element *into)
{
    into->located.value = (double)(bits % 3);
    into->located.index = (int)(bits / 3 % 100);
}

static void locate_maximum(const element *left, element *right)
{
    const located *a = &left->located;
    located *b = &right->located;
    if (a->value > b->value || (a->value == b->value && a->index < b->index)) {
        b->value = a->value;
        b->index = a->index;
    }
}

static void draw_record(uint64_t bits, element *into)
{
    into->record.value = (uint32_t)bits;
    into->record.check = (uint8_t)(bits >> 32);
}

static void mix_records(const record *left, record *right)
{
    right->value = left->value * 31 + right->value * 17 + 1;
    right->check = (uint8_t)(left->check * 3 + right->check);
}

static void mix(const element *left, element *right)
{
    mix_records(&left->record, &right->record);
}

static size_t whole_length; /* that a user's operation must be given, or 0 */

static void mix_operation(void *in, void *inout, int *length, MPI_Datatype *type)
{
    int bytes;
    MPI_Type_size(*type, &bytes);
    EXPECT(bytes == 5 && (whole_length == 0 || (size_t)*length == whole_length));
    for (int i = 0; i < *length; i++) {
        mix_records((record *)in + i, (record *)inout + i);
    }
}

static void add_operation(void *in, void *inout, MPI_Count *length, MPI_Datatype *type)
{
    EXPECT(*type == MPI_DOUBLE && (whole_length == 0 || (size_t)*length == whole_length));
    for (MPI_Count i = 0; i < *length; i++) {
        ((double *)inout)[i] += ((double *)in)[i];
    }
}

/* An element depends on its rank and its position, and not on the count. */
static element operand(const kind *k, int of_rank, size_t position)
{
    uint64_t seed = position * 1000 + of_rank;
    element drawn;
    memset(&drawn, 'g', sizeof drawn);
    k->draw(random_next(&seed), &drawn);
    return drawn;
}

static element model(const kind *k, int first, int width, size_t position)
{
    if (width == 1) {
        return operand(k, first, position);
    }
    const element left = model(k, first, width / 2, position);
    if (first + width / 2 >= size) {
        return left;
    }
    element right = model(k, first + width / 2, width / 2, position);
    k->combine(&left, &right);
    return right;
}

static char *own_operands(const kind *k, size_t count)
{
    char *data = allocate(count * k->extent);
    for (size_t i = 0; i < count; i++) {
        const element drawn = operand(k, rank, i);
        memcpy(data + i * k->extent, &drawn, k->extent);
    }
    return data;
}

static void expect_results(const kind *k, const char *results, size_t first, size_t count)
{
    int width = 1;
    while (width < size) {
        width *= 2;
    }
    for (size_t i = 0; i < count; i++) {
        const element expected = model(k, 0, width, first + i);
        EXPECT(memcmp(results + i * k->extent, &expected, k->extent) == 0);
    }
}

typedef enum {
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
} collective;

/* A null `request` asks for the blocking form. */
static void call(collective which, const void *data, void *result, int count, const kind *k,
                 int root, MPI_Request *request)
{
    MPI_Comm world = MPI_COMM_WORLD;
    if (which == REDUCE && request) {
        MPI_Ireduce(data, result, count, k->type, k->op, root, world, request);
    } else if (which == REDUCE) {
        MPI_Reduce(data, result, count, k->type, k->op, root, world);
    } else if (which == ALLREDUCE && request) {
        MPI_Iallreduce(data, result, count, k->type, k->op, world, request);
    } else if (which == ALLREDUCE) {
        MPI_Allreduce(data, result, count, k->type, k->op, world);
    } else if (request) {
        MPI_Ireduce_scatter_block(data, result, count, k->type, k->op, world, request);
    } else {
        MPI_Reduce_scatter_block(data, result, count, k->type, k->op, world);
    }
}

static void check_one(const kind *k, collective which, size_t total, uint64_t *seed)
{
    const int count = (int)(which == REDUCE_SCATTER ? (total + size - 1) / size : total);
    total = which == REDUCE_SCATTER ? (size_t)count * size : total;
    const int root = (int)random_between(seed, 0, size - 1);
    const bool has_result = which != REDUCE || rank == root;
    const bool in_place = random_between(seed, 0, 1) && has_result;
    const bool blocking = random_between(seed, 0, 1);
    int bytes;
    MPI_Type_size(k->type, &bytes);
    whole_length = total * bytes <= 4096 ? total : 0;

    char *data = own_operands(k, total);
    char *result = in_place ? data : memset(allocate(count * k->extent), 'g', count * k->extent);
    MPI_Request request = MPI_REQUEST_NULL;
    call(which, in_place ? MPI_IN_PLACE : data, has_result ? result : NULL, count, k, root,
         blocking ? NULL : &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    if (has_result) {
        expect_results(k, result, which == REDUCE_SCATTER ? (size_t)rank * count : 0, count);
    }
    EXPECT(in_place || memcmp(data, own_operands(k, total), total * k->extent) == 0);
}

static MPI_Datatype record_type(void)
{
    MPI_Datatype fields;
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1},
                           (MPI_Aint[]){offsetof(record, value), offsetof(record, check)},
                           (MPI_Datatype[]){MPI_UINT32_T, MPI_UINT8_T}, &fields);
    MPI_Type_create_resized(fields, 4, sizeof(record), &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&fields);
    return type;
}

static void results_have_the_bits_of_the_tree(void)
{
    MPI_Datatype records = record_type();
    MPI_Op mixing;
    MPI_Op adding;
    MPI_Op_create(mix_operation, false, &mixing);
    MPI_Op_create_c(add_operation, true, &adding);
    const kind kinds[] = {
        {MPI_DOUBLE, MPI_SUM, sizeof(double), draw_real, add_reals},
        {MPI_FLOAT, MPI_PROD, sizeof(float), draw_single, multiply_singles},
        {MPI_DOUBLE_INT, MPI_MAXLOC, sizeof(located), draw_located, locate_maximum},
        {records, mixing, sizeof(record), draw_record, mix},
        {MPI_DOUBLE, adding, sizeof(double), draw_real, add_reals},
    };
    /* The most elements, in turn. The last reaches past a round of segments on nine ranks. */
    const int most[] = {2, 20, 512, 820, 3000, 12000, 30, 100000};

    uint64_t seed = size;
    for (int round = 0; round < ROUNDS; round++) {
        const int total = (int)random_between(&seed, most[round % 8] / 3, most[round % 8]);
        note("in round %d, with %d elements", round, total);
        check_one(&kinds[round % 5], (collective)(round % 3), total, &seed);
        release_memory();
    }
    MPI_Op_free(&mixing);
    MPI_Op_free(&adding);
    MPI_Type_free(&records);
}

static void several_are_under_way_at_once(void)
{
    enum {
        CALLS = 12
    };
    const kind k = {MPI_DOUBLE, MPI_SUM, sizeof(double), draw_real, add_reals};
    MPI_Request requests[CALLS];
    char *data[CALLS];
    for (int i = 0; i < CALLS; i++) {
        data[i] = own_operands(&k, 3 << i);
        call(ALLREDUCE, MPI_IN_PLACE, data[i], 3 << i, &k, 0, i % 4 ? &requests[i] : NULL);
        requests[i] = i % 4 ? requests[i] : MPI_REQUEST_NULL;
    }
    for (int i = 0; i < CALLS; i++) {
        const int which = (i + rank) % CALLS;
        MPI_Wait(&requests[which], MPI_STATUS_IGNORE);
        expect_results(&k, data[which], 0, 3 << which);
    }
}

void run_cases(void)
{
    RUN(results_have_the_bits_of_the_tree);
    RUN(several_are_under_way_at_once);
}
