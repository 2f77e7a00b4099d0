/* A posted receive is filed under its own pattern, wildcards and all, so a message has at most four
 * places to look. A held message is filed under its envelope, and listed by age for wildcards. */
#include "p2p/match.h"

#include "core/handle.h"
#include "p2p/reports.h"

#include <stdlib.h>

struct weft_queue_lengths weft_queue_lengths;

static weft_table posted;
static weft_table held;
static size_t wildcards_posted;
static uint64_t receives_posted;

static weft_request *request_of(weft_entry *entry)
{
    return weft_container_of(entry, weft_request, entry);
}

static weft_message *message_of(weft_entry *entry)
{
    return entry ? weft_container_of(entry, weft_message, entry) : NULL;
}

static bool has_wildcard(int source, int tag)
{
    return source == MPI_ANY_SOURCE || tag == MPI_ANY_TAG;
}

static void unlist(weft_message *message)
{
    if (message->comm) {
        weft_list_remove(&message->comm->unexpected, &message->link);
    }
}

void weft_message_free(weft_message *message)
{
    if (message->comm) {
        weft_comm_release(message->comm);
    }
    free(message);
}

static void dispose_of_receive(weft_entry *entry)
{
    weft_request_free(request_of(entry));
}

static void dispose_of_message(weft_entry *entry)
{
    unlist(message_of(entry));
    weft_message_free(message_of(entry));
}

void weft_match_start(void)
{
    weft_table_start(&posted);
    weft_table_start(&held);
    wildcards_posted = 0;
}

void weft_match_stop(void)
{
    weft_table_stop(&posted, dispose_of_receive);
    weft_table_stop(&held, dispose_of_message);
    weft_queue_lengths = (struct weft_queue_lengths){0};
}

void weft_match_post(weft_request *receive)
{
    receive->entry.envelope = (weft_envelope){receive->comm->context, receive->rank, receive->tag};
    receive->age = receives_posted++;
    wildcards_posted += has_wildcard(receive->rank, receive->tag);
    weft_queue_lengths.posted++;
    weft_table_add(&posted, &receive->entry);
}

void weft_match_unpost(weft_request *receive)
{
    wildcards_posted -= has_wildcard(receive->rank, receive->tag);
    weft_queue_lengths.posted--;
    weft_table_remove(&posted, &receive->entry);
}

bool weft_match_any_posted(void)
{
    return posted.envelopes > 0;
}

void weft_match_each_posted(weft_request_visitor *visit, void *context)
{
    for (size_t bucket = 0; bucket < (size_t)1 << posted.bits; bucket++) {
        for (weft_entry *oldest = posted.buckets[bucket]; oldest; oldest = oldest->collision) {
            for (weft_entry *entry = oldest; entry; entry = entry->younger) {
                visit(request_of(entry), context);
            }
        }
    }
}

WEFT_APART static weft_entry **find_oldest_pattern(weft_envelope envelope, weft_entry **exact)
{
    const weft_envelope patterns[] = {
        {envelope.context, MPI_ANY_SOURCE, envelope.tag},
        {envelope.context, envelope.source, MPI_ANY_TAG},
        {envelope.context, MPI_ANY_SOURCE, MPI_ANY_TAG},
    };
    weft_entry **oldest = exact;
    for (size_t i = 0; i < weft_length_of(patterns); i++) {
        weft_entry **place = weft_table_find(&posted, patterns[i]);
        if (*place && (!*oldest || request_of(*place)->age < request_of(*oldest)->age)) {
            oldest = place;
        }
    }
    wildcards_posted -= oldest != exact;
    return oldest;
}

weft_request *weft_match_take_posted(weft_envelope envelope)
{
    weft_entry **place = weft_table_find(&posted, envelope);
    if (wildcards_posted > 0 && envelope.tag >= 0) {
        place = find_oldest_pattern(envelope, place);
    }
    if (!*place) {
        return NULL;
    }
    weft_queue_lengths.posted--;
    return request_of(weft_table_take(&posted, place));
}

static void account_for(const weft_message *message, weft_happening happening)
{
    const size_t change = happening == WEFT_MESSAGE_HELD ? 1 : -1;
    weft_queue_lengths.held += change;
    weft_queue_lengths.held_bytes += message->eager ? change * message->size : 0;
    if (weft_unlikely(weft_observed)) {
        weft_report_held(happening, message);
    }
}

void weft_match_hold(weft_message *message, weft_envelope envelope)
{
    message->comm = weft_handle_object(envelope.context, WEFT_KIND_CONTEXT);
    if (message->comm) {
        weft_comm_retain(message->comm);
        weft_list_append(&message->comm->unexpected, &message->link);
    } else {
        envelope.context = 0; /* so that no later owner of the id receives it */
    }
    message->entry.envelope = envelope;
    weft_table_add(&held, &message->entry);
    account_for(message, WEFT_MESSAGE_HELD);
}

weft_message *weft_match_find_held(const weft_comm *comm, int source, int tag)
{
    if (comm->unexpected.first && !has_wildcard(source, tag)) {
        return message_of(*weft_table_find(&held, (weft_envelope){comm->context, source, tag}));
    }
    for (weft_link *link = comm->unexpected.first; link; link = link->next) {
        weft_message *message = weft_container_of(link, weft_message, link);
        const weft_envelope envelope = message->entry.envelope;
        if ((source == MPI_ANY_SOURCE || source == envelope.source) &&
            (tag == MPI_ANY_TAG ? envelope.tag >= 0 : tag == envelope.tag)) {
            return message;
        }
    }
    return NULL;
}

weft_message *weft_match_find_orphan(int source, int tag)
{
    return message_of(*weft_table_find(&held, (weft_envelope){0, source, tag}));
}

void weft_match_each_held(void (*visit)(const weft_message *message, void *context), void *context)
{
    for (size_t i = 0; i < (size_t)1 << held.bits; i++) {
        for (weft_entry *oldest = held.buckets[i]; oldest; oldest = oldest->collision) {
            for (weft_entry *entry = oldest; entry; entry = entry->younger) {
                visit(message_of(entry), context);
            }
        }
    }
}

weft_message *weft_match_find_announced(weft_process from, weft_envelope envelope,
                                        uint32_t transfer)
{
    const weft_envelope places[] = {envelope, {0, envelope.source, envelope.tag}};
    for (size_t i = 0; i < weft_length_of(places); i++) {
        for (weft_entry *entry = *weft_table_find(&held, places[i]); entry;
             entry = entry->younger) {
            weft_message *message = message_of(entry);
            if (!message->eager && message->transfer == transfer && message->from.job == from.job &&
                message->from.rank == from.rank) {
                return message;
            }
        }
    }
    return NULL;
}

void weft_match_release(weft_message *message)
{
    weft_table_remove(&held, &message->entry);
    unlist(message);
    account_for(message, WEFT_MESSAGE_RELEASED);
}
