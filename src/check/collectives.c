/* Collectives. Each rank's plan begins by sending a statement of its call, under the collective's
 * own tag, so calls that differ in kind or form still match.
 *
 * Statements go round a ring, which is enough where every block is alike. If blocks may differ, or
 * there are two groups, each rank that will send a block then states that to its receiver. */
#include "check/amount.h"
#include "check/parts.h"
#include "coll/algorithms.h"
#include "coll/coll.h"
#include "object/handle.h"

#include <stdlib.h>

#define SAME_CALLS \
    "Every rank must make the same collective calls on a communicator, in the same order"

typedef struct {
    weft_witness witness;
    weft_amount amount;
    int root;
    int op; /* a predefined handle, or for a user's operation less than 0 */
} statement;

typedef struct {
    statement theirs;
    statement ours;
    int rank; /* theirs and ours, each in its own group of an intercommunicator */
    int own_rank;
} comparison;

static bool is_rooted(const weft_collective *call)
{
    return call->flow == WEFT_FLOW_TO_ROOT || call->flow == WEFT_FLOW_FROM_ROOT;
}

/* It has no type if the side is absent. */
static weft_buffer block_for(const weft_collective_side *side, int peer)
{
    return side->count == 0 ? (weft_buffer){0}
                            : weft_block(side->blocks, side->count == 1 ? 0 : peer);
}

static weft_phrase root_text(int root)
{
    return root == MPI_ROOT        ? weft_phrase_of("with root MPI_ROOT ")
           : root == MPI_PROC_NULL ? weft_phrase_of("with root MPI_PROC_NULL ")
                                   : weft_phrase_of("with root %d ", root);
}

typedef struct {
    weft_plan *plan;
    const weft_collective *call;
    weft_origin origin;
} occasion;

static statement state(const occasion *now, const char *verb, weft_buffer block)
{
    statement made = {.root = now->call->root};
    weft_phrase data = {""};
    weft_phrase means = {""};
    if (block.type) {
        made.amount = weft_amount_of(block.type, block.bytes);
        data = weft_phrase_of("%s%s ", verb, weft_amount_text(&block).text);
    }
    const weft_op *op = weft_handle_object((uintptr_t)now->call->op, WEFT_KIND_OP);
    if (op && op->name) {
        made.op = weft_handle_toint(op->handle);
        means = weft_phrase_of("by %s ", op->name);
    } else if (op) {
        made.op = -1 - op->commutative;
        means = weft_phrase_of("by a %scommutative user operation ", op->commutative ? "" : "non-");
    }
    made.witness = weft_witness_of(
        now->origin, weft_phrase_of("%s%s%son %s", data.text, means.text,
                                    is_rooted(now->call) ? root_text(made.root).text : "",
                                    weft_plain_name(now->plan->request->comm).text));
    return made;
}

/* A large-count call, such as MPI_Bcast_c, matches the plain one. */
static size_t stem_length(const char *call)
{
    const size_t length = strlen(call);
    return length > 2 && strcmp(call + length - 2, "_c") == 0 ? length - 2 : length;
}

_Noreturn static void disagree(const comparison *pair, const char *what, const char *advice)
{
    const bool ours_first = pair->ours.witness.rank < pair->theirs.witness.rank;
    weft_fault(weft_phrase_of("collective calls disagree in %s.", what).text,
               ours_first ? &pair->ours.witness : &pair->theirs.witness,
               ours_first ? &pair->theirs.witness : &pair->ours.witness, advice);
}

static void compare_kinds(const comparison *pair)
{
    const char *ours = pair->ours.witness.call;
    const char *theirs = pair->theirs.witness.call;
    if (stem_length(ours) != stem_length(theirs) || memcmp(ours, theirs, stem_length(ours)) != 0) {
        disagree(pair, "kind or order", SAME_CALLS ".");
    }
}

static void compare_operations(const comparison *pair)
{
    if (pair->ours.op != pair->theirs.op) {
        disagree(pair, "their operation", SAME_CALLS ", with the same operation.");
    }
}

static void compare_amounts(void *pairs, int count)
{
    for (const comparison *pair = pairs; count > 0; pair++, count--) {
        const weft_amount ours = pair->ours.amount;
        const weft_amount theirs = pair->theirs.amount;
        if (!weft_amounts_agree(ours, theirs)) {
            disagree(pair, ours.bytes == theirs.bytes ? "their type signatures" : "amount",
                     "What one rank sends and another receives must be the same number of the "
                     "same basic types.");
        }
    }
}

static void compare_in_group(void *argument, int unused)
{
    (void)unused;
    const comparison *pair = argument;
    compare_kinds(pair);
    if (pair->ours.root != pair->theirs.root) {
        disagree(pair, "their root", SAME_CALLS ", with the same root.");
    }
    compare_operations(pair);
    compare_amounts(argument, 1);
}

/* Whether one rank's root suits that of the remote rank `other`, which names `other_root`. */
static bool names_root(int root, int other, int other_root)
{
    return root >= 0 && other_root == (root == other ? MPI_ROOT : MPI_PROC_NULL);
}

static void compare_between_groups(void *pairs, int rooted)
{
    const comparison *pair = pairs;
    compare_kinds(pair);
    const int ours = pair->ours.root;
    const int theirs = pair->theirs.root;
    if (rooted && !names_root(ours, pair->rank, theirs) &&
        !names_root(theirs, pair->own_rank, ours)) {
        disagree(pair, "their root",
                 "The root passes MPI_ROOT, the rest of its group MPI_PROC_NULL, and the other "
                 "group the root's rank.");
    }
    if (!rooted || (ours != MPI_PROC_NULL && theirs != MPI_PROC_NULL)) {
        compare_operations(pair);
    }
}

static weft_buffer bytes_of(statement *stated)
{
    return weft_bytes(stated, sizeof *stated);
}

static void compare_in_ring(const occasion *now, weft_buffer block)
{
    weft_plan *plan = now->plan;
    comparison *pair = weft_check_room(plan, 1, sizeof *pair);
    if (pair) {
        pair->ours = state(now, "", block);
        weft_plan_send(plan, bytes_of(&pair->ours), (plan->rank + 1) % plan->size);
        weft_plan_recv(plan, bytes_of(&pair->theirs), (plan->rank + plan->size - 1) % plan->size);
        weft_check_after_wait(plan, compare_in_group, pair, 0);
        weft_barrier_dissemination(plan);
    }
}

static void compare_with_other_group(const occasion *now)
{
    weft_plan *plan = now->plan;
    const weft_peers remote = weft_remote_group(plan);
    comparison *pairs = weft_check_room(plan, remote.count, sizeof *pairs);
    for (int i = 0; pairs && i < remote.count; i++) {
        pairs[i] = (comparison){
            .ours = state(now, "", (weft_buffer){0}), .rank = i, .own_rank = plan->rank};
        weft_plan_send(plan, bytes_of(&pairs[i].ours), remote.first + i);
        weft_plan_recv(plan, bytes_of(&pairs[i].theirs), remote.first + i);
    }
    for (int i = 0; pairs && i < remote.count; i++) {
        weft_check_after_wait(plan, compare_between_groups, &pairs[i], is_rooted(now->call));
    }
    weft_inter_barrier(plan);
}

/* In place, what is sent is in the receive buffer: each peer's block, or this rank's for all. */
static weft_buffer sent_to(const occasion *now, int peer)
{
    const weft_collective *call = now->call;
    return call->sent.count > 0
               ? block_for(&call->sent, peer)
               : block_for(&call->received, call->sent.varied ? peer : now->plan->rank);
}

/* Whether this rank has a block for a peer, or if it is not `outward`, gets one from it. */
static bool flows(const occasion *now, int peer, bool outward)
{
    const weft_collective *call = now->call;
    const weft_plan *plan = now->plan;
    if (!plan->inter && peer == plan->rank) {
        return false;
    }
    if (!is_rooted(call)) {
        return true;
    }
    const bool as_root = outward == (call->flow == WEFT_FLOW_FROM_ROOT);
    return call->root == (!as_root ? peer : plan->inter ? MPI_ROOT : plan->rank);
}

static void compare_blocks(const occasion *now)
{
    weft_plan *plan = now->plan;
    const weft_peers peers = plan->inter ? weft_remote_group(plan) : weft_own_group(plan);
    statement *sent = weft_check_room(plan, peers.count, sizeof *sent);
    comparison *pairs = weft_check_room(plan, peers.count, sizeof *pairs);
    int count = 0;
    for (int i = 0; pairs && i < peers.count; i++) {
        if (flows(now, i, true)) {
            sent[i] = state(now, "sends ", sent_to(now, i));
            weft_plan_send(plan, bytes_of(&sent[i]), peers.first + i);
        }
        if (flows(now, i, false)) {
            pairs[count].ours = state(now, "receives ", block_for(&now->call->received, i));
            weft_plan_recv(plan, bytes_of(&pairs[count++].theirs), peers.first + i);
        }
    }
    weft_check_after_wait(plan, compare_amounts, pairs, count);
}

static void compare_with_neighbors(const occasion *now)
{
    weft_plan *plan = now->plan;
    const weft_neighbors *neighbors = plan->request->comm->neighbors;
    statement *sent = weft_check_room(plan, neighbors->out_degree, sizeof *sent);
    comparison *pairs = weft_check_room(plan, neighbors->in_degree, sizeof *pairs);
    weft_buffer *places = weft_check_room(plan, neighbors->in_degree, sizeof *places);
    if (!places) {
        return;
    }
    for (int i = 0; i < neighbors->out_degree; i++) {
        sent[i] = state(now, "sends ", block_for(&now->call->sent, i));
    }
    for (int i = 0; i < neighbors->in_degree; i++) {
        if (neighbors->sources[i] != MPI_PROC_NULL) {
            pairs[i].ours = state(now, "receives ", block_for(&now->call->received, i));
        }
        places[i] = bytes_of(&pairs[i].theirs);
    }
    const weft_buffer all = weft_bytes(sent, neighbors->out_degree * sizeof *sent);
    weft_neighbor_exchange(plan, neighbors, weft_equal_blocks(all, sizeof *sent), false,
                           weft_listed_blocks(places));
    weft_check_after_wait(plan, compare_amounts, pairs, neighbors->in_degree);
}

static void compare_own_block(const occasion *now)
{
    const weft_buffer sent = block_for(&now->call->sent, now->plan->rank);
    const weft_buffer received = block_for(&now->call->received, now->plan->rank);
    if (sent.type && received.type &&
        (sent.type != received.type || sent.bytes != received.bytes)) {
        comparison pair = {.theirs = state(now, "sends itself ", sent),
                           .ours = state(now, "receives from itself ", received)};
        compare_amounts(&pair, 1);
    }
}

static void compare_on_one_group(const occasion *now)
{
    const weft_collective *call = now->call;
    const bool among_neighbors = call->flow == WEFT_FLOW_NEIGHBORS;
    const bool alike = !among_neighbors && !call->sent.varied && !call->received.varied;
    const weft_collective_side *side = call->received.count > 0 ? &call->received : &call->sent;
    if (!among_neighbors) {
        compare_own_block(now);
    }
    compare_in_ring(now, alike ? block_for(side, 0) : (weft_buffer){0});
    if (!alike) {
        (among_neighbors ? compare_with_neighbors : compare_blocks)(now);
        weft_barrier_dissemination(now->plan);
    }
}

static void compare_on_two_groups(const occasion *now)
{
    compare_with_other_group(now);
    /* Each group cuts a reduce-scatter's vector in its own way. */
    if (now->call->flow != WEFT_FLOW_SHARES) {
        compare_blocks(now);
        weft_inter_barrier(now->plan);
    }
}

void weft_checked_collective(weft_plan *plan, const weft_collective *collective)
{
    const occasion now = {plan, collective, weft_origin_here()};
    weft_watch_collective(plan, collective, now.origin);
    if (weft_is_within_job(plan->request->comm)) {
        (plan->inter ? compare_on_two_groups : compare_on_one_group)(&now);
    }
    weft_plan_wait(plan);
}

int weft_checked_same_call(weft_comm *comm)
{
    if (!weft_is_within_job(comm)) {
        return MPI_SUCCESS;
    }
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    weft_checked_collective(&plan, &(weft_collective){.flow = WEFT_FLOW_ALL});
    return weft_plan_finish(&plan);
}
