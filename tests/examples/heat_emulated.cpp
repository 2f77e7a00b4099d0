/* heat.cu, for a machine that has only the stand-in for the driver. Its calls of CUDA's runtime go
 * to the driver, and its kernel runs on the CPU, over copies of the device's memory. */
#include "kernels/emulation.h"

#include <cuda.h>
#include <driver_types.h>

#include <map>
#include <vector>

/* The host's copy of each allocation. */
static std::map<double *, std::vector<double>> mirrors;

static const char *cudaGetErrorString(cudaError_t error)
{
    const char *text = "an unknown error";
    cuGetErrorString((CUresult)error, &text);
    return text;
}

static cudaError_t cudaGetDeviceCount(int *count)
{
    const CUresult result = cuInit(0);
    return (cudaError_t)(result ? result : cuDeviceGetCount(count));
}

static cudaError_t cudaSetDevice(int device)
{
    CUcontext context;
    const CUresult result = cuDevicePrimaryCtxRetain(&context, device);
    return (cudaError_t)(result ? result : cuCtxSetCurrent(context));
}

static cudaError_t cudaMalloc(double **address, size_t bytes)
{
    const CUresult result = cuMemAlloc((CUdeviceptr *)address, bytes);
    mirrors[*address].resize(bytes / sizeof(double));
    return (cudaError_t)result;
}

static cudaError_t cudaFree(double *address)
{
    mirrors.erase(address);
    return (cudaError_t)cuMemFree((CUdeviceptr)address);
}

static cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind)
{
    return (cudaError_t)cuMemcpy((CUdeviceptr)to, (CUdeviceptr)from, bytes);
}

static cudaError_t cudaMemset(void *to, int value, size_t bytes)
{
    return (cudaError_t)cuMemsetD8((CUdeviceptr)to, value, bytes);
}

static cudaError_t cudaDeviceSynchronize()
{
    return (cudaError_t)cuCtxSynchronize();
}

static cudaError_t last_error;

static cudaError_t cudaGetLastError()
{
    return last_error;
}

static void atomicAdd(double *sum, double value)
{
    *sum += value;
}

template <typename Value> static Value mirrored(Value value)
{
    return value;
}

static double *mirrored(double *address)
{
    return mirrors.at(address).data();
}

static void copy_mirrors(cudaMemcpyKind kind)
{
    const bool out = kind == cudaMemcpyDeviceToHost;
    for (auto &[address, values] : mirrors) {
        const cudaError_t error =
            cudaMemcpy(out ? values.data() : address, out ? address : values.data(),
                       values.size() * sizeof(double), kind);
        last_error = last_error ? last_error : error;
    }
}

/* What `kernel<<<blocks, threads>>>(arguments)` is rewritten as. */
template <typename Kernel, typename... Arguments>
static void emulate_launch(Kernel kernel, unsigned blocks, unsigned threads, Arguments... arguments)
{
    copy_mirrors(cudaMemcpyDeviceToHost);
    emulate_grid(blocks, threads, [&] { kernel(mirrored(arguments)...); });
    copy_mirrors(cudaMemcpyHostToDevice);
}

#include "heat_emulated_text.h"
