/* The standard's datatype constructors, with its order of parameters, in 64-bit counts.
 *
 * The caller has checked that each `count` and each single `blocklength` is not negative and that
 * pointers are not null. Every other rule (array entries, dimensions, orders, overflow, nesting) is
 * checked here. A new type has one reference, and keeps alive the types that it is made from. */
#pragma once

#include "datatype/datatype.h"

int weft_type_contiguous(int64_t count, weft_datatype *old, weft_datatype **made);
int weft_type_vector(int64_t count, int64_t blocklength, int64_t stride, weft_datatype *old,
                     weft_datatype **made);
int weft_type_create_hvector(int64_t count, int64_t blocklength, int64_t stride, weft_datatype *old,
                             weft_datatype **made);
int weft_type_indexed(int64_t count, const int64_t *blocklengths, const int64_t *displacements,
                      weft_datatype *old, weft_datatype **made);
int weft_type_create_hindexed(int64_t count, const int64_t *blocklengths,
                              const int64_t *displacements, weft_datatype *old,
                              weft_datatype **made);
int weft_type_create_indexed_block(int64_t count, int64_t blocklength, const int64_t *displacements,
                                   weft_datatype *old, weft_datatype **made);
int weft_type_create_hindexed_block(int64_t count, int64_t blocklength,
                                    const int64_t *displacements, weft_datatype *old,
                                    weft_datatype **made);
int weft_type_create_struct(int64_t count, const int64_t *blocklengths,
                            const int64_t *displacements, weft_datatype *const *types,
                            weft_datatype **made);
int weft_type_create_subarray(int ndims, const int64_t *sizes, const int64_t *subsizes,
                              const int64_t *starts, int order, weft_datatype *old,
                              weft_datatype **made);
int weft_type_create_darray(int size, int rank, int ndims, const int64_t *gsizes,
                            const int *distribs, const int *dargs, const int *psizes, int order,
                            weft_datatype *old, weft_datatype **made);
int weft_type_create_resized(weft_datatype *old, int64_t lb, int64_t extent, weft_datatype **made);

/* The copy is committed if `old` is. */
int weft_type_dup(weft_datatype *old, weft_datatype **made);

/* Calls the constructor of the derived type `like` again, with other types as its arguments. */
int weft_type_remake(const weft_datatype *like, weft_datatype *const *types, weft_datatype **made);

/* Unlike a duplicate, this decodes as the derived type `old` does. */
int weft_type_copy(weft_datatype *old, weft_datatype **made);
