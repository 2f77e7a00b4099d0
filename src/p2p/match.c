/* A posted receive is filed under its own pattern, wildcards and all, so a message has at most four
 * places to look. An unexpected message is filed under its envelope, and listed by age for
 * wildcards. One that a wildcard passes over is filed under its three patterns too, so that none
 * does again. In the same way, a cancellation files the messages that it could mean under their
 * transfers.
 */
#include "p2p/match.h"

#include "base/error.h"
#include "object/handle.h"
#include "p2p/events.h"
#include "runtime/runtime.h"

#include <stdlib.h>

enum {
    PATTERNS = 3
};

typedef struct weft_alias {
    weft_entry entry;
    weft_message *message;
} alias;

static weft_match_queues *const queues = &weft_worker.match;

static weft_request *request_of(weft_entry *entry)
{
    return weft_container_of(entry, weft_request, entry);
}

static weft_message *message_of(weft_entry *entry)
{
    return entry ? weft_container_of(entry, weft_message, entry) : NULL;
}

static weft_message *listed_at(weft_link *link)
{
    return weft_container_of(link, weft_message, link);
}

static bool has_wildcard(int source, int tag)
{
    return source == MPI_ANY_SOURCE || tag == MPI_ANY_TAG;
}

/* One of the patterns with a wildcard that take a message. The first keeps its tag. */
static inline weft_envelope pattern_of(weft_envelope envelope, int which)
{
    return (weft_envelope){envelope.context, which == 1 ? envelope.source : MPI_ANY_SOURCE,
                           which == 0 ? envelope.tag : MPI_ANY_TAG};
}

static int alias_count(const weft_message *message)
{
    return message->entry.envelope.tag >= 0 ? PATTERNS : 1;
}

static void add_aliases(weft_message *message)
{
    message->aliases = weft_insist_on_memory(PATTERNS * sizeof(alias));
    for (int i = 0; i < alias_count(message); i++) {
        message->aliases[i] =
            (alias){{.envelope = pattern_of(message->entry.envelope, i)}, message};
        weft_table_add(&queues->passed_over, &message->aliases[i].entry);
    }
}

WEFT_NOINLINE static void remove_aliases(weft_message *message)
{
    for (int i = 0; i < alias_count(message); i++) {
        weft_table_remove(&queues->passed_over, &message->aliases[i].entry);
    }
    free(message->aliases);
}

static weft_envelope envelope_of_transfer(weft_process from, uint32_t transfer)
{
    return (weft_envelope){transfer, from.rank, from.job};
}

/* Files the messages with this envelope. Those that are filed already are the oldest. */
static void file_by_transfer(weft_envelope envelope)
{
    const weft_entry *oldest = *weft_table_find(&queues->unexpected, envelope);
    for (weft_message *message = oldest ? message_of(oldest->older) : NULL;
         message && !message->by_transfer; message = message_of(message->entry.older)) {
        message->by_transfer = weft_insist_on_memory(sizeof(alias));
        *message->by_transfer =
            (alias){{.envelope = envelope_of_transfer(message->from, message->transfer)}, message};
        weft_table_add(&queues->transfers, &message->by_transfer->entry);
    }
}

WEFT_NOINLINE static void unfile_by_transfer(weft_message *message)
{
    weft_table_remove(&queues->transfers, &message->by_transfer->entry);
    free(message->by_transfer);
}

static void unlist(weft_message *message)
{
    if (weft_unlikely(message->by_transfer)) {
        unfile_by_transfer(message);
    }
    weft_comm *comm = message->comm;
    if (!comm) {
        return;
    }
    if (comm->unsearched == &message->link) {
        comm->unsearched = message->link.next;
    } else if (message->aliases) {
        remove_aliases(message);
    }
    weft_list_remove(&comm->unexpected, &message->link);
}

void weft_message_free(weft_message *message)
{
    if (message->comm) {
        weft_comm_release(message->comm);
    } else {
        weft_job_references[message->from.job]--;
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
    weft_table_start(&queues->posted);
    weft_table_start(&queues->unexpected);
    weft_table_start(&queues->passed_over);
    weft_table_start(&queues->transfers);
}

void weft_match_stop(void)
{
    weft_table_stop(&queues->posted, dispose_of_receive);
    weft_table_stop(&queues->unexpected, dispose_of_message);
    /* The tables of aliases are empty by now. */
    weft_table_stop(&queues->passed_over, NULL);
    weft_table_stop(&queues->transfers, NULL);
    *queues = (weft_match_queues){0};
}

void weft_match_post(weft_request *receive)
{
    receive->entry.envelope = (weft_envelope){receive->comm->context, receive->rank, receive->tag};
    receive->age = queues->receives_posted++;
    queues->wildcards_posted += has_wildcard(receive->rank, receive->tag);
    queues->posted_length++;
    weft_table_add(&queues->posted, &receive->entry);
}

void weft_match_unpost(weft_request *receive)
{
    queues->wildcards_posted -= has_wildcard(receive->rank, receive->tag);
    queues->posted_length--;
    weft_table_remove(&queues->posted, &receive->entry);
}

bool weft_match_any_posted(void)
{
    return queues->posted.envelopes > 0;
}

void weft_match_each_posted(weft_request_visitor *visit, void *context)
{
    for (size_t bucket = 0; bucket < (size_t)1 << queues->posted.bits; bucket++) {
        for (weft_entry *oldest = queues->posted.buckets[bucket]; oldest;
             oldest = oldest->collision) {
            for (weft_entry *entry = oldest; entry; entry = entry->younger) {
                visit(request_of(entry), context);
            }
        }
    }
}

WEFT_NOINLINE static weft_entry **find_oldest_pattern(weft_envelope envelope, weft_entry **exact)
{
    weft_entry **oldest = exact;
    for (int i = 0; i < PATTERNS; i++) {
        weft_entry **place = weft_table_find(&queues->posted, pattern_of(envelope, i));
        if (*place && (!*oldest || request_of(*place)->age < request_of(*oldest)->age)) {
            oldest = place;
        }
    }
    queues->wildcards_posted -= oldest != exact;
    return oldest;
}

weft_request *weft_match_take_posted(weft_envelope envelope)
{
    weft_entry **place = weft_table_find(&queues->posted, envelope);
    if (queues->wildcards_posted > 0 && envelope.tag >= 0) {
        place = find_oldest_pattern(envelope, place);
    }
    if (!*place) {
        return NULL;
    }
    queues->posted_length--;
    return request_of(weft_table_take(&queues->posted, place));
}

static void account_for(const weft_message *message, weft_event_kind event)
{
    const size_t change = event == WEFT_MESSAGE_UNEXPECTED ? 1 : -1;
    queues->unexpected_length += change;
    queues->unexpected_bytes += message->eager ? change * message->size : 0;
    if (weft_unlikely(weft_observed)) {
        weft_report_unexpected(event, message);
    }
}

void weft_match_add_unexpected(weft_message *message, weft_envelope envelope)
{
    message->comm = weft_comm_of_context(envelope.context);
    if (message->comm) {
        weft_comm_retain(message->comm);
        weft_list_append(&message->comm->unexpected, &message->link);
        message->aliases = NULL;
        if (!message->comm->unsearched) {
            message->comm->unsearched = &message->link;
        }
    } else {
        weft_job_references[message->from.job]++;
        envelope.context = 0; /* so that no later owner of the id receives it */
    }
    message->entry.envelope = envelope;
    message->by_transfer = NULL;
    weft_table_add(&queues->unexpected, &message->entry);
    account_for(message, WEFT_MESSAGE_UNEXPECTED);
}

/* The messages that have been passed over are older than the rest. */
WEFT_NOINLINE static weft_message *search(weft_comm *comm, weft_envelope pattern)
{
    weft_entry *known =
        queues->passed_over.envelopes ? *weft_table_find(&queues->passed_over, pattern) : NULL;
    if (known) {
        return weft_container_of(known, alias, entry)->message;
    }
    for (; comm->unsearched; comm->unsearched = comm->unsearched->next) {
        weft_message *message = listed_at(comm->unsearched);
        const weft_envelope envelope = message->entry.envelope;
        if ((pattern.source == MPI_ANY_SOURCE || pattern.source == envelope.source) &&
            (pattern.tag == MPI_ANY_TAG ? envelope.tag >= 0 : pattern.tag == envelope.tag)) {
            return message;
        }
        add_aliases(message);
    }
    return NULL;
}

weft_message *weft_match_find_unexpected(const weft_comm *comm, int source, int tag)
{
    if (!comm->unexpected.first) {
        return NULL;
    }
    const weft_envelope pattern = {comm->context, source, tag};
    if (has_wildcard(source, tag)) {
        return search(listed_at(comm->unexpected.first)->comm, pattern);
    }
    return message_of(*weft_table_find(&queues->unexpected, pattern));
}

weft_message *weft_match_find_orphan(int source, int tag)
{
    return message_of(*weft_table_find(&queues->unexpected, (weft_envelope){0, source, tag}));
}

void weft_match_each_unexpected(void (*visit)(const weft_message *message, void *context),
                                void *context)
{
    for (size_t i = 0; i < (size_t)1 << queues->unexpected.bits; i++) {
        for (weft_entry *oldest = queues->unexpected.buckets[i]; oldest;
             oldest = oldest->collision) {
            for (weft_entry *entry = oldest; entry; entry = entry->younger) {
                visit(message_of(entry), context);
            }
        }
    }
}

weft_message *weft_match_find_rts(weft_process from, weft_envelope envelope, uint32_t transfer)
{
    file_by_transfer(envelope);
    file_by_transfer((weft_envelope){0, envelope.source, envelope.tag});
    weft_entry *filed = *weft_table_find(&queues->transfers, envelope_of_transfer(from, transfer));
    return filed ? weft_container_of(filed, alias, entry)->message : NULL;
}

void weft_match_release(weft_message *message)
{
    weft_table_remove(&queues->unexpected, &message->entry);
    unlist(message);
    account_for(message, WEFT_MESSAGE_RELEASED);
}
