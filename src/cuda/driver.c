#include "cuda/driver.h"

#include <dlfcn.h>

#define QUOTED(name) #name

weft_cuda_functions weft_cuda;

int weft_cuda_bind(void *library)
{
    const char *missing = NULL;
#define FIND(name)                                 \
    weft_cuda.name = dlsym(library, QUOTED(name)); \
    missing = weft_cuda.name ? missing : QUOTED(name);
    WEFT_CUDA_FUNCTIONS(FIND)
    if (missing) {
        return weft_fail(MPI_ERR_OTHER,
                         "the CUDA driver has no function %s. Install a driver for CUDA %d, with "
                         "which Weft was built, or build Weft with the driver's own CUDA.",
                         missing, CUDA_VERSION / 1000);
    }
    return MPI_SUCCESS;
}

static const char *remedy_for(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return "Leave some device memory and some pinned memory free for Weft.";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_INVALID_IMAGE:
        return "Build Weft with an nvcc that knows this GPU and is no newer than its driver.";
    default:
        return "Check that the buffer's allocation holds its whole count, and that no kernel has "
               "failed: compute-sanitizer shows both.";
    }
}

int weft_cuda_failure(const char *call, CUresult result)
{
    const char *name = NULL;
    const char *text = NULL;
    weft_cuda.cuGetErrorName(result, &name);
    weft_cuda.cuGetErrorString(result, &text);
    return weft_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? MPI_ERR_NO_MEM : MPI_ERR_OTHER,
                     "CUDA's %s failed with %s (%d): %s. %s", call, name ? name : "an error",
                     (int)result, text ? text : "the driver does not say why", remedy_for(result));
}
