/* The compiler's descriptors of arrays. */
#pragma once

#include "api/fortran/fortran.h"

#include <ISO_Fortran_binding.h>

typedef struct {
    weft_section section; /* of rank 0 if it has no gaps */
    size_t element_bytes;
} weft_described;

/* descriptor.f90 has the first, which calls the second. */
void weft_describe_(const void *descriptor, weft_described *described);
void weft_read_descriptor(const CFI_cdesc_t *descriptor, weft_described *described);
