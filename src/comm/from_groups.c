/* Communicators that are made from groups alone, by way of the job's own communicator. */
#include "comm/create.h"

#include "base/error.h"
#include "comm/exchange.h"
#include "comm/join.h"
#include "comm/session.h"
#include "object/handle.h"
#include "runtime/runtime.h"

static int check_reachable(const weft_group *group)
{
    if (group->session && !weft_handle_object(group->session, WEFT_KIND_SESSION)) {
        return weft_fail(MPI_ERR_SESSION, "the group's session has been finalised. Make the group "
                                          "again, from a session that is open.");
    }
    const int strangers = group->size - weft_group_overlap(group, weft_job_comm->group);
    if (strangers > 0) {
        return weft_fail(MPI_ERR_UNSUPPORTED_OPERATION,
                         "%d of the group's %d members are in another job. Call "
                         "MPI_Comm_create_group on a communicator that has them all.",
                         strangers, group->size);
    }
    return MPI_SUCCESS;
}

int weft_comm_from_group(weft_group *group, const char *tag, weft_comm **made)
{
    WEFT_TRY(check_reachable(group));
    const weft_swap_key key = {WEFT_SWAP_FOR_INTRACOMM, tag};
    WEFT_TRY(weft_await_group(group));
    return weft_comm_create_group(weft_job_comm, group, key, made);
}

int weft_intercomm_from_groups(weft_group *group, int leader, const weft_group *remote,
                               int remote_leader, const char *tag, int refusal, weft_comm **made)
{
    WEFT_TRY(check_reachable(group));
    const weft_swap_key key = {WEFT_SWAP_FOR_INTERCOMM, tag};
    weft_comm *local;
    WEFT_TRY(weft_await_group(group));
    WEFT_TRY(weft_comm_create_group(weft_job_comm, group, key, &local));
    if (!local) {
        return MPI_SUCCESS;
    }
    int other = MPI_UNDEFINED;
    if (local->rank == leader && !refusal) {
        refusal = check_reachable(remote);
        other = weft_group_member(remote, remote_leader).rank;
    }
    const int error =
        weft_intercomm_create(local, leader, weft_job_comm, other, key, refusal, made);
    weft_comm_release(local);
    return error;
}
