/* Operands and operations whose results show the order of combination. */
#pragma once

#include "support/ranks.h"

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

enum {
    KINDS = 5
};

/* The first is the sum of doubles. */
void make_kinds(kind kinds[KINDS]);
void free_kinds(kind kinds[KINDS]);

extern size_t whole_length; /* that a user's operation must be given, or 0 */

/* An element depends on its rank and its position, and not on the count. Its gaps hold 'g'. */
element operand(const kind *k, int of_rank, size_t position);

/* The aligned tree over the operands of the first `ranks`, of which there must be some. */
element model(const kind *k, int ranks, size_t position);
