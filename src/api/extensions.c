/* The calls beyond the standard. */
#include "api/checks.h"
#include "datatype/dump.h"

#include <stdlib.h>

WEFT_EXPORT int MPIX_Query_cuda_support(void)
{
    return WEFT_WITH_CUDA;
}

static int query_support(int gpu_type, int *is_supported)
{
    WEFT_TRY(weft_check_pointer("is_supported", is_supported));
    if (gpu_type < MPIX_GPU_SUPPORT_CUDA || gpu_type > MPIX_GPU_SUPPORT_HIP) {
        return weft_fail(MPI_ERR_ARG,
                         "gpu_type is %d. Pass MPIX_GPU_SUPPORT_CUDA, MPIX_GPU_SUPPORT_ZE or "
                         "MPIX_GPU_SUPPORT_HIP.",
                         gpu_type);
    }
    *is_supported = gpu_type == MPIX_GPU_SUPPORT_CUDA ? WEFT_WITH_CUDA : 0;
    return MPI_SUCCESS;
}

WEFT_EXPORT int MPIX_GPU_query_support(int gpu_type, int *is_supported)
{
    const int error = weft_enter_anytime("MPIX_GPU_query_support");
    return weft_leave_anytime(NULL, error ? error : query_support(gpu_type, is_supported));
}

/* In one piece, so that the dumps of different ranks do not mix. */
static int dump(MPI_Datatype handle)
{
    weft_datatype *type;
    WEFT_TRY(weft_check_datatype("datatype", handle, &type));
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out) {
        return weft_fail_memory(BUFSIZ);
    }
    const int error = weft_datatype_dump(type, out);
    fclose(out);
    fwrite(text, 1, length, stdout);
    fflush(stdout);
    free(text);
    return error;
}

WEFT_EXPORT int MPIX_Type_dump(MPI_Datatype datatype)
{
    const int error = weft_enter("MPIX_Type_dump");
    return weft_leave(NULL, error ? error : dump(weft_program_abi.handle_in(datatype)));
}
