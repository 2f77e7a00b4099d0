/* Communicators that are made from groups alone, by way of the job's meeting place. */
#include "comm/create.h"

#include "comm/session.h"
#include "core/error.h"
#include "core/handle.h"
#include "core/hash.h"
#include "runtime/runtime.h"

#include <limits.h>

/* It has only to tell apart the calls that one process's threads make at once. */
static int tag_of(const char *text)
{
    return (int)(weft_hash_text(text) % INT_MAX);
}

static int check_reachable(const weft_group *group)
{
    if (group->session && !weft_handle_object(group->session, WEFT_KIND_SESSION)) {
        return weft_fail(MPI_ERR_SESSION, "the group's session has been finalised. Make the group "
                                          "again, from a session that is open.");
    }
    const int strangers = group->size - weft_group_overlap(group, weft_meeting_place->group);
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
    return weft_comm_create_group(weft_meeting_place, group, tag_of(tag), made);
}

int weft_intercomm_from_groups(weft_group *group, int leader, const weft_group *remote,
                               int remote_leader, const char *tag, int refusal, weft_comm **made)
{
    weft_comm *local;
    WEFT_TRY(weft_comm_from_group(group, tag, &local));
    if (!local) {
        return MPI_SUCCESS;
    }
    int other = MPI_UNDEFINED;
    if (local->rank == leader && !refusal) {
        refusal = check_reachable(remote);
        other = weft_group_member(remote, remote_leader).rank;
    }
    const int error =
        weft_intercomm_create(local, leader, weft_meeting_place, other, tag_of(tag), refusal, made);
    weft_comm_release(local);
    return error;
}
