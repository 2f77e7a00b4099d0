/* Joining two groups in an intercommunicator, and merging them. */
#include "comm/create.h"

#include "base/error.h"
#include "base/random.h"
#include "base/settings.h"
#include "comm/construct.h"
#include "comm/dynamic/handshake.h"
#include "comm/exchange.h"
#include "runtime/runtime.h"
#include "transport/jobs.h"

#include <stdlib.h>

int weft_intercomm_create(weft_comm *old, int leader, weft_comm *bridge, int remote_leader,
                          weft_swap_key key, int refusal, weft_comm **made)
{
    return weft_shake_hands(
        &(weft_handshake){old, leader, refusal, NULL, bridge, remote_leader, key}, made);
}

/* What each rank tells the others in a merger. */
typedef struct {
    uint64_t job;
    int rank; /* in that job */
    uint32_t context;
    size_t high;
    uint64_t nonce;
    size_t segment; /* WEFT_SEGMENT */
    size_t device_segment;
    size_t collectives; /* WEFT_COLLECTIVES */
} member;

/* If both groups ask for the same end, the one whose rank 0 is the lower process comes first. */
static bool comes_first(const member *own, const member *remote)
{
    if (own->high != remote->high) {
        return remote->high;
    }
    return own->job != remote->job ? own->job < remote->job : own->rank < remote->rank;
}

static int check_settings(const member *own, const member *remote)
{
    const bool same_segment =
        own->segment == remote->segment && own->device_segment == remote->device_segment;
    if (same_segment && own->collectives == remote->collectives) {
        return MPI_SUCCESS;
    }
    return weft_fail(MPI_ERR_OTHER,
                     "the two groups differ in %s, so their collectives would not match. Give it "
                     "one value in both jobs.",
                     same_segment ? "WEFT_COLLECTIVES" : "WEFT_SEGMENT");
}

/* `members` has the own group of `old`, and then the remote one. */
static int unite(const weft_comm *old, const member *members, weft_comm *newcomm)
{
    WEFT_TRY(check_settings(members, members + old->size));
    const int count = old->size + old->peers->size;
    const int first = comes_first(members, members + old->size) ? 0 : old->size;
    WEFT_TRY(WEFT_ALLOCATE(newcomm->contexts, count));
    for (int rank = 0; rank < count; rank++) {
        newcomm->contexts[rank] = members[((size_t)first + rank) % count].context;
    }
    newcomm->nonce = members[0].nonce && members[old->size].nonce ? members[first].nonce : 0;
    return first == 0 ? weft_group_union(old->group, old->peers, &newcomm->group)
                      : weft_group_union(old->peers, old->group, &newcomm->group);
}

int weft_intercomm_merge(weft_comm *old, bool high, weft_comm **made)
{
    weft_comm *newcomm;
    WEFT_TRY(weft_construct_begin(old, weft_construct_seed(old), false, &newcomm));
    const member mine = {
        .job = weft_job_name(WEFT_OWN_JOB),
        .rank = weft_here.rank,
        .context = newcomm->context,
        .high = high,
        .nonce = old->nonce ? weft_random() : 0,
        .segment = weft_settings.segment,
        .device_segment = weft_settings.device_segment,
        .collectives = weft_settings.collectives,
    };
    void *all;
    int error = weft_gather_from_all(old, &mine, sizeof mine, &all);
    error = error ? error : unite(old, all, newcomm);
    free(all);
    return weft_construct_finish(newcomm, error, made);
}
