#include "p2p/events.h"

#include "base/plain.h"
#include "base/trace.h"
#include "object/abi.h"
#include "object/handle.h"

static void trace(const char *verb, const weft_comm *comm, weft_process other, int peer, int tag,
                  size_t bytes, bool eager)
{
    if (!weft_tracing(WEFT_TRACE_MESSAGES)) {
        return;
    }
    const weft_phrase tagged =
        tag < 0 ? weft_phrase_of("for a collective") : weft_phrase_of("with tag %d", tag);
    weft_trace(WEFT_TRACE_MESSAGES, "%s rank %d, %s, on %s: %zu bytes, %s, by %s", verb, peer,
               tagged.text, comm ? weft_plain(weft_comm_name(comm)).text : "a freed communicator",
               bytes, eager ? "eager" : "rendezvous",
               weft_transport_is_network(other) ? "UCX" : "shared memory");
}

void weft_trace_protocol(const weft_request *send)
{
    trace("sends to", send->comm, weft_other_side(send), send->rank, send->tag, send->length,
          send->header.kind == WEFT_AM_EAGER);
}

static void report(weft_event_kind event, const weft_comm *comm, weft_process other, int peer,
                   int tag, size_t bytes)
{
    const void *handle = comm ? weft_comm_known_as(comm)->handle : MPI_COMM_NULL;
    weft_report(event,
                &(weft_message_facts){weft_handle_toint(weft_program_abi.handle_out(handle)), peer,
                                      tag, weft_transport_is_network(other), (MPI_Count)bytes});
}

void weft_report_send(const weft_request *send)
{
    if (send->rank != MPI_PROC_NULL) {
        report(WEFT_MESSAGE_SENT, send->comm, weft_other_side(send), send->rank, send->tag,
               send->buffer.bytes);
    }
}

void weft_report_departure(const weft_comm *comm, int rank, const weft_header *header)
{
    const weft_process to = weft_group_member(comm->peers, rank);
    trace("sends to", comm, to, rank, header->tag, header->size, true);
    report(WEFT_MESSAGE_SENT, comm, to, rank, header->tag, header->size);
}

void weft_report_arrival(weft_process from, const weft_header *header)
{
    const weft_comm *comm = weft_comm_of_context(header->context);
    trace("hears from", comm, from, header->source, header->tag, header->size,
          header->kind != WEFT_AM_RTS);
    report(WEFT_MESSAGE_ARRIVED, comm, from, header->source, header->tag, header->size);
}

void weft_report_unexpected(weft_event_kind event, const weft_message *message)
{
    const weft_envelope envelope = message->entry.envelope;
    report(event, message->comm, message->from, envelope.source, envelope.tag, message->size);
}
