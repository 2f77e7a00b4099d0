#include "p2p/reports.h"

#include "core/handle.h"

static void report(weft_happening happening, const weft_comm *comm, weft_process other,
                   weft_message_facts facts)
{
    facts.communicator = weft_handle_toint(comm ? comm->handle : MPI_COMM_NULL);
    facts.networked = weft_transport_is_network(other);
    weft_report(happening, &facts);
}

static weft_message_facts facts_of(int peer, int tag, size_t bytes)
{
    return (weft_message_facts){.peer = peer, .tag = tag, .bytes = (MPI_Count)bytes};
}

void weft_report_send(const weft_request *send)
{
    if (send->rank != MPI_PROC_NULL) {
        report(WEFT_MESSAGE_SENT, send->comm, weft_other_side(send),
               facts_of(send->rank, send->tag, send->buffer.bytes));
    }
}

void weft_report_arrival(weft_process from, const weft_header *header)
{
    weft_activity++;
    report(WEFT_MESSAGE_ARRIVED, weft_handle_object(header->context, WEFT_KIND_CONTEXT), from,
           facts_of(header->source, header->tag, header->size));
}

void weft_report_held(weft_happening happening, const weft_message *message)
{
    const weft_envelope envelope = message->entry.envelope;
    report(happening, message->comm, message->from,
           facts_of(envelope.source, envelope.tag, message->size));
}
