/* A program that loads the driver only after MPI_Init and some traffic, as Python does. */
#include "support/ranks.h"

#include <cuda.h>
#include <dlfcn.h>

#define DRIVER "libcuda.so.1"

/* The argument is expanded first, so that the name is the versioned one. */
#define QUOTED(name) #name
#define LATE(function) ((__typeof__(function) *)dlsym(driver, QUOTED(function)))

enum {
    LENGTH = 100000
};

static void *driver;

static void pass_on(const void *out, void *in)
{
    MPI_Sendrecv(out, LENGTH, MPI_BYTE, (rank + 1) % size, 0, in, LENGTH, MPI_BYTE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void expect_host_traffic(void)
{
    char *out = allocate(LENGTH);
    char *in = allocate(LENGTH);
    fill_pattern(out, LENGTH, 1);
    pass_on(out, in);
    EXPECT(has_pattern(in, LENGTH, 1));
}

static void expect_device_traffic(void)
{
    CUcontext context;
    CUdeviceptr memory;
    char *data = allocate(LENGTH);
    fill_pattern(data, LENGTH, rank);
    EXPECT(LATE(cuDevicePrimaryCtxRetain)(&context, 0) == CUDA_SUCCESS);
    EXPECT(LATE(cuCtxSetCurrent)(context) == CUDA_SUCCESS);
    EXPECT(LATE(cuMemAlloc)(&memory, 2 * LENGTH) == CUDA_SUCCESS);
    EXPECT(LATE(cuMemcpyHtoD)(memory, data, LENGTH) == CUDA_SUCCESS);
    pass_on((char *)memory, (char *)memory + LENGTH);
    EXPECT(LATE(cuMemcpyDtoH)(data, memory + LENGTH, LENGTH) == CUDA_SUCCESS);
    EXPECT(has_pattern(data, LENGTH, (rank + size - 1) % size));
    EXPECT(LATE(cuMemFree)(memory) == CUDA_SUCCESS);
}

static void a_driver_that_comes_late_is_noticed(void)
{
    expect_host_traffic();
    EXPECT(!dlopen(DRIVER, RTLD_NOW | RTLD_NOLOAD));
    driver = dlopen(DRIVER, RTLD_NOW | RTLD_LOCAL);
    EXPECT(driver);

    expect_host_traffic();
    int devices;
    EXPECT_EQUAL(LATE(cuDeviceGetCount)(&devices), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT(LATE(cuInit)(0) == CUDA_SUCCESS);
    expect_host_traffic();
    expect_device_traffic();
}

void run_cases(void)
{
    RUN(a_driver_that_comes_late_is_noticed);
}
