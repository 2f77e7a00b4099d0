/* Fortran's array sections, as datatypes. */
#pragma once

#include "api/fortran/fortran.h"
#include "datatype/datatype.h"

/* Leaves a function of fortran.h. */
int weft_leave_fortran(weft_fortran_entry entry, int error);

ptrdiff_t weft_section_bytes(const weft_section *section);

/* Checks that a block lies within a section of so many bytes. */
int weft_section_check_fit(const char *name, ptrdiff_t bytes, weft_fortran_block block);

/* Makes a committed type, one of which at the section's base is the data of `count` of `type`. They
 * must fit, and not be empty. */
int weft_section_type(const weft_section *section, int64_t count, weft_datatype *type,
                      weft_datatype **made);
