"""Envelopes, statuses and requests."""

from .kind import Kind, array, integer, new_handle, pointer

KINDS = {
    "dest": Kind("int @", check='weft_check_peer("@", @, comm_, false)'),
    "source": Kind("int @", check='weft_check_peer("@", @, comm_, true)'),
    "tag": Kind("int @", check='weft_check_tag("@", @, false)'),
    "recvtag": Kind("int @", check='weft_check_tag("@", @, true)'),
    # It is an MPI_Count in the plain form too, and the standard ABI has a _c twin all the same.
    "partition_count": Kind("MPI_Count @", large=Kind("MPI_Count @")),
    "status": Kind("MPI_Status *@"),
    "statuses": Kind("MPI_Status *@"),
    "in_status": pointer("const MPI_Status"),
    "inout_status": pointer("MPI_Status"),
    # Places in an array of requests, which Fortran counts from 1.
    "request_index": pointer("int"),
    "request_indices": array("int"),
    "request": Kind("MPI_Request *@", check='weft_check_request_handles("@", @, 1)'),
    "in_request": Kind("MPI_Request @", check='weft_check_request_handles("@", &@, 1)'),
    "requests": Kind("MPI_Request @[]", check='weft_check_request_handles("@", @, $1)'),
    "in_requests": Kind("const MPI_Request @[]", check='weft_check_request_handles("@", @, $1)'),
    "query_fn": Kind("MPI_Grequest_query_function *@"),
    "free_fn": Kind("MPI_Grequest_free_function *@"),
    "cancel_fn": Kind("MPI_Grequest_cancel_function *@"),
    "new_message": pointer("MPI_Message"),
    "message": Kind(
        "MPI_Message *@",
        "weft_message *, MPI_Message *",
        local="weft_message *@_ = NULL;",
        check="weft_check_message(@, &@_)",
        value="@_, @",
        after="if (error) weft_blame_message(@);",
    ),
    # A buffer for buffered sends. The size means nothing beside MPI_BUFFER_AUTOMATIC.
    "attached": Kind("void *@"),
    "attached_size": integer(),
    "detached": pointer("void"),  # where its address goes
    "new_persistent": new_handle(
        "MPI_Request", "weft_persistent", "persistent", "MPI_REQUEST_NULL"
    ),
    "new_request": new_handle("MPI_Request", "weft_request", "request", "MPI_REQUEST_NULL"),
}
