#include "rma/ipc.h"

#include "runtime/runtime.h"

static bool may_use_ipc(const weft_window *window, int rank, weft_device *device)
{
    const weft_process process = weft_group_member(window->comm->group, rank);
    return rank != window->comm->rank && !weft_transport_is_network(process) &&
           weft_transport_reaches_device(process, device);
}

bool weft_window_export(const weft_window *window, const weft_buffer *memory,
                        weft_ipc_handle *handle)
{
    const weft_directory *directory = &window->directory;
    for (int place = 0; place < weft_directory_local_count(directory); place++) {
        if (may_use_ipc(window, weft_directory_local_member(directory, place), memory->device)) {
            return weft_ipc_export(memory, handle);
        }
    }
    return false;
}

weft_ipc_mapping *weft_window_import(const weft_window *window, const weft_target *part,
                                     const weft_update *update, weft_buffer *target)
{
    const int rank = part->rank;
    weft_device *device = update->data.device ? update->data.device : update->result.device;
    if (!part->ipc || !device || !may_use_ipc(window, rank, device)) {
        return NULL;
    }
    const int exporter = weft_local_rank_of(weft_group_member(window->comm->group, rank).rank);
    weft_buffer mapped;
    weft_ipc_mapping *mapping = weft_ipc_import(device, exporter, part->ipc, part->size, &mapped);
    if (mapping) {
        *target = update->target;
        target->base = (void *)((uintptr_t)mapped.base + ((uintptr_t)target->base - part->base));
        target->device = mapped.device;
    }
    return mapping;
}
