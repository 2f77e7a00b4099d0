/* Asking about communicators, and making and freeing them. The constructors are in src/comm. */
#include "api/communicators.h"

#include "api/attributes.h"
#include "api/checks.h"
#include "api/hints.h"
#include "api/processes.h"
#include "api/work.h"
#include "base/plain.h"
#include "comm/exchange.h"
#include "p2p/buffered.h"
#include "p2p/p2p.h"
#include "transport/jobs.h"

/* The standard's assertions. Weft keeps and reports them, but is no faster for them. */
static const weft_hint hints[] = {
    {"mpi_assert_no_any_tag", "false", weft_is_boolean},
    {"mpi_assert_no_any_source", "false", weft_is_boolean},
    {"mpi_assert_exact_length", "false", weft_is_boolean},
    {"mpi_assert_allow_overtaking", "false", weft_is_boolean},
    {"mpi_assert_strict_persistent_collective_ordering", "false", weft_is_boolean},
    {"mpi_assert_memory_alloc_kinds", NULL, weft_are_memory_kinds},
    {0},
};

int weft_check_intracomm(const weft_comm *comm)
{
    return WEFT_REQUIRE(!comm->local,
                        weft_fail(MPI_ERR_COMM,
                                  "%s is an intercommunicator, which this call does not take. Pass "
                                  "one from MPI_Intercomm_merge.",
                                  weft_comm_name(comm)));
}

static int check_intercomm(const weft_comm *comm)
{
    return WEFT_REQUIRE(comm->local, weft_fail(MPI_ERR_COMM,
                                               "%s has no remote group. Pass an intercommunicator.",
                                               weft_comm_name(comm)));
}

int weft_check_topology(const weft_comm *comm, int kind)
{
    const char *maker = kind == MPI_CART ? "Cart" : kind == MPI_GRAPH ? "Graph" : "Dist_graph";
    return WEFT_REQUIRE(
        comm->topology && comm->topology->kind == kind,
        weft_fail(MPI_ERR_TOPOLOGY, "%s has %s topology. Pass one from MPI_%s_create.",
                  weft_comm_name(comm), comm->topology ? "another kind of" : "no", maker));
}

int weft_api_comm_remote_size(weft_comm *comm, int *size)
{
    WEFT_TRY(check_intercomm(comm));
    *size = comm->peers->size;
    return MPI_SUCCESS;
}

int weft_api_comm_remote_group(weft_comm *comm, weft_group **group)
{
    WEFT_TRY(check_intercomm(comm));
    *group = weft_group_retain(comm->peers);
    return MPI_SUCCESS;
}

int weft_api_comm_compare(weft_comm *a, weft_comm *b, int *result)
{
    const int own = weft_group_compare(a->group, b->group);
    const int peers = weft_group_compare(a->peers, b->peers);
    if (own == MPI_UNEQUAL || peers == MPI_UNEQUAL) {
        *result = MPI_UNEQUAL;
    } else if (own == MPI_SIMILAR || peers == MPI_SIMILAR) {
        *result = MPI_SIMILAR;
    } else {
        *result = a == b ? MPI_IDENT : MPI_CONGRUENT;
    }
    return MPI_SUCCESS;
}

int weft_api_comm_set_info(weft_comm *comm, weft_info *info)
{
    return weft_hints_take(hints, info, &comm->object.hints);
}

int weft_api_comm_get_info(weft_comm *comm, weft_info **info)
{
    return weft_hints_report(hints, comm->object.hints, info);
}

static int drop_on(int error, weft_comm **made)
{
    if (error) {
        weft_comm_release(*made);
        *made = NULL;
    }
    return error;
}

int weft_comm_take_hints(const weft_info *info, weft_comm **made)
{
    return *made ? drop_on(weft_hints_take(hints, info, &(*made)->object.hints), made)
                 : MPI_SUCCESS;
}

/* It follows the collective part, so that a callback that fails leaves no other rank waiting. */
static int furnish_copy(weft_comm *old, weft_info *info, weft_comm **made)
{
    WEFT_TRY(drop_on(weft_hints_take(hints, info, &(*made)->object.hints), made));
    const int error = weft_attributes_copy(weft_object_attributes(&old->object), *made,
                                           &(*made)->object.attributes);
    return drop_on(error, made);
}

int weft_api_comm_dup_with_info(weft_comm *old, weft_info *info, weft_comm **made)
{
    WEFT_TRY(weft_comm_dup(old, made));
    return furnish_copy(old, info, made);
}

int weft_api_comm_idup_with_info(weft_comm *old, weft_info *info, weft_comm **made,
                                 weft_request **request)
{
    WEFT_TRY(weft_comm_idup(old, made, request));
    const int error = furnish_copy(old, info, made);
    if (error) {
        weft_request_detach(*request);
        *request = NULL;
    }
    return error;
}

int weft_api_comm_split_type(weft_comm *old, int type, int key, weft_info *info, weft_comm **made)
{
    WEFT_TRY(weft_comm_split_type(old, type, key, info, made));
    return weft_comm_take_hints(info, made);
}

int weft_api_comm_create_group(weft_comm *old, weft_group *group, int tag, weft_comm **made)
{
    WEFT_TRY(weft_check_intracomm(old));
    const weft_phrase digits = weft_phrase_of("%d", tag);
    return weft_comm_create_group(old, group, (weft_swap_key){WEFT_SWAP_FOR_INTRACOMM, digits.text},
                                  made);
}

static int check_bridge(MPI_Comm handle, int remote_leader, int tag, weft_comm **bridge)
{
    WEFT_TRY(weft_check_comm("peer_comm", handle, bridge));
    WEFT_TRY(weft_check_rank("remote_leader", remote_leader, *bridge));
    return weft_check_tag("tag", tag, false);
}

int weft_api_intercomm_create(weft_comm *old, int leader, MPI_Comm peer_comm, int remote_leader,
                              int tag, weft_comm **made)
{
    WEFT_TRY(weft_check_intracomm(old));
    WEFT_TRY(weft_check_rank("local_leader", leader, old));
    weft_comm *bridge = NULL;
    const int refusal =
        old->rank == leader ? check_bridge(peer_comm, remote_leader, tag, &bridge) : MPI_SUCCESS;
    const weft_phrase digits = weft_phrase_of("%d", tag);
    const weft_swap_key key = {WEFT_SWAP_FOR_INTERCOMM, digits.text};
    return weft_intercomm_create(old, leader, bridge, remote_leader, key, refusal, made);
}

int weft_api_intercomm_merge(weft_comm *old, int high, weft_comm **made)
{
    WEFT_TRY(check_intercomm(old));
    return weft_intercomm_merge(old, high != 0, made);
}

/* Does all of freeing that can fail. */
static int prepare_to_free(weft_comm *comm)
{
    if ((uintptr_t)comm->object.handle < WEFT_PREDEFINED_HANDLES) {
        return weft_cannot_free(weft_comm_name(comm), MPI_ERR_COMM);
    }
    WEFT_TRY(weft_attributes_delete(weft_object_attributes(&comm->object)));
    return weft_send_buffer_detach(&comm->send_buffer);
}

static void free_comm(weft_comm *comm, MPI_Comm *handle)
{
    weft_parent_forget(comm);
    weft_handle_free((uintptr_t)comm->object.handle);
    *handle = comm->object.handle = MPI_COMM_NULL;
    weft_comm_release(comm);
}

int weft_api_comm_free(weft_comm *comm, MPI_Comm *handle)
{
    WEFT_TRY(prepare_to_free(comm));
    free_comm(comm, handle);
    return MPI_SUCCESS;
}

int weft_api_comm_disconnect(weft_comm *comm, MPI_Comm *handle)
{
    WEFT_TRY(prepare_to_free(comm));
    WEFT_TRY(weft_comm_drain(comm));
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    weft_api_barrier(&plan);
    WEFT_TRY(weft_plan_finish(&plan));
    free_comm(comm, handle);
    weft_jobs_disconnect();
    weft_worker_forget_ended();
    return MPI_SUCCESS;
}
