/* Arrays whose entries differ between the ABIs. The standard's function works on a copy. */
#pragma once

#include "mpich/status.h"

typedef struct {
    void *at; /* NULL if the program's array is, so that the function can refuse or ignore it */
    size_t count;
    bool failed;
    void *in_place[256]; /* what `at` points to, unless the array is long */
} mpich_array;

/* A count below 0 is taken as 0, since the function will refuse it. */
static inline void mpich_array_make(mpich_array *array, bool wanted, int64_t count, size_t size)
{
    array->count = wanted && count > 0 ? count : 0;
    array->at = wanted ? array->in_place : NULL;
    array->failed = false;
    if (weft_unlikely(array->count > sizeof array->in_place / size)) {
        array->at = reallocarray(NULL, array->count, size);
        array->failed = !array->at;
        array->count = array->failed ? 0 : array->count;
    }
}

static inline void mpich_array_free(mpich_array *array)
{
    if (weft_unlikely(array->at != array->in_place && array->at)) {
        free(array->at);
    }
}

static inline void mpich_handles_in(mpich_array *array, const int *handles, int64_t count,
                                    void *translate(int))
{
    mpich_array_make(array, handles, count, sizeof(void *));
    void **copy = array->at;
    for (size_t i = 0, all = array->count; i < all; i++) {
        copy[i] = translate(handles[i]);
    }
}

static inline void mpich_ints_in(mpich_array *array, const int *values, int64_t count,
                                 int translate(int))
{
    mpich_array_make(array, values, count, sizeof(int));
    int *copy = array->at;
    for (size_t i = 0, all = array->count; i < all; i++) {
        copy[i] = translate(values[i]);
    }
}

/* All that a call does to a request's handle is to make it null. */
static inline void mpich_requests_out(const mpich_array *array, int *handles)
{
    MPI_Request const *copy = array->at;
    for (size_t i = 0, all = array->count; i < all; i++) {
        if (copy[i] == MPI_REQUEST_NULL) {
            handles[i] = MPICH_REQUEST_NULL;
        }
    }
}

/* Of the arrays that a call fills, only the entries that it has written are given to the program.
 */

static inline void mpich_datatypes_room(mpich_array *array, const int *handles, int64_t count)
{
    mpich_array_make(array, handles, count, sizeof(MPI_Datatype));
    for (size_t i = 0; i < array->count; i++) {
        ((MPI_Datatype *)array->at)[i] = NULL;
    }
}

static inline void mpich_datatypes_out(const mpich_array *array, int *handles)
{
    MPI_Datatype const *copy = array->at;
    for (size_t i = 0; i < array->count && copy[i]; i++) {
        handles[i] = mpich_datatype_out(copy[i]);
    }
}

static inline void mpich_statuses_room(mpich_array *array, const mpich_status *statuses, int count)
{
    mpich_array_make(array, mpich_is_status(statuses), count, sizeof(MPI_Status));
    MPI_Status *copy = array->at;
    for (size_t i = 0, all = array->count; i < all; i++) {
        mpich_status_unset(&copy[i]);
    }
}

static inline void mpich_statuses_out(const mpich_array *array, mpich_status *statuses)
{
    const MPI_Status *copy = array->at;
    for (size_t i = 0, all = array->count; i < all; i++) {
        mpich_status_out(&copy[i], &statuses[i]);
    }
}
