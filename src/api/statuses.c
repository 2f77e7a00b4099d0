/* The bytes of a status, as elements of a datatype. */
#include "api/checks.h"
#include "api/status.h"
#include "api/work.h"
#include "datatype/signature.h"

#include <inttypes.h>

int weft_api_get_count(const MPI_Status *status, weft_datatype *type, int64_t *count)
{
    const size_t bytes = weft_status_bytes(status);
    if (type->size == 0) {
        *count = bytes == 0 ? 0 : MPI_UNDEFINED;
    } else {
        *count = bytes % type->size == 0 ? (int64_t)(bytes / type->size) : MPI_UNDEFINED;
    }
    return MPI_SUCCESS;
}

int weft_api_get_elements(const MPI_Status *status, weft_datatype *type, int64_t *count)
{
    const int64_t elements = weft_elements_in(type, weft_status_bytes(status));
    *count = elements < 0 ? MPI_UNDEFINED : elements;
    return MPI_SUCCESS;
}

int weft_api_status_set_elements(MPI_Status *status, weft_datatype *type, int64_t count)
{
    const int64_t bytes = weft_bytes_in(type, (size_t)count);
    if (bytes < 0) {
        return weft_fail(MPI_ERR_COUNT,
                         "count is %" PRId64 ", but no message of this datatype has that many "
                         "basic elements. Check the count and the datatype.",
                         count);
    }
    weft_status_set_bytes(status, (size_t)bytes);
    return MPI_SUCCESS;
}
