#include "object/communicator.h"

#include "base/error.h"
#include "object/handle.h"

#include <stdlib.h>

int weft_comm_new(weft_comm **made)
{
    weft_comm *comm = malloc(sizeof *comm);
    if (!comm) {
        return weft_fail_memory(sizeof *comm);
    }
    *comm = (weft_comm){.object = weft_object_blank(WEFT_KIND_COMM), .references = 1};
    const int error = weft_handle_new(WEFT_KIND_CONTEXT, comm, &comm->context);
    if (error) {
        free(comm);
        return error;
    }
    *made = comm;
    return MPI_SUCCESS;
}

WEFT_NOINLINE void weft_comm_destroy(weft_comm *comm)
{
    weft_handle_free(comm->context);
    if (comm->local) {
        weft_comm_release(comm->local);
        weft_group_release(comm->peers);
    }
    weft_group_release(comm->group);
    weft_topology_release(comm->topology);
    weft_object_clear(&comm->object);
    free(comm->contexts);
    free(comm);
}

void weft_comm_outlive_owner(weft_comm *comm)
{
    weft_object_clear(&comm->object);
    comm->object = *comm->owner;
    comm->owner = NULL;
}

bool weft_comms_include(int job)
{
    for (uint32_t index = 0; index < weft_handles.used; index++) {
        const weft_handle_slot *slot = &weft_handles.slots[index];
        const weft_comm *comm = slot->kind == WEFT_KIND_CONTEXT ? slot->object : NULL;
        if (comm && ((comm->group && weft_group_includes(comm->group, job)) ||
                     (comm->peers && weft_group_includes(comm->peers, job)))) {
            return true;
        }
    }
    return false;
}
