#include "comm/dynamic/handshake.h"

#include "base/error.h"
#include "coll/coll.h"
#include "comm/agreement.h"
#include "comm/draft.h"
#include "comm/exchange.h"
#include "p2p/p2p.h"
#include "transport/ucx/jobs.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* What the leaders say first. */
typedef struct {
    char library[28];
    int32_t size;
} opening;

typedef struct {
    weft_process_id passport;
    uint32_t context;
    uint32_t local_context;
} member;

static int swap(const weft_meeting *meeting, const void *out, size_t out_bytes, void *in,
                size_t in_bytes)
{
    WEFT_TRY(meeting->refusal);
    if (meeting->wire) {
        return weft_wire_swap(meeting->wire, out, out_bytes, in, in_bytes);
    }
    return weft_swap(meeting->bridge, meeting->key, out, out_bytes, meeting->remote_leader, in,
                     in_bytes, meeting->remote_leader);
}

/* The leaders swap `out` for `in`, and each gives its group what it got, or else its error. */
static int relay(const weft_meeting *meeting, const void *out, size_t out_bytes, void *in,
                 size_t in_bytes)
{
    const bool leads = meeting->comm->rank == meeting->leader;
    const int error = leads ? swap(meeting, out, out_bytes, in, in_bytes) : MPI_SUCCESS;
    WEFT_TRY(weft_agree(meeting->comm, error));
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, meeting->comm));
    weft_bcast(&plan, weft_bytes(in, in_bytes), meeting->leader);
    return weft_plan_finish(&plan);
}

/* Fails on every rank of both groups if any has an error. */
static int agree_with_remote(const weft_meeting *meeting, int error)
{
    weft_failure ours;
    weft_failure theirs = {0};
    WEFT_TRY(weft_failure_find(meeting->comm, error, &ours));
    WEFT_TRY(relay(meeting, &ours, sizeof ours, &theirs, sizeof theirs));
    WEFT_TRY(error ? error : weft_failure_error(&ours, "the local group"));
    return weft_failure_error(&theirs, "the remote group");
}

static int learn_remote_size(const weft_meeting *meeting, int *size)
{
    const opening ours = {"Weft " WEFT_VERSION, meeting->comm->size};
    opening theirs = {0};
    WEFT_TRY(relay(meeting, &ours, sizeof ours, &theirs, sizeof theirs));
    if (memcmp(ours.library, theirs.library, sizeof ours.library) != 0 || theirs.size < 1) {
        return weft_fail(MPI_ERR_OTHER,
                         "the other side does not answer as %s does. Use that library on both "
                         "sides, and leave nothing unread on a socket that is to be joined.",
                         ours.library);
    }
    *size = theirs.size;
    return MPI_SUCCESS;
}

/* As weft_gather_from_all, for both sides of a meeting. */
static int gather(const weft_meeting *meeting, int remote_size, const void *mine, size_t bytes,
                  void **all)
{
    const size_t own = meeting->comm->size * bytes;
    const size_t remote = remote_size * bytes;
    WEFT_TRY(weft_gather_from_all(meeting->comm, mine, bytes, all));
    char *both = realloc(*all, own + remote);
    if (!both) {
        return weft_fail_memory(own + remote);
    }
    *all = both;
    return relay(meeting, both, own, both + own, remote);
}

static int admit(const member *remote, int count, weft_comm *draft)
{
    WEFT_TRY(WEFT_ALLOCATE(draft->contexts, count));
    weft_process *processes;
    WEFT_TRY(WEFT_ALLOCATE(processes, count));
    int error = MPI_SUCCESS;
    for (int rank = 0; rank < count && !error; rank++) {
        draft->contexts[rank] = remote[rank].context;
        error = weft_jobs_admit(&remote[rank].passport, &processes[rank]);
        error =
            error ? error : weft_worker_admit(processes[rank].job, remote[rank].passport.job_size);
    }
    error = error ? error : weft_group_of_processes(processes, count, &draft->peers);
    free(processes);
    return error;
}

/* Gives the draft its groups and contexts. */
static int enrol(weft_comm *old, const member *members, int remote_size, weft_comm *draft)
{
    WEFT_TRY(admit(members + old->size, remote_size, draft));
    const int shared = weft_group_overlap(old->group, draft->peers);
    if (shared > 0) {
        return weft_fail(MPI_ERR_COMM,
                         "the two groups have %d processes in common. Join groups that have none.",
                         shared);
    }
    WEFT_TRY(WEFT_ALLOCATE(draft->local->contexts, old->size));
    for (int rank = 0; rank < old->size; rank++) {
        draft->local->contexts[rank] = members[rank].local_context;
    }
    draft->group = weft_group_retain(old->group);
    draft->peers->session = old->group->session;
    return MPI_SUCCESS;
}

static bool are_of_one_job(const member *members, size_t count)
{
    for (size_t index = 1; index < count; index++) {
        if (members[index].passport.job != members[0].passport.job) {
            return false;
        }
    }
    return true;
}

/* Raises `*bytes` to the room that the longest card of both groups needs. */
static int agree_on_room(const weft_meeting *meeting, int remote_size, size_t *bytes)
{
    void *all;
    const int error = gather(meeting, remote_size, bytes, sizeof *bytes, &all);
    const size_t *lengths = all;
    for (int index = 0; !error && index < meeting->comm->size + remote_size; index++) {
        *bytes = weft_max(*bytes, weft_round_up(lengths[index], alignof(max_align_t)));
    }
    free(all);
    return error;
}

static int take_cards(const weft_group *group, const char *cards, size_t bytes_each)
{
    for (int rank = 0; rank < group->size; rank++) {
        WEFT_TRY(weft_jobs_address_take(weft_group_member(group, rank), cards + rank * bytes_each));
    }
    return MPI_SUCCESS;
}

static int deal_cards(const weft_meeting *meeting, weft_comm *draft, const void *card, size_t bytes,
                      size_t room)
{
    char *padded;
    WEFT_TRY(WEFT_ALLOCATE(padded, room));
    void *cards;
    int error = gather(meeting, draft->peers->size, memcpy(padded, card, bytes), room, &cards);
    error = error ? error : take_cards(draft->group, cards, room);
    error =
        error ? error : take_cards(draft->peers, (char *)cards + draft->group->size * room, room);
    free(cards);
    free(padded);
    return error;
}

/* Nobody leaves before every greeting has been answered. So no answer waits for a process that has
 * gone off to compute, and none ends unaware that it is watched. */
static int greet(weft_comm *draft)
{
    weft_jobs_greet(draft->peers);
    weft_jobs_greet(draft->group);
    WEFT_TRY(weft_p2p_await_jobs());
    weft_draft_place(draft);
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, draft));
    weft_inter_barrier(&plan);
    return weft_plan_finish(&plan);
}

/* A rank that could not fill in its draft passes that `failure`. */
static int introduce(const weft_meeting *meeting, int remote_size, int failure, weft_comm *draft)
{
    void *card = NULL;
    size_t bytes = 0;
    failure = failure ? failure : weft_jobs_address_new(draft->group, draft->peers, &card, &bytes);
    size_t room = bytes;
    int error = agree_with_remote(meeting, failure);
    weft_keep_first(&error, failure);
    error = error ? error : agree_on_room(meeting, remote_size, &room);
    error = error ? error : deal_cards(meeting, draft, card, bytes, room);
    free(card);
    return error ? error : greet(draft);
}

static int fill_in(const weft_meeting *meeting, weft_comm *draft)
{
    int remote_size;
    WEFT_TRY(learn_remote_size(meeting, &remote_size));
    const member mine = {weft_own_process_id(), draft->context, draft->local->context};
    void *members;
    int error = gather(meeting, remote_size, &mine, sizeof mine, &members);
    if (!error) {
        error = enrol(meeting->comm, members, remote_size, draft);
        if (!are_of_one_job(members, (size_t)meeting->comm->size + remote_size)) {
            error = introduce(meeting, remote_size, error, draft);
        }
    }
    free(members);
    return error;
}

int weft_meet(const weft_meeting *meeting, weft_comm **made)
{
    weft_comm *draft;
    WEFT_TRY(weft_draft_begin(meeting->comm, true, &draft));
    return weft_draft_deliver(draft, fill_in(meeting, draft), made);
}
