#include "api/names.h"
#include "api/work.h"
#include "core/handle.h"

int weft_api_comm_rank(weft_comm *comm, int *rank)
{
    *rank = comm->rank;
    return MPI_SUCCESS;
}

int weft_api_comm_size(weft_comm *comm, int *size)
{
    *size = comm->size;
    return MPI_SUCCESS;
}

int weft_api_comm_free(weft_comm *comm, MPI_Comm *handle)
{
    if ((uintptr_t)*handle < WEFT_PREDEFINED_HANDLES) {
        return weft_fail(MPI_ERR_COMM, "%s is predefined. Free only what the program has made.",
                         comm->name);
    }
    weft_handle_free((uintptr_t)*handle);
    weft_comm_release(comm);
    *handle = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

int weft_api_comm_set_name(weft_comm *comm, const char *name)
{
    WEFT_TRY(weft_name_set(&comm->given_name, name));
    comm->name = *comm->given_name ? comm->given_name : "the communicator";
    return MPI_SUCCESS;
}
