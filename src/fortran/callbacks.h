/* The callbacks that Fortran declares differently from C: those of attributes, generalised requests
 * and data representations.
 *
 * Operations and error handlers need nothing, since all their arguments are addresses in C too. */
#pragma once

#include "fortran/binding.h"

typedef void weft_procedure(void);

/* Has a key that C has just made call its callbacks as Fortran's. */
void weft_key_claim(int key, weft_value_form form);

/* What Fortran sees of an attribute, predefined or not, of which C sees `seen`. */
MPI_Aint weft_attribute_back(int handle, int key, void *seen);

/* The extra state that the next three need, which weft_free_fn frees. */
void *weft_request_state(weft_binding *call, weft_procedure *query_fn, weft_procedure *free_fn,
                         weft_procedure *cancel_fn, MPI_Aint *extra_state);
MPI_Grequest_query_function weft_query_fn;
MPI_Grequest_free_function weft_free_fn;
MPI_Grequest_cancel_function weft_cancel_fn;

/* Whether a conversion is other than Fortran's MPI_CONVERSION_FN_NULL. */
bool weft_converts(weft_procedure *conversion);
WEFT_PUBLIC weft_procedure mpi_conversion_fn_null_, mpi_conversion_fn_null_c_;

/* The extra state that the rest need. It lasts, as a data representation does. */
void *weft_datarep_state(weft_binding *call, weft_procedure *read_conversion_fn,
                         weft_procedure *write_conversion_fn, weft_procedure *dtype_file_extent_fn,
                         MPI_Aint extra_state);
MPI_Datarep_conversion_function weft_read_conversion_fn, weft_write_conversion_fn;
MPI_Datarep_conversion_function_c weft_read_conversion_fn_c, weft_write_conversion_fn_c;
int weft_dtype_file_extent_fn(MPI_Datatype datatype, MPI_Aint *extent, void *extra_state);
