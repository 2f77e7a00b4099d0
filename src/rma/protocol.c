#include "rma/protocol.h"

#include "p2p/events.h"
#include "p2p/p2p.h"

void weft_rma_send(const weft_window *window, int rank, weft_header header, const weft_buffer *data,
                   weft_request *parent)
{
    const weft_comm *comm = window->comm;
    header.context = weft_comm_context_at(comm, rank);
    header.source = comm->rank;
    header.size = data ? data->bytes : 0;
    if (weft_unlikely(weft_observed)) {
        weft_report_departure(comm, rank, &header);
    }
    weft_insist(weft_am_send(weft_group_member(comm->group, rank), &header, data, parent));
}

void weft_rma_reply(weft_window *window, int origin, uint32_t operation, const weft_buffer *result,
                    weft_request *parent)
{
    const weft_header header = {.transfer = operation, .kind = WEFT_AM_RMA_REPLY};
    weft_target *known = weft_target_find(window, origin);
    if (known) {
        known->refused = false;
    }
    weft_rma_send(window, origin, header, result, parent);
}

void weft_rma_transfer(weft_request *parent, const weft_buffer *buffer, int rank, bool sends,
                       int tag)
{
    const weft_request_kind kind = sends ? WEFT_REQUEST_SEND : WEFT_REQUEST_RECEIVE;
    weft_insist(weft_start_part(parent, kind, parent->comm, buffer, rank, tag));
}

weft_window *weft_rma_receive(const weft_packet *packet)
{
    if (weft_am_reassemble(packet)) {
        return NULL;
    }
    const weft_comm *comm = weft_comm_of_context(packet->header->context);
    if (weft_unlikely(weft_observed)) {
        weft_report_arrival(packet->from, packet->header);
    }
    return weft_container_of(comm->owner, weft_window, object);
}
