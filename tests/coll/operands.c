#include "coll/operands.h"

#include <math.h>
#include <string.h>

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

size_t whole_length;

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

element operand(const kind *k, int of_rank, size_t position)
{
    uint64_t seed = position * 1000 + of_rank;
    element drawn;
    memset(&drawn, 'g', sizeof drawn);
    k->draw(random_next(&seed), &drawn);
    return drawn;
}

static element subtree(const kind *k, int first, int count, size_t position)
{
    if (count == 1) {
        return operand(k, first, position);
    }
    int half = 1;
    while (2 * half < count) {
        half *= 2;
    }
    const element left = subtree(k, first, half, position);
    element right = subtree(k, first + half, count - half, position);
    k->combine(&left, &right);
    return right;
}

element model(const kind *k, int ranks, size_t position)
{
    return subtree(k, 0, ranks, position);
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

void make_kinds(kind kinds[KINDS])
{
    kinds[0] = (kind){MPI_DOUBLE, MPI_SUM, sizeof(double), draw_real, add_reals};
    kinds[1] = (kind){MPI_FLOAT, MPI_PROD, sizeof(float), draw_single, multiply_singles};
    kinds[2] = (kind){MPI_DOUBLE_INT, MPI_MAXLOC, sizeof(located), draw_located, locate_maximum};
    kinds[3] = (kind){record_type(), MPI_OP_NULL, sizeof(record), draw_record, mix};
    kinds[4] = kinds[0];
    MPI_Op_create(mix_operation, false, &kinds[3].op);
    MPI_Op_create_c(add_operation, true, &kinds[4].op);
}

void free_kinds(kind kinds[KINDS])
{
    MPI_Type_free(&kinds[3].type);
    MPI_Op_free(&kinds[3].op);
    MPI_Op_free(&kinds[4].op);
}
