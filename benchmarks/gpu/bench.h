/* What the GPU benchmarks share. Every rank calls each of them. */
#pragma once

#include <cuda.h>
#include <mpi.h>
#include <stddef.h>

typedef struct {
    int rank;
    int ranks;
    int devices;    /* rank r uses device r % devices */
    size_t count;   /* of doubles in each buffer */
    double *source; /* on the device */
    double *target;
    double *pinned;
} bench;

/* Ends the job if a call of the driver fails. */
#define DRIVER(call) require_driver(#call, call)
void require_driver(const char *call, CUresult result);

CUcontext context_of(int device);
double *device_doubles(size_t count);

/* Returns once the data has landed. */
void copy_doubles(double *to, const double *from, size_t count);

/* A whole number, so that sums of them are exact in any order. */
double value_at(int rank, size_t index);

typedef void timed_work(const bench *with, const void *argument);
typedef double expected_value(const bench *with, const void *argument, size_t index);

/* The median of the seconds that the slowest rank takes for `work`. The target is cleared before
 * it. Afterwards the job ends unless this rank's first `checked` doubles there are as expected. */
double measure(const bench *with, timed_work *work, const void *argument, size_t checked,
               expected_value *expected);

/* Prints a row of the table. The ratio is how many times as fast as the baseline Weft is. */
void report(const bench *with, const char *name, size_t bytes, double seconds, const char *baseline,
            double baseline_seconds, double goal);
void report_heading(const bench *with);

void time_messages(const bench *with);
void time_packing(const bench *with);
void time_allreduce(const bench *with);
