/* How a derived type is made: it keeps its constructor's arguments, restates them as blocks, and
 * measures those. */
#pragma once

#include "datatype/datatype.h"

typedef struct {
    const char *name;
    /* The integer ones. A name that ends in [] is of an array, as long as `count` or `ndims`. */
    const char *parameters;
} weft_constructor;

/* By their combiners. */
extern const weft_constructor weft_constructors[];

/* An array of `count` integers, in one of two widths. */
typedef struct {
    size_t count;
    const int64_t *wide;
    const int *narrow;
} weft_integers;

/* Makes a type from a constructor's arguments: one of `types`, or for a struct as many as its count
 * says, and its integers in the order of its parameters. */
int weft_derived_new(int combiner, weft_datatype *const *types, const weft_integers *lists,
                     size_t list_count, weft_datatype **made);

/* The same description, with one reference and nothing that a program has attached. */
weft_datatype weft_datatype_twin(const weft_datatype *type);

/* arrays.c: checks the arguments of a subarray or a darray, and sets its blocks and its bounds. */
int weft_derived_describe_array(weft_datatype *type);

/* bounds.c: gives a type bounds of its own, in place of those of its blocks. */
void weft_derived_mark(weft_datatype *type, int64_t lb, int64_t extent);

/* bounds.c: sets all that follows from the blocks, and fails if any of it overflows. */
int weft_derived_measure(weft_datatype *type);
