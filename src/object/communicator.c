#include "object/communicator.h"

#include "base/error.h"
#include "base/hash.h"

#include <stdlib.h>

weft_comm_registry weft_comms;

void weft_comms_start(void)
{
    weft_comms.all = (weft_list){0};
    weft_table_start(&weft_comms.by_context);
}

void weft_comms_stop(void)
{
    weft_table_stop(&weft_comms.by_context, NULL);
    weft_comms_start();
}

static uint32_t choose_context(uint64_t seed)
{
    uint32_t context;
    do {
        seed = weft_mix(seed + 1);
        context = (uint32_t)seed;
    } while (context == 0 || weft_comm_of_context(context));
    return context;
}

int weft_comm_new(uint64_t seed, weft_comm **made)
{
    weft_comm *comm = malloc(sizeof *comm);
    if (!comm) {
        return weft_fail_memory(sizeof *comm);
    }
    *comm = (weft_comm){.object = weft_object_blank(WEFT_KIND_COMM), .references = 1};
    comm->context = comm->peers_context = choose_context(seed);
    comm->by_context.envelope.context = comm->context;
    weft_table_add(&weft_comms.by_context, &comm->by_context);
    weft_list_append(&weft_comms.all, &comm->link);
    *made = comm;
    return MPI_SUCCESS;
}

WEFT_NOINLINE void weft_comm_destroy(weft_comm *comm)
{
    weft_table_remove(&weft_comms.by_context, &comm->by_context);
    weft_list_remove(&weft_comms.all, &comm->link);
    if (comm->local) {
        weft_comm_release(comm->local);
        weft_group_release(comm->peers);
    }
    weft_group_release(comm->group);
    weft_topology_release(comm->topology);
    weft_object_clear(&comm->object);
    weft_shared_array_free(comm->contexts, comm->shared_contexts);
    free(comm);
}

void weft_comm_outlive_owner(weft_comm *comm)
{
    weft_object_clear(&comm->object);
    comm->object = *comm->owner;
    comm->owner = NULL;
}

static bool includes(const weft_comm *comm, int job)
{
    return comm && ((comm->group && weft_group_includes(comm->group, job)) ||
                    (comm->peers && weft_group_includes(comm->peers, job)));
}

bool weft_comms_include(int job, uint32_t *last_found)
{
    if (includes(weft_comm_of_context(*last_found), job)) {
        return true;
    }
    for (weft_link *link = weft_comms.all.last; link && weft_job_references[job] > 0;
         link = link->previous) {
        if (includes(weft_comm_at(link), job)) {
            *last_found = weft_comm_at(link)->context;
            return true;
        }
    }
    return false;
}

static bool has_other_jobs(const weft_group *group)
{
    for (int rank = 0; rank < (group->listed ? group->size : 1); rank++) {
        if (weft_group_member(group, rank).job != WEFT_OWN_JOB) {
            return true;
        }
    }
    return false;
}

bool weft_is_within_job(const weft_comm *comm)
{
    return !has_other_jobs(comm->group) && !has_other_jobs(comm->peers);
}
