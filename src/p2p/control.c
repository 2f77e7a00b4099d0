#include "p2p/control.h"

#include "engine/tags.h"
#include "object/handle.h"
#include "p2p/p2p.h"
#include "p2p/protocol.h"

static int tag_of(uint32_t topic)
{
    return weft_internal_tag(WEFT_TAGS_CONTROL, topic % WEFT_HANDLE_INDICES);
}

int weft_control_send(weft_request *parent, const weft_comm *comm, int rank, uint32_t topic,
                      const void *data, size_t bytes)
{
    const weft_process to = weft_group_member(comm->peers, rank);
    const weft_header header = weft_header_of(WEFT_AM_EAGER, comm, rank, tag_of(topic), bytes);
    const weft_buffer text = weft_bytes(data, bytes);
    WEFT_TRY(weft_am_send(to, &header, &text, parent));
    weft_peer_of(to)->spent += weft_eager_cost(bytes);
    return MPI_SUCCESS;
}

static weft_message *if_whole(weft_message *control)
{
    return control && control->arrived == control->size ? control : NULL;
}

weft_message *weft_control_find(const weft_comm *comm, int source, uint32_t topic)
{
    return if_whole(comm ? weft_match_find_unexpected(comm, source, tag_of(topic))
                         : weft_match_find_orphan(source, tag_of(topic)));
}

weft_message *weft_control_after(const weft_message *control)
{
    weft_entry *next = control->entry.younger;
    return next ? if_whole(weft_container_of(next, weft_message, entry)) : NULL;
}

void weft_control_discard(weft_message *control)
{
    weft_match_release(control);
    weft_refund(control->from, control->size);
    weft_message_free(control);
}
