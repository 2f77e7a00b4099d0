/* Data representations: the form that basic elements have in a file. */
#pragma once

#include "buffer/buffer.h"

/* A conversion callback, in its plain or its large form. At most one is set. With neither, data is
 * copied as it is. */
typedef struct {
    MPI_Datarep_conversion_function *function;
    MPI_Datarep_conversion_function_c *function_c;
} weft_converter;

typedef struct weft_representation {
    char name[MPI_MAX_DATAREP_STRING];
    enum {
        WEFT_NATIVE,
        WEFT_EXTERNAL32,
        WEFT_REGISTERED,
    } kind;
    weft_converter read;
    weft_converter write;
    MPI_Datarep_extent_function *extent;
    void *state;
    struct weft_representation *next;
} weft_representation;

/* A representation lasts as long as the process. */
int weft_representation_find(const char *name, const weft_representation **found);
int weft_representation_register(const char *name, weft_converter read, weft_converter write,
                                 MPI_Datarep_extent_function *extent, void *state);

/* The bytes that one basic element takes in a file. */
int weft_representation_width(const weft_representation *form, const weft_datatype *basic,
                              size_t *width);

/* Converts a slice of the program's buffer to or from its `stored` form, in host memory. Unless the
 * form is native, the slice begins and ends between basic elements. */
int weft_representation_convert(const weft_representation *form, bool writing,
                                const weft_buffer *data, const weft_buffer *stored);

/* Makes the type that `type` comes to in a file: displacements that count elements are scaled,
 * those in bytes stay, and nothing is padded. The caller releases it. */
int weft_stored_type(const weft_representation *form, weft_datatype *type, weft_datatype **made);
