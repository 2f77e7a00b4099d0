/* Basic elements in external32, the standard's portable form: big-endian, two's complement and
 * IEEE 754, each of its type's `external_size`. No address need be aligned. */
#pragma once

#include "datatype/datatype.h"

/* Converts `count` adjacent elements of one basic type. */
typedef int weft_conversion(const weft_datatype *basic, size_t count, const void *in, void *out);

/* Fails with MPI_ERR_CONVERSION on a value that the external form is too short for. */
weft_conversion weft_to_external;
weft_conversion weft_from_external;
