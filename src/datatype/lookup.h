/* Finding a predefined type by what it holds.
 *
 * Some of these types have no name. Such a type is made when it is first asked for, with no handle,
 * and the same arguments give it again for as long as the process lives. */
#pragma once

#include "datatype/datatype.h"

int weft_type_match_size(int typeclass, int size, weft_datatype **found);

/* The kinds that gfortran's selected_int_kind and selected_real_kind choose. */
int weft_type_create_f90_integer(int range, weft_datatype **found);
int weft_type_create_f90_real(int precision, int range, weft_datatype **found);
int weft_type_create_f90_complex(int precision, int range, weft_datatype **found);

/* Gives NULL unless the standard names such a pair. */
int weft_type_get_value_index(weft_datatype *value, weft_datatype *index, weft_datatype **found);
