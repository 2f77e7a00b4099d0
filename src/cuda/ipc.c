/* Reaching the device memory of other processes on this host.
 *
 * To open an allocation is slow, so mappings are kept. But a mapping keeps its memory in use after
 * the owner has freed it, so they are few, and are a small share of the device. */
#include "cuda/context.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_MAPPINGS = 64,
    SHARE_OF_DEVICE = 8,
};

typedef struct {
    weft_link link;
    int exporter;
    weft_ipc_handle ipc;
    CUdeviceptr start; /* 0 if the driver refused, which is remembered too */
} mapping;

_Static_assert(sizeof(CUipcMemHandle) == sizeof((weft_ipc_handle){0}.handle), "a handle must fit");

bool weft_device_can_export(const void *address, size_t bytes)
{
    weft_allocation memory;
    return weft_allocation_at(address, &memory) == CUDA_SUCCESS && memory.exportable &&
           bytes <= memory.start + memory.bytes - (uintptr_t)address;
}

bool weft_device_export(weft_device *device, const void *address, weft_ipc_handle *ipc)
{
    weft_allocation memory;
    if (weft_allocation_at(address, &memory) || weft_device_enter(device)) {
        return false;
    }
    CUipcMemHandle handle = {0};
    const CUresult result = weft_cuda.cuIpcGetMemHandle(&handle, memory.start);
    weft_device_leave();
    *ipc = (weft_ipc_handle){.id = memory.id, .start = memory.start, .bytes = memory.bytes};
    memcpy(ipc->handle, &handle, sizeof handle);
    return result == CUDA_SUCCESS;
}

static void close_mapping(weft_device *device, mapping *old)
{
    if (old->start && !device->dead) {
        weft_cuda.cuStreamSynchronize(device->streams[WEFT_INWARD].handle); /* It may be in use. */
        weft_cuda.cuIpcCloseMemHandle(old->start);
    }
    weft_list_remove(&device->mappings, &old->link);
    device->mapping_count--;
    device->mapped_bytes -= old->ipc.bytes;
    free(old);
}

/* An allocation whose addresses its owner has used again has been freed. */
static bool is_replaced(const mapping *old, int exporter, const weft_ipc_handle *ipc)
{
    return old->exporter == exporter && old->ipc.start < ipc->start + ipc->bytes &&
           ipc->start < old->ipc.start + old->ipc.bytes;
}

static bool is_full(const weft_device *device, size_t more)
{
    return device->mapping_count == MOST_MAPPINGS ||
           device->mapped_bytes + more > device->total_bytes / SHARE_OF_DEVICE;
}

static void make_room(weft_device *device, int exporter, const weft_ipc_handle *ipc)
{
    for (weft_link *link = device->mappings.first, *next; link; link = next) {
        next = link->next;
        if (is_replaced(weft_container_of(link, mapping, link), exporter, ipc)) {
            close_mapping(device, weft_container_of(link, mapping, link));
        }
    }
    for (weft_link *link = device->mappings.first, *next; link && is_full(device, ipc->bytes);
         link = next) {
        next = link->next;
        close_mapping(device, weft_container_of(link, mapping, link));
    }
}

static mapping *open_mapping(weft_device *device, int exporter, const weft_ipc_handle *ipc)
{
    mapping *fresh = malloc(sizeof *fresh);
    if (!fresh || weft_device_enter(device)) {
        free(fresh);
        return NULL;
    }
    make_room(device, exporter, ipc);
    *fresh = (mapping){.exporter = exporter, .ipc = *ipc};
    CUipcMemHandle handle;
    memcpy(&handle, ipc->handle, sizeof handle);
    if (weft_cuda.cuIpcOpenMemHandle(&fresh->start, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)) {
        fresh->start = 0;
    }
    weft_device_leave();
    device->mapping_count++;
    device->mapped_bytes += ipc->bytes;
    return fresh;
}

static mapping *take_mapping(weft_device *device, int exporter, const weft_ipc_handle *ipc)
{
    for (weft_link *link = device->mappings.last; link; link = link->previous) {
        mapping *known = weft_container_of(link, mapping, link);
        if (known->exporter == exporter && known->ipc.id == ipc->id) {
            weft_list_remove(&device->mappings, link);
            return known;
        }
    }
    return open_mapping(device, exporter, ipc);
}

void *weft_device_import(weft_device *device, int exporter, const weft_ipc_handle *ipc,
                         uintptr_t address)
{
    mapping *found = take_mapping(device, exporter, ipc);
    if (!found) {
        return NULL;
    }
    weft_list_append(&device->mappings, &found->link);
    return found->start ? (void *)(found->start + address - ipc->start) : NULL;
}

void weft_mappings_free(weft_device *device)
{
    for (weft_link *link = device->mappings.first, *next; link; link = next) {
        next = link->next;
        close_mapping(device, weft_container_of(link, mapping, link));
    }
}
