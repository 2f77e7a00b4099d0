/* What UCX's CUDA modules need in order to load, and nothing else calls. Each is counted. */
#include "calls.h"

/* The label gives the driver's name to a function that need not repeat its parameters. */
#define UNSUPPORTED(symbol)                                                           \
    CUresult unsupported_##symbol(void) __asm__(#symbol);                             \
    CUresult unsupported_##symbol(void)                                               \
    {                                                                                 \
        static function_record record = {.name = #symbol};                            \
        return end_call(begin_call(&record, NEEDS_INIT) ?: CUDA_ERROR_NOT_SUPPORTED); \
    }

UNSUPPORTED(cuGetProcAddress_v2)
UNSUPPORTED(cuMemExportToShareableHandle)
UNSUPPORTED(cuMemGetAllocationPropertiesFromHandle)
UNSUPPORTED(cuMemImportFromShareableHandle)
UNSUPPORTED(cuMemPoolDestroy)
UNSUPPORTED(cuMemPoolExportPointer)
UNSUPPORTED(cuMemPoolExportToShareableHandle)
UNSUPPORTED(cuMemPoolImportFromShareableHandle)
UNSUPPORTED(cuMemPoolImportPointer)
UNSUPPORTED(cuMemPoolSetAccess)
UNSUPPORTED(cuMemRangeGetAttribute)
UNSUPPORTED(cuMemRetainAllocationHandle)
UNSUPPORTED(cuMemcpyDtoDAsync_v2)
UNSUPPORTED(cuStreamAddCallback)
