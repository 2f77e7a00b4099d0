/* File arguments, and the work that the reads and writes share. `how` is from io/access.h. */
#pragma once

#include "api/checks.h"
#include "io/access.h"
#include "io/shared.h"

static inline int weft_check_file(const char *name, MPI_File handle, weft_file **file)
{
    *file = weft_handle_object((uintptr_t)handle, WEFT_KIND_FILE);
    return WEFT_REQUIRE(*file, weft_bad_handle(name, handle, WEFT_KIND_FILE));
}

/* A file's object. NULL stands for MPI_FILE_NULL, which has an error handler too. */
weft_object *weft_file_object(weft_file *file);

/* Sends this call's error to the handler of a file, or with NULL of MPI_FILE_NULL. */
WEFT_COLD void weft_blame_file(weft_file *file);

/* The blocking and split forms. `refusal` is the error from the checks of the arguments. */
int weft_file_access_at(int how, weft_file *file, int64_t offset, weft_buffer data,
                        MPI_Status *status, int refusal);
int weft_file_begin_at(int how, weft_file *file, int64_t offset, weft_buffer data, int refusal);
int weft_file_end(int how, weft_file *file, MPI_Status *status);

static inline int weft_file_access(int how, weft_file *file, weft_buffer data, MPI_Status *status,
                                   int refusal)
{
    return weft_file_access_at(how, file, 0, data, status, refusal);
}

static inline int weft_file_start(int how, weft_file *file, weft_buffer data,
                                  weft_request **request, int refusal)
{
    return weft_access_start(how, file, 0, data, request, refusal);
}

static inline int weft_file_begin(int how, weft_file *file, weft_buffer data, int refusal)
{
    return weft_file_begin_at(how, file, 0, data, refusal);
}
