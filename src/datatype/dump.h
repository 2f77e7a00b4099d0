#pragma once

#include "datatype/datatype.h"

#include <stdio.h>

/* Prints a type's bounds, how it was built, what it compiles to, and a picture of its bytes. Any
 * type fits a screen or two. One that is not committed stays so. */
int weft_datatype_dump(weft_datatype *type, FILE *out);
