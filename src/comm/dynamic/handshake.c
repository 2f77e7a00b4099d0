#include "comm/dynamic/handshake.h"

#include "base/error.h"
#include "coll/coll.h"
#include "comm/agreement.h"
#include "comm/construct.h"
#include "comm/exchange.h"
#include "comm/leave.h"
#include "p2p/p2p.h"
#include "transport/jobs.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* What the leaders say first. */
typedef struct {
    char library[28];
    int32_t size;
} opening;

typedef struct {
    weft_process_id id;
    uint32_t context;
    uint32_t local_context;
} member;

static int swap(const weft_handshake *handshake, const void *out, size_t out_bytes, void *in,
                size_t in_bytes)
{
    WEFT_TRY(handshake->refusal);
    if (handshake->connection) {
        return weft_socket_swap(handshake->connection, out, out_bytes, in, in_bytes);
    }
    return weft_swap(handshake->bridge, handshake->key, out, out_bytes, handshake->remote_leader,
                     in, in_bytes, handshake->remote_leader);
}

/* The leaders swap `out` for `in`, and each gives its group what it got, or else its error. */
static int relay(const weft_handshake *handshake, const void *out, size_t out_bytes, void *in,
                 size_t in_bytes)
{
    const bool leads = handshake->comm->rank == handshake->leader;
    const int error = leads ? swap(handshake, out, out_bytes, in, in_bytes) : MPI_SUCCESS;
    WEFT_TRY(weft_agree(handshake->comm, error));
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, handshake->comm));
    weft_bcast(&plan, weft_bytes(in, in_bytes), handshake->leader);
    return weft_plan_finish(&plan);
}

/* Fails on every rank of both groups if any has an error. */
static int agree_with_remote(const weft_handshake *handshake, int error)
{
    weft_failure ours;
    weft_failure theirs = {0};
    WEFT_TRY(weft_failure_find(handshake->comm, error, &ours));
    WEFT_TRY(relay(handshake, &ours, sizeof ours, &theirs, sizeof theirs));
    WEFT_TRY(error ? error : weft_failure_error(&ours, "the local group"));
    return weft_failure_error(&theirs, "the remote group");
}

static int learn_remote_size(const weft_handshake *handshake, int *size)
{
    const opening ours = {"Weft " WEFT_VERSION, handshake->comm->size};
    opening theirs = {0};
    WEFT_TRY(relay(handshake, &ours, sizeof ours, &theirs, sizeof theirs));
    if (memcmp(ours.library, theirs.library, sizeof ours.library) != 0 || theirs.size < 1) {
        return weft_fail(MPI_ERR_OTHER,
                         "the other side does not answer as %s does. Use that library on both "
                         "sides, and leave nothing unread on a socket that is to be joined.",
                         ours.library);
    }
    *size = theirs.size;
    return MPI_SUCCESS;
}

/* As weft_gather_from_all, for both sides of a handshake. */
static int gather(const weft_handshake *handshake, int remote_size, const void *mine, size_t bytes,
                  void **all)
{
    const size_t own = handshake->comm->size * bytes;
    const size_t remote = remote_size * bytes;
    WEFT_TRY(weft_gather_from_all(handshake->comm, mine, bytes, all));
    char *both = realloc(*all, own + remote);
    if (!both) {
        return weft_fail_memory(own + remote);
    }
    *all = both;
    return relay(handshake, both, own, both + own, remote);
}

static int admit(const member *remote, int count, weft_comm *newcomm)
{
    WEFT_TRY(WEFT_ALLOCATE(newcomm->contexts, count));
    weft_process *processes;
    WEFT_TRY(WEFT_ALLOCATE(processes, count));
    weft_worker_forget_ended();
    int error = MPI_SUCCESS;
    for (int rank = 0; rank < count && !error; rank++) {
        newcomm->contexts[rank] = remote[rank].context;
        error = weft_jobs_admit(&remote[rank].id, &processes[rank]);
        if (!error) {
            weft_worker_admit(processes[rank].job, remote[rank].id.job_size);
        }
    }
    error = error ? error : weft_group_of_processes(processes, count, &newcomm->peers);
    free(processes);
    return error;
}

/* Gives the new communicator its groups and contexts. */
static int enrol(weft_comm *old, const member *members, int remote_size, weft_comm *newcomm)
{
    WEFT_TRY(admit(members + old->size, remote_size, newcomm));
    const int shared = weft_group_overlap(old->group, newcomm->peers);
    if (shared > 0) {
        return weft_fail(MPI_ERR_COMM,
                         "the two groups have %d processes in common. Join groups that have none.",
                         shared);
    }
    WEFT_TRY(WEFT_ALLOCATE(newcomm->local->contexts, old->size));
    for (int rank = 0; rank < old->size; rank++) {
        newcomm->local->contexts[rank] = members[rank].local_context;
    }
    newcomm->group = weft_group_retain(old->group);
    newcomm->peers->session = old->group->session;
    return MPI_SUCCESS;
}

static bool are_of_one_job(const member *members, size_t count)
{
    for (size_t index = 1; index < count; index++) {
        if (members[index].id.job != members[0].id.job) {
            return false;
        }
    }
    return true;
}

/* Raises `*bytes` to the room that the longest address of both groups needs. */
static int agree_on_room(const weft_handshake *handshake, int remote_size, size_t *bytes)
{
    void *all;
    const int error = gather(handshake, remote_size, bytes, sizeof *bytes, &all);
    const size_t *lengths = all;
    for (int index = 0; !error && index < handshake->comm->size + remote_size; index++) {
        *bytes = weft_max(*bytes, weft_round_up(lengths[index], alignof(max_align_t)));
    }
    free(all);
    return error;
}

static int exchange_addresses(const weft_handshake *handshake, int remote_size,
                              const weft_process_id *ids, const void *address, size_t bytes)
{
    size_t room = bytes;
    WEFT_TRY(agree_on_room(handshake, remote_size, &room));
    char *padded;
    WEFT_TRY(WEFT_ALLOCATE(padded, room));
    void *addresses;
    int error = gather(handshake, remote_size, memcpy(padded, address, bytes), room, &addresses);
    const size_t count = (size_t)handshake->comm->size + remote_size;
    error = error ? error : weft_jobs_addresses_take(ids, count, addresses, room);
    free(addresses);
    free(padded);
    return error;
}

/* Nobody leaves before every greeting has been answered. So no answer waits for a process that has
 * gone off to compute, and none ends unaware that it is watched. */
static int greet(weft_comm *newcomm)
{
    weft_jobs_greet(newcomm->peers);
    weft_jobs_greet(newcomm->group);
    WEFT_TRY(weft_await_answers());
    weft_construct_find_rank(newcomm);
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, newcomm));
    weft_inter_barrier(&plan);
    return weft_plan_finish(&plan);
}

/* A rank that could not fill in its new communicator passes that `failure`. */
static int introduce(const weft_handshake *handshake, const member *members, int remote_size,
                     int failure, weft_comm *newcomm)
{
    const size_t count = (size_t)handshake->comm->size + remote_size;
    weft_process_id *ids = NULL;
    failure = failure ? failure : WEFT_ALLOCATE(ids, count);
    for (size_t index = 0; ids && index < count; index++) {
        ids[index] = members[index].id;
    }
    void *address = NULL;
    size_t bytes = 0;
    failure = failure ? failure : weft_jobs_address_new(ids, count, &address, &bytes);
    int error = agree_with_remote(handshake, failure);
    weft_keep_first(&error, failure);
    error = error ? error : exchange_addresses(handshake, remote_size, ids, address, bytes);
    free(address);
    free(ids);
    return error ? error : greet(newcomm);
}

static int fill_in(const weft_handshake *handshake, weft_comm *newcomm)
{
    int remote_size;
    WEFT_TRY(learn_remote_size(handshake, &remote_size));
    const member mine = {weft_own_process_id(), newcomm->context, newcomm->local->context};
    void *members;
    int error = gather(handshake, remote_size, &mine, sizeof mine, &members);
    if (!error) {
        error = enrol(handshake->comm, members, remote_size, newcomm);
        if (!are_of_one_job(members, (size_t)handshake->comm->size + remote_size)) {
            error = introduce(handshake, members, remote_size, error, newcomm);
        }
    }
    free(members);
    return error;
}

int weft_shake_hands(const weft_handshake *handshake, weft_comm **made)
{
    weft_comm *newcomm;
    const uint64_t seed = weft_construct_seed(handshake->comm);
    WEFT_TRY(weft_construct_begin(handshake->comm, seed, true, &newcomm));
    return weft_construct_finish(newcomm, fill_in(handshake, newcomm), made);
}
