/* How a derived type is made: it keeps its constructor's arguments, restates them as blocks, and
 * measures those. */
#pragma once

#include "datatype/datatype.h"

/* An array of `count` integers, in one of two widths. */
typedef struct {
    size_t count;
    const int64_t *wide;
    const int *narrow;
} weft_integers;

/* A call of a constructor. */
typedef struct {
    const char *name;
    int combiner;
    weft_datatype *const *types; /* one, or for a struct as many as its first integer says */
    weft_integers integers[6];   /* in the order of the parameters; the rest are empty */
} weft_recipe;

int weft_derived_new(const weft_recipe *recipe, weft_datatype **made);

/* The same description, with one reference and nothing that a program has attached. */
weft_datatype weft_datatype_twin(const weft_datatype *type);

/* arrays.c: checks the arguments of a subarray or a darray, and sets its blocks and its bounds. */
int weft_derived_describe_array(weft_datatype *type);

/* bounds.c: gives a type bounds of its own, in place of those of its blocks. */
void weft_derived_mark(weft_datatype *type, int64_t lb, int64_t extent);

/* bounds.c: sets all that follows from the blocks, and fails if any of it overflows. */
int weft_derived_measure(weft_datatype *type);
