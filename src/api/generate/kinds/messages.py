"""Envelopes, statuses and requests."""

from .kind import Kind, array, new_handle, pointer

KINDS = {
    "dest": Kind("int @", check='weft_check_peer("@", @, comm_, false)'),
    "source": Kind("int @", check='weft_check_peer("@", @, comm_, true)'),
    "tag": Kind("int @", check='weft_check_tag("@", @, false)'),
    "recvtag": Kind("int @", check='weft_check_tag("@", @, true)'),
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
    "new_persistent": new_handle("MPI_Request", "weft_persistent", "persistent"),
    "new_request": new_handle("MPI_Request", "weft_request", "request"),
}
