/* The owner's side of CUDA IPC: exports each allocation once, and notices when it has been freed.
 */
#include "transport/shm/ipc_lists.h"

#include "base/clock.h"
#include "base/table.h"
#include "cuda/pool.h"
#include "runtime/runtime.h"
#include "transport/host.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* A look at the exports asks the driver about each. It is made if the program may have been
     * outside MPI for long enough to free memory, and for longer than the look takes. */
    SHORTEST_FREE = 2 * WEFT_MICROSECOND,
    TIME_A_QUERY = WEFT_MICROSECOND / 4,

    /* Another thread may free at any time, so a look is also made after this many times as long. */
    LOOKS_APART = 64,

    PATIENCE_AT_STOP = 250 * WEFT_MILLISECOND,
};

typedef struct {
    weft_entry by_id;
    weft_device *device; /* NULL if this entry is free */
    weft_allocation_name name;
    bool refused;
} export;

weft_ipc_lists *weft_ipc;

static struct {
    export *exports; /* by entry, or NULL until the first */
    weft_table by_id;
    size_t end;      /* of those in use */
    int64_t seen_at; /* when the program was last known to be in MPI */
    int64_t looked_at;
} self;

static weft_ipc_entry *entry_of(const export *known)
{
    return &weft_ipc->entries[weft_here.local_rank][known - self.exports];
}

size_t weft_ipc_bytes(void)
{
    return sizeof(weft_ipc_lists) + weft_here.local_size * sizeof weft_ipc->entries[0];
}

void weft_ipc_start(void *area)
{
    weft_ipc = area;
    weft_table_start(&self.by_id);
    weft_ipc_mappings_start();
}

/* A job with many hosts would say the same on each, so only the first does. */
void weft_ipc_report_staging(const char *cause)
{
    if (weft_local_rank_of(0) >= 0 && !atomic_exchange(&weft_ipc->has_reported, true)) {
        fprintf(stderr,
                "weft: rank %d on %s: device data goes through the host, which is slower, since "
                "%s. WEFT_GPU_PATH=staged chooses that in silence.\n",
                weft_here.rank, weft_host_name(), cause);
    }
}

static void strike_out(export *known)
{
    weft_table_remove(&self.by_id, &known->by_id);
    known->device = NULL;
    entry_of(known)->id = 0;
    while (self.end > 0 && !self.exports[self.end - 1].device) {
        self.end--;
    }
}

/* Looks at all exports, or only at those that are `near` an allocation. */
static void strike_out_freed(const weft_allocation_name *near)
{
    bool any_mapped = false;
    for (size_t i = 0; i < self.end; i++) {
        export *known = &self.exports[i];
        if (known->device && (!near || weft_share_addresses(known->name, *near)) &&
            !weft_is_allocated(known->name)) {
            strike_out(known);
            any_mapped |= entry_of(known)->mappings > 0;
        }
    }
    if (any_mapped) {
        weft_ipc->strikes++;
        weft_host_wake_all();
    }
}

void weft_ipc_look_for_frees(void)
{
    strike_out_freed(NULL);
    self.seen_at = self.looked_at = weft_now();
}

void weft_ipc_call_begins(void)
{
    if (self.end == 0) {
        return;
    }
    const int64_t now = weft_now();
    const int64_t enough = (int64_t)weft_max(SHORTEST_FREE, self.end * TIME_A_QUERY);
    if (now - self.seen_at >= enough || now - self.looked_at >= LOOKS_APART * enough) {
        weft_ipc_look_for_frees();
    } else {
        self.seen_at = now;
    }
}

void weft_ipc_wait_ends(void)
{
    self.seen_at = self.end > 0 ? weft_now() : 0;
}

/* A new allocation may have a freed one's addresses, and a peer that still maps that one cannot
 * open it. So the freed are struck out first. */
static export *add_export(weft_device *device, weft_allocation_name name)
{
    self.exports = self.exports ? self.exports : calloc(WEFT_MOST_EXPORTS, sizeof(export));
    if (!self.exports) {
        return NULL;
    }
    strike_out_freed(&name);
    export *added = self.exports;
    while (added < self.exports + self.end && added->device) {
        added++;
    }
    /* The last entries are kept for rings, which the allocations that find none go through. */
    const size_t index = added - self.exports;
    if (index >= WEFT_MOST_EXPORTS - (weft_is_ring(device, name.start) ? 0 : WEFT_KEPT_FOR_RINGS)) {
        return NULL;
    }
    self.end = weft_max(self.end, index + 1);
    *added = (export){{.envelope = weft_envelope_of_number(name.id)}, device, name, false};
    weft_table_add(&self.by_id, &added->by_id);
    added->refused = !weft_device_export(device, name, &entry_of(added)->exported);
    entry_of(added)->name = name;
    entry_of(added)->id = name.id;
    if (added->refused) {
        weft_ipc_report_staging(
            "CUDA's cuIpcGetMemHandle has failed. Use a system on which CUDA has IPC");
    }
    return added;
}

bool weft_ipc_export(const weft_buffer *data, weft_ipc_handle *handle)
{
    weft_allocation_name name;
    if (!weft_find_exportable_data(data, &name)) {
        return false;
    }
    weft_entry *found = *weft_table_find(&self.by_id, weft_envelope_of_number(name.id));
    const export *known =
        found ? weft_container_of(found, export, by_id) : add_export(data->device, name);
    if (!known || known->refused) {
        return false;
    }
    const uintptr_t address = (uintptr_t)weft_dense_address(data, 0);
    *handle = (weft_ipc_handle){name.id, address - name.start, known - self.exports};
    return true;
}

/* CUDA forbids freeing what another process maps. The ranks stop together as a rule, but one that
 * has only sessions may go on computing, and then the ring is left to the end of its context. */
static void await_unmapping(const export *ring, int64_t until)
{
    const struct timespec nap = weft_timespec(100 * WEFT_MICROSECOND);
    while (entry_of(ring)->mappings > 0 && weft_now() < until) {
        nanosleep(&nap, NULL);
    }
    if (entry_of(ring)->mappings > 0) {
        weft_ring_abandon(ring->device);
    }
}

void weft_ipc_stop(void)
{
    weft_ipc_mappings_stop();
    const int64_t until = weft_now() + PATIENCE_AT_STOP;
    for (size_t i = 0; i < self.end; i++) {
        const export *known = &self.exports[i];
        if (known->device && weft_is_ring(known->device, known->name.start)) {
            await_unmapping(known, until);
        }
    }
    while (self.end > 0) {
        strike_out(&self.exports[self.end - 1]);
        weft_ipc->strikes++;
    }
    weft_table_stop(&self.by_id, NULL);
    free(self.exports);
    self.exports = NULL;
}
