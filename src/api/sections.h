/* Fortran's array sections, as datatypes. */
#pragma once

#include "api/fortran.h"
#include "datatype/datatype.h"

/* Leaves a function of fortran.h. */
int weft_leave_site(weft_fortran_site site, int error);

ptrdiff_t weft_section_bytes(const weft_section *section);

/* The type of `data`, or NULL if there is no data or the call will refuse it. */
weft_datatype *weft_section_content(const weft_fortran_data *data);

/* Checks that `count` of `type` lie within the section. */
int weft_section_check_fit(const weft_section *section, int64_t count, const weft_datatype *type);

/* Makes a committed type, one of which at the section's base is the data of `count` of `type`. They
 * must fit, and not be empty. */
int weft_section_type(const weft_section *section, int64_t count, weft_datatype *type,
                      weft_datatype **made);
