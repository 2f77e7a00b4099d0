#include "diag/describe.h"

#include "base/settings.h"
#include "engine/poller.h"
#include "engine/tags.h"
#include "object/handle.h"
#include "p2p/match.h"
#include "runtime/runtime.h"

#include <string.h>

enum {
    MOST_THREADS = 6,
    MOST_MESSAGES = 2,
    MOST_OTHERS = 3,
    MOST_COMPARED = 1000, /* of a communicator's unexpected messages */
};
_Static_assert(MOST_THREADS + MOST_MESSAGES + MOST_OTHERS < WEFT_MOST_DESCRIPTIONS,
               "and one to spare");

/* Words */

static weft_description *add(weft_wait_state *wait_state, weft_topic topic, const char *text)
{
    weft_description *description = &wait_state->descriptions[wait_state->count++];
    memset(description, 0, sizeof *description);
    description->topic = topic;
    for (int wording = 0; wording < WEFT_WORDINGS; wording++) {
        description->wordings[wording] = weft_phrase_of("%s", text);
    }
    return description;
}

void weft_description_add(weft_wait_state *wait_state, weft_topic topic, const char *text)
{
    if (wait_state->count < WEFT_MOST_DESCRIPTIONS) {
        add(wait_state, topic, text);
    }
}

weft_phrase weft_comm_text(const weft_comm *comm)
{
    const weft_object *object = weft_comm_known_as(comm);
    if (!weft_object_is_named(object) && object->kind == WEFT_KIND_COMM) {
        return weft_phrase_of("an unnamed communicator of %d", comm->size);
    }
    /* The library's own names are "the job" and those that begin with MPI_. */
    const bool by_program = weft_object_is_named(object) && strncmp(object->name, "MPI_", 4) != 0 &&
                            !(comm->owner && object->kind == WEFT_KIND_COMM);
    return weft_phrase_of(by_program ? "\"%s\"" : "%s", weft_object_name(object));
}

static weft_phrase exact_peer(const weft_comm *comm, int rank)
{
    if (rank == MPI_ANY_SOURCE) {
        return weft_phrase_of("any rank");
    }
    const weft_process process = weft_group_member(comm->peers, rank);
    if (process.job != WEFT_OWN_JOB) {
        return weft_phrase_of("rank %d (of another job)", rank);
    }
    return process.rank == rank ? weft_phrase_of("rank %d", rank)
                                : weft_phrase_of("rank %d (the job's %d)", rank, process.rank);
}

/* The shorter way round a ring. */
static weft_phrase relative_peer(const weft_comm *comm, int rank)
{
    if (rank == MPI_ANY_SOURCE || comm->local) {
        return exact_peer(comm, rank);
    }
    const int size = comm->peers->size;
    const int ahead = (rank - comm->rank + size) % size;
    return ahead <= size / 2 ? weft_phrase_of("its own rank + %d", ahead)
                             : weft_phrase_of("its own rank - %d", size - ahead);
}

/* The program's tags are told, and those of collectives and windows are not. */
static bool has_own_tag(const weft_comm *comm, int tag)
{
    return !comm->owner && !weft_is_internal_tag(tag);
}

/* `verb` ends in the word that a rank follows. */
static weft_description *add_envelope(weft_wait_state *wait_state, weft_topic topic,
                                      const char *verb, const weft_comm *comm, int rank, int tag)
{
    const weft_phrase tagged = !has_own_tag(comm, tag) ? weft_phrase_of(" of")
                               : tag == MPI_ANY_TAG    ? weft_phrase_of(", with any tag, on")
                                                       : weft_phrase_of(", with tag %d, on", tag);
    weft_description *description =
        add(wait_state, topic, weft_phrase_of("%s various ranks", verb).text);
    const weft_phrase peers[] = {exact_peer(comm, rank), relative_peer(comm, rank)};
    for (int wording = WEFT_EXACT; wording <= WEFT_RELATIVE; wording++) {
        description->wordings[wording] = weft_phrase_of("%s %s%s %s", verb, peers[wording].text,
                                                        tagged.text, weft_comm_text(comm).text);
    }
    return description;
}

/* Transfers that wait for their other side */

typedef struct {
    const weft_request *ancestor;
    const weft_request *found;
} search;

static void each_transfer(weft_request_visitor *visit, void *context)
{
    weft_match_each_posted(visit, context);
    for (uint32_t index = 0; index < weft_handles.used; index++) {
        if (weft_handles.slots[index].kind == WEFT_KIND_TRANSFER) {
            visit(weft_handles.slots[index].object, context);
        }
    }
}

static bool descends_from(const weft_request *request, const weft_request *ancestor)
{
    while (request && request != ancestor) {
        request = request->parent;
    }
    return request;
}

static void note_descendant(const weft_request *transfer, void *context)
{
    search *state = context;
    if (descends_from(transfer, state->ancestor) &&
        (!state->found || transfer->rank < state->found->rank)) {
        state->found = transfer;
    }
}

static const weft_request *transfer_of(const weft_request *whole)
{
    search state = {whole, NULL};
    each_transfer(note_descendant, &state);
    for (weft_link *link = weft_worker.pollers.first; link; link = link->next) {
        note_descendant(weft_poller_at(link)->request, &state);
    }
    return state.found;
}

/* The send, receive or collective that best says what a request waits for, or NULL. */
static const weft_request *subject_of(const weft_request *awaited)
{
    const bool unmatched = awaited->kind == WEFT_REQUEST_RECEIVE && !awaited->matched;
    if ((unmatched && awaited->rank != MPI_PROC_NULL) ||
        (awaited->kind == WEFT_REQUEST_SEND && awaited->rank >= 0)) {
        return awaited;
    }
    return transfer_of(awaited);
}

/* The nonblocking or persistent collective that a transfer is a part of, or NULL. */
static const char *collective_of(const weft_request *transfer)
{
    for (const weft_request *whole = transfer; whole; whole = whole->parent) {
        if (whole->kind == WEFT_REQUEST_PARENT && weft_is_internal_tag(whole->tag) && whole->task) {
            return whole->call;
        }
    }
    return NULL;
}

static weft_description *add_collective(weft_wait_state *wait_state, const weft_comm *comm,
                                        const char *call)
{
    const weft_phrase verb = weft_phrase_of("waits%s%s for the other ranks of",
                                            call ? " in its " : "", call ? call : "");
    weft_description *description = add(
        wait_state, WEFT_STATE, weft_phrase_of("%s %s", verb.text, weft_comm_text(comm).text).text);
    description->wordings[WEFT_VAGUE] = weft_phrase_of("%s various communicators", verb.text);
    return description;
}

static weft_description *add_wait(weft_wait_state *wait_state, const weft_idler *idler,
                                  const weft_request *subject)
{
    const weft_request *awaited = idler->awaited;
    if (awaited->kind == WEFT_REQUEST_GENERALIZED) {
        return add(wait_state, WEFT_STATE, "waits for MPI_Grequest_complete");
    }
    if (awaited->kind == WEFT_REQUEST_FLUSH) {
        return add(wait_state, WEFT_STATE, "waits for its buffered or freed transfers to end");
    }
    if (awaited->kind == WEFT_REQUEST_START) {
        return add(wait_state, WEFT_STATE,
                   awaited->rank < 0
                       ? "waits for every rank of the job"
                       : weft_phrase_of("waits for rank %d to start MPI", awaited->rank).text);
    }
    if (awaited->kind == WEFT_REQUEST_OUTSIDE) {
        return add(wait_state, WEFT_STATE, "waits for the other side");
    }
    if (awaited->kind == WEFT_REQUEST_LOCK) {
        return add_envelope(wait_state, WEFT_STATE, "waits for the lock on", awaited->comm,
                            awaited->rank, 0);
    }
    if (!subject || subject->kind == WEFT_REQUEST_PARENT ||
        (weft_is_internal_tag(subject->tag) && subject != awaited)) {
        const bool named = subject && awaited->kind != WEFT_REQUEST_FILE;
        return add_collective(wait_state, awaited->comm, named ? collective_of(subject) : NULL);
    }
    const bool own = has_own_tag(subject->comm, subject->tag);
    const bool sends = own && subject->kind == WEFT_REQUEST_SEND;
    wait_state->sending |= sends && transfer_of(subject) == subject &&
                           strncmp(idler->call, "MPI_Ssend", strlen("MPI_Ssend")) != 0;
    const char *verb = sends ? "waits to send to" : own ? "waits to receive from" : "waits for";
    return add_envelope(wait_state, WEFT_STATE, verb, subject->comm, subject->rank, subject->tag);
}

/* Near misses and other transfers */

typedef struct {
    const weft_message *message;
    int agreements; /* with the nearest receive, of three */
    const char *difference;
} miss;

typedef struct {
    weft_wait_state *wait_state;
    const weft_request *subjects[MOST_THREADS + MOST_OTHERS];
    int count;
    int most;
} survey;

static bool is_programs(const weft_comm *comm, int tag)
{
    return comm->object.handle != MPI_COMM_NULL && has_own_tag(comm, tag);
}

static void add_other(const weft_request *transfer, void *context)
{
    survey *state = context;
    if (state->count == state->most || !is_programs(transfer->comm, transfer->tag)) {
        return;
    }
    for (int index = 0; index < state->count; index++) {
        if (state->subjects[index] == transfer) {
            return;
        }
    }
    state->subjects[state->count++] = transfer;
    add_envelope(state->wait_state, WEFT_ASIDE,
                 transfer->kind == WEFT_REQUEST_SEND ? "has also started a send to"
                                                     : "has also started a receive from",
                 transfer->comm, transfer->rank, transfer->tag);
}

static miss compare(const weft_message *message, const survey *state)
{
    miss nearest = {message, 0, "has no receive for a waiting message from"};
    for (int index = 0; index < state->count; index++) {
        const weft_request *receive = state->subjects[index];
        if (receive->kind != WEFT_REQUEST_RECEIVE || !has_own_tag(receive->comm, receive->tag)) {
            continue;
        }
        const bool tag = receive->tag == MPI_ANY_TAG || receive->tag == message->entry.envelope.tag;
        const bool comm = receive->comm == message->comm;
        const bool source =
            receive->rank == MPI_ANY_SOURCE ||
            !weft_process_order(weft_group_member(receive->comm->peers, receive->rank),
                                message->from);
        /* A wrong source is the least likely slip, since any other sender looks like one. */
        const int agreements = tag + comm + source == 2 ? 1 + source : 0;
        if (agreements > nearest.agreements) {
            nearest.agreements = agreements;
            nearest.difference = !tag    ? "only the tag differs in a waiting message from"
                                 : !comm ? "only the communicator differs in a waiting message from"
                                         : "only the source differs in a waiting message from";
        }
    }
    return nearest;
}

/* Keeps the nearest, and of equals the first. Repeats of an envelope count once. */
static void rank_miss(miss *best, miss next)
{
    for (int place = 0; place < MOST_MESSAGES && next.message; place++) {
        const miss held = best[place];
        if (held.message && memcmp(&held.message->entry.envelope, &next.message->entry.envelope,
                                   sizeof(weft_envelope)) == 0) {
            return;
        }
        if (!held.message || next.agreements > held.agreements) {
            best[place] = next;
            next = held;
        }
    }
}

static void add_misses(const survey *state)
{
    miss best[MOST_MESSAGES] = {0};
    for (weft_link *each = weft_comms.all.first; each; each = each->next) {
        const weft_comm *comm = weft_comm_at(each);
        weft_link *link = comm->unexpected.first;
        for (int seen = 0; link && seen < MOST_COMPARED; link = link->next, seen++) {
            const weft_message *message = weft_container_of(link, weft_message, link);
            if (is_programs(comm, message->entry.envelope.tag)) {
                rank_miss(best, compare(message, state));
            }
        }
    }
    for (const miss *one = best; one < best + MOST_MESSAGES && one->message; one++) {
        const weft_envelope envelope = one->message->entry.envelope;
        add_envelope(state->wait_state, WEFT_NEAR_MISS, one->difference, one->message->comm,
                     envelope.source, envelope.tag);
    }
}

void weft_describe_waits(weft_wait_state *wait_state, const weft_idler *first)
{
    survey state = {.wait_state = wait_state};
    wait_state->count = 0;
    wait_state->sending = false;
    for (const weft_link *link = &first->link; link && wait_state->count < MOST_THREADS;
         link = link->next) {
        const weft_idler *idler = weft_container_of(link, weft_idler, link);
        const weft_request *subject = subject_of(idler->awaited);
        weft_description *description = add_wait(wait_state, idler, subject);
        snprintf(description->call, sizeof description->call, "%s", idler->call);
        if (strcmp(idler->call, "exit") != 0) { /* whose caller is the C library */
            description->location = weft_call_site_locate(idler->site);
        }
        state.subjects[state.count] = subject;
        state.count += subject != NULL;
    }
    wait_state->unbuffered = weft_settings.check;
    state.most = state.count + MOST_OTHERS;
    each_transfer(add_other, &state);
    add_misses(&state);
}
