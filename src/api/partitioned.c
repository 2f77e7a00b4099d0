/* Partitioned sends and receives. */
#include "p2p/partitioned.h"
#include "api/requests.h"
#include "api/work.h"
#include "p2p/p2p.h"

int weft_partitioned_init(weft_request_kind kind, weft_buffer buffer, int partitions, int rank,
                          int tag, weft_comm *comm, weft_persistent **made)
{
    WEFT_TRY(WEFT_REQUIRE(partitions > 0,
                          weft_fail(MPI_ERR_ARG, "partitions is %d. Pass 1 or more.", partitions)));
    WEFT_TRY(weft_check_blocks("buf", partitions, &buffer));
    return weft_partitioned_new(kind, comm, &buffer, partitions, rank, tag, made);
}

/* Sends an error to the handler of the request's communicator, if it has one. */
static int blame(MPI_Request handle, int error)
{
    const weft_persistent *persistent = weft_persistent_of(handle);
    if (error && persistent) {
        weft_blame(&persistent->comm->object);
    } else if (error && weft_request_of(handle)) {
        weft_blame_request(weft_request_of(handle));
    }
    return error;
}

static int check_partitioned(MPI_Request handle, weft_request_kind kind, weft_partitioned **found)
{
    const char *maker = kind == WEFT_REQUEST_SEND ? "MPI_Psend_init" : "MPI_Precv_init";
    *found = weft_partitioned_of(weft_persistent_of(handle), kind);
    return WEFT_REQUIRE(
        *found, weft_fail(MPI_ERR_REQUEST, "request is not from %s. Pass one that is.", maker));
}

static int make_ready(MPI_Request handle, const int *list, int first, int64_t count)
{
    weft_partitioned *send;
    WEFT_TRY(check_partitioned(handle, WEFT_REQUEST_SEND, &send));
    if (!weft_request_of(handle)) {
        return weft_fail(MPI_ERR_REQUEST, "request is not active. Call MPI_Start first.");
    }
    return weft_partitions_ready(send, list, first, count);
}

int weft_api_pready(int partition, MPI_Request handle)
{
    return blame(handle, make_ready(handle, NULL, partition, 1));
}

int weft_api_pready_range(int low, int high, MPI_Request handle)
{
    if (low > high) {
        return blame(handle, weft_fail(MPI_ERR_ARG,
                                       "partition_low is %d and partition_high is %d. Pass the "
                                       "lower one first.",
                                       low, high));
    }
    return blame(handle, make_ready(handle, NULL, low, (int64_t)high - low + 1));
}

int weft_api_pready_list(int length, const int partitions[], MPI_Request handle)
{
    return blame(handle, make_ready(handle, partitions, 0, length));
}

/* A request that is null or inactive has nothing more to come. */
static int look_for(MPI_Request handle, int partition, int *flag)
{
    *flag = true;
    if (handle == MPI_REQUEST_NULL) {
        return MPI_SUCCESS;
    }
    weft_partitioned *receive;
    WEFT_TRY(check_partitioned(handle, WEFT_REQUEST_RECEIVE, &receive));
    return weft_request_of(handle) ? weft_partition_arrived(receive, partition, flag) : MPI_SUCCESS;
}

int weft_api_parrived(MPI_Request handle, int partition, int *flag)
{
    WEFT_TRY(blame(handle, look_for(handle, partition, flag)));
    if (*flag) {
        return MPI_SUCCESS;
    }
    /* Meanwhile another thread may complete the request, so it is looked up again. */
    const int error = weft_progress_once();
    return blame(handle, error ? error : look_for(handle, partition, flag));
}
