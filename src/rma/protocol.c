#include "rma/protocol.h"

#include "p2p/events.h"
#include "p2p/p2p.h"

void weft_rma_send(const weft_window *window, int rank, weft_header header, const weft_buffer *data,
                   weft_request *parent)
{
    const weft_comm *comm = window->comm;
    const weft_process to = weft_group_member(comm->group, rank);
    header.context = weft_comm_context_at(comm, rank);
    header.source = comm->rank;
    header.size = data ? data->bytes : 0;
    if (weft_unlikely(weft_observed)) {
        weft_report_message(WEFT_MESSAGE_SENT, comm, to, rank, header.kind, header.size);
    }
    weft_rma_insist(weft_am_send(to, &header, data, parent));
}

void weft_rma_transfer(weft_request *parent, const weft_buffer *buffer, int rank, bool sends,
                       int tag)
{
    weft_request *transfer;
    weft_rma_insist(weft_request_new(sends ? WEFT_REQUEST_SEND : WEFT_REQUEST_RECEIVE, parent->comm,
                                     buffer, rank, tag, &transfer));
    weft_start_for(parent, transfer);
}

weft_window *weft_rma_receive(weft_process from, const weft_header *header, const void *payload,
                              size_t length)
{
    if (weft_am_reassemble(from, header, payload, length)) {
        return NULL;
    }
    const weft_comm *comm = weft_handle_object(header->context, WEFT_KIND_CONTEXT);
    if (weft_unlikely(weft_observed)) {
        weft_report_message(WEFT_MESSAGE_ARRIVED, comm, from, header->source, header->kind, length);
    }
    return weft_container_of(comm->owner, weft_window, object);
}
