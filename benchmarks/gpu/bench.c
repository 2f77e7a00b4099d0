#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    WARM_UPS = 2,
    SAMPLES = 11,
    MEBIBYTE = 1 << 20
};

void require_driver(const char *call, CUresult result)
{
    if (result != CUDA_SUCCESS) {
        const char *text = "an unknown error";
        cuGetErrorString(result, &text);
        fprintf(stderr, "%s failed: %s\n", call, text);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

CUcontext context_of(int device)
{
    CUdevice handle;
    CUcontext context;
    DRIVER(cuDeviceGet(&handle, device));
    DRIVER(cuDevicePrimaryCtxRetain(&context, handle));
    return context;
}

double *device_doubles(size_t count)
{
    CUdeviceptr address;
    DRIVER(cuMemAlloc(&address, count * sizeof(double)));
    return (double *)address;
}

void copy_doubles(double *to, const double *from, size_t count)
{
    DRIVER(cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, count * sizeof(double), NULL));
    DRIVER(cuStreamSynchronize(NULL));
}

double value_at(int rank, size_t index)
{
    return (double)((index + 1) * (rank + 1));
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void validate(const bench *with, const void *argument, size_t checked,
                     expected_value *expected)
{
    copy_doubles(with->pinned, with->target, checked);
    for (size_t i = 0; i < checked; i++) {
        if (with->pinned[i] != expected(with, argument, i)) {
            fprintf(stderr, "WRONG: on rank %d, element %zu is %g and not %g\n", with->rank, i,
                    with->pinned[i], expected(with, argument, i));
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
}

double measure(const bench *with, timed_work *work, const void *argument, size_t checked,
               expected_value *expected)
{
    DRIVER(cuMemsetD8((CUdeviceptr)with->target, 0, with->count * sizeof(double)));
    DRIVER(cuCtxSynchronize());
    double seconds[WARM_UPS + SAMPLES];
    for (int i = 0; i < WARM_UPS + SAMPLES; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        work(with, argument);
        seconds[i] = MPI_Wtime() - start;
    }
    double *const samples = seconds + WARM_UPS;
    MPI_Allreduce(MPI_IN_PLACE, samples, SAMPLES, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (checked > 0) {
        validate(with, argument, checked, expected);
    }
    qsort(samples, SAMPLES, sizeof(*samples), compare_doubles);
    return samples[SAMPLES / 2];
}

void report_heading(const bench *with)
{
    if (with->rank == 0) {
        printf("%-14s %7s %9s   %-27s %9s %7s %6s\n", "", "MiB", "Weft, us", "baseline", "us",
               "ratio", "goal");
    }
}

void report(const bench *with, const char *name, size_t bytes, double seconds, const char *baseline,
            double baseline_seconds, double goal)
{
    if (with->rank == 0) {
        printf("%-14s %7.1f %9.1f   %-27s %9.1f %7.2f %6.2f\n", name, (double)bytes / MEBIBYTE,
               seconds * 1e6, baseline, baseline_seconds * 1e6, baseline_seconds / seconds, goal);
        fflush(stdout);
    }
}
