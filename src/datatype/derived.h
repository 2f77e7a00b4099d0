/* How a constructor makes a derived type: begin it, record its integer arguments, describe its
 * blocks, and finish it. */
#pragma once

#include "datatype/datatype.h"

/* Allocates a type that has room for `integer_count` integers and keeps `types` alive. */
int weft_derived_begin(const char *name, int combiner, size_t integer_count,
                       weft_datatype *const *types, size_t type_count, weft_datatype **type);

/* Appends to the type's integer arguments, and returns the copy. */
const int64_t *weft_derived_record(weft_datatype *type, const int64_t *values, size_t count);

/* Gives the type bounds of its own, in place of those of its blocks. */
void weft_derived_mark(weft_datatype *type, int64_t lb, int64_t extent);

/* Checks and measures the type's blocks. Sets *made, or on failure destroys the type. */
int weft_derived_finish(weft_datatype *type, weft_datatype **made);

/* The same description, with one reference and nothing that a program has attached. */
weft_datatype weft_datatype_twin(const weft_datatype *type);
