/* Making and freeing windows. */
#include "rma/window.h"

#include "base/error.h"
#include "base/settings.h"
#include "coll/coll.h"
#include "comm/agreement.h"
#include "comm/create.h"
#include "rma/epochs.h"
#include "rma/ipc.h"
#include "rma/origin.h"
#include "rma/regions.h"
#include "rma/rwlock.h"
#include "rma/target.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <unistd.h>

/* What a rank asks of its host's segment. */
typedef struct {
    int64_t size;
    uint64_t alignment;
    uint64_t apart;
} wish;

/* The segment holds the update locks, the rwlocks or the fast locks, the directory, and then any
 * parts that Weft allocates. These are offsets in it. */
typedef struct {
    size_t locks;
    size_t directory;
    size_t header_end;
    size_t own_part;
    size_t alignment;
    bool apart;
} segment_plan;

static bool is_allocated(const weft_window *window)
{
    return window->flavor == MPI_WIN_FLAVOR_ALLOCATE || window->flavor == MPI_WIN_FLAVOR_SHARED;
}

static int own_place(const weft_window *window)
{
    return weft_directory_local_place(&window->directory, window->comm->rank);
}

/* Agreeing */

static int check_shared(const weft_comm *comm)
{
    for (int rank = 0; rank < comm->size; rank++) {
        if (!weft_window_segment_reaches(weft_group_member(comm->group, rank))) {
            return weft_fail(MPI_ERR_RMA_SHARED,
                             "rank %d cannot share memory with this one. Pass a communicator from "
                             "MPI_Comm_split_type with MPI_COMM_TYPE_SHARED.",
                             rank);
        }
    }
    return MPI_SUCCESS;
}

/* Puts take as many round trips as atomics, and no second connection. */
static weft_rdma_ability choose_for_locks(weft_rdma_ability offload, int size, bool insists)
{
    if (size > WEFT_MOST_LOCK_FLAGS || insists) {
        return offload == WEFT_RDMA_ATOMICS ? offload : WEFT_RDMA_NOTHING;
    }
    return offload == WEFT_RDMA_NOTHING ? offload : WEFT_RDMA_PUTS;
}

/* Settles what the ranks must do alike. Fails on all of them if any has an error, which is then the
 * only case in which `window` may be NULL. */
static int negotiate(weft_comm *comm, weft_window *window, weft_window_plan asked, int error)
{
    enum {
        FAILED,
        RKEY_BYTES,
        ADDRESS_BYTES,
        LESS_OFFLOAD,
        UNINSISTENT, /* on atomics, by WEFT_RMA_OFFLOAD */
        COARSE,
        TERMS
    };
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, comm));
    const bool forced = weft_settings.transport == WEFT_TRANSPORT_UCX && comm->size > 1;
    const bool networked = asked.flavor != MPI_WIN_FLAVOR_SHARED &&
                           asked.flavor != MPI_WIN_FLAVOR_DYNAMIC && (plan.map || forced);
    const bool offloads = networked && weft_is_within_job(comm);
    const void *address;
    int64_t terms[TERMS] = {
        [FAILED] = error != MPI_SUCCESS,
        [RKEY_BYTES] = networked ? (int64_t)weft_rdma_rkey_bytes() : 0,
        [ADDRESS_BYTES] = (int64_t)weft_rdma_own_address(&address),
        [LESS_OFFLOAD] = -(int64_t)(offloads ? weft_rdma_offload() : WEFT_RDMA_NOTHING),
        [UNINSISTENT] = weft_settings.rma_offload != WEFT_OFFLOAD_ATOMICS,
        [COARSE] = !asked.is_fine_grained,
    };
    const weft_partition *hosts = plan.map ? &plan.map->hosts : NULL;
    weft_allreduce_numbers(&plan, MPI_MAX, terms, TERMS);
    WEFT_TRY(weft_plan_finish(&plan));
    if (terms[FAILED] || error) {
        return weft_error_assume(weft_agree(comm, error));
    }
    window->directory =
        (weft_directory){hosts, comm->rank, comm->size, .rkey_bytes = terms[RKEY_BYTES]};
    const weft_rdma_ability offload = (weft_rdma_ability)-terms[LESS_OFFLOAD];
    window->locks_by = choose_for_locks(offload, comm->size, !terms[UNINSISTENT]);
    window->has_atomics = offload == WEFT_RDMA_ATOMICS;
    window->directory.address_bytes = window->has_atomics ? terms[ADDRESS_BYTES] : 0;
    window->is_fine_grained = !terms[COARSE];
    return MPI_SUCCESS;
}

/* The segment */

static int begin_on_host(const weft_window *window, weft_plan *plan)
{
    WEFT_TRY(weft_plan_begin(plan, window->comm));
    if (plan->map) {
        weft_plan_narrow(plan, weft_team_within(&plan->map->hosts, plan->rank));
    }
    return MPI_SUCCESS;
}

static segment_plan lay_out_header(weft_window *window)
{
    const int count = weft_directory_local_count(&window->directory);
    const int last = window->comm->size - 1;
    window->update_locks.count = is_allocated(window) ? count : 0;
    const bool all_mapped =
        count == last + 1 && weft_window_maps(window, 0) && weft_window_maps(window, last);
    window->rwlock_bytes = all_mapped ? weft_rwlock_bytes(count) : 0;
    segment_plan plan = {.alignment = getpagesize(), .apart = true};
    plan.locks = window->update_locks.count * sizeof(weft_update_lock);
    plan.directory =
        plan.locks + count * (all_mapped ? window->rwlock_bytes : sizeof(weft_fast_lock));
    plan.header_end = plan.directory + weft_directory_bytes(&window->directory);
    window->segment.bytes = weft_round_up(plan.header_end, getpagesize());
    return plan;
}

static void lay_out_parts(weft_window *window, const wish *wishes, segment_plan *plan)
{
    const int count = window->update_locks.count;
    for (int place = 0; place < count; place++) {
        plan->alignment = weft_max(plan->alignment, wishes[place].alignment);
        plan->apart &= wishes[place].apart;
    }
    size_t end = weft_round_up(plan->header_end, plan->alignment);
    for (int place = 0; place < count; place++) {
        const size_t start = plan->apart ? weft_round_up(end, plan->alignment) : end;
        plan->own_part = place == own_place(window) ? start : plan->own_part;
        /* No host has so much, and the bound keeps the sum from overflowing. */
        end = weft_min(start + wishes[place].size, INT64_MAX / 2);
    }
    window->segment.bytes = weft_round_up(end, getpagesize());
}

static int gather_wishes(weft_window *window, weft_window_plan asked, segment_plan *layout)
{
    const wish own = {asked.size, asked.alignment,
                      asked.apart || asked.flavor != MPI_WIN_FLAVOR_SHARED};
    void *wishes;
    const int error = weft_gather_from_host(window->comm, &own, sizeof own, &wishes, &(int){0});
    if (!error) {
        lay_out_parts(window, wishes, layout);
    }
    free(wishes);
    return error;
}

/* The host's first rank reserves the segment. If it cannot, only it has an error, and no rank of
 * the host maps anything. */
static int share_segment(weft_window *window, segment_plan layout)
{
    int error = MPI_SUCCESS;
    if (own_place(window) == 0) {
        error = weft_window_segment_reserve(&window->segment);
        window->reserved = !error;
        error = error ? error : weft_window_segment_fill(&window->segment, 0, layout.header_end);
    }
    uint64_t place = error ? UINT64_MAX : window->segment.place;
    weft_plan plan;
    WEFT_TRY(begin_on_host(window, &plan));
    weft_bcast(&plan, weft_bytes(&place, sizeof place), 0);
    WEFT_TRY(weft_plan_finish(&plan));
    if (place == UINT64_MAX) {
        return error;
    }
    window->segment.place = place;
    WEFT_TRY(weft_window_segment_map(&window->segment, layout.alignment));
    char *start = window->segment.address;
    window->update_locks.all = (weft_update_lock *)start;
    window->rwlocks = window->rwlock_bytes ? start + layout.locks : NULL;
    window->fast_locks = window->rwlock_bytes ? NULL : (weft_fast_lock *)(start + layout.locks);
    weft_directory_attach(&window->directory, start + layout.directory);
    return MPI_SUCCESS;
}

/* This rank's part */

static void register_region(weft_window *window, weft_window_region region, void *base,
                            size_t bytes)
{
    const weft_directory *directory = &window->directory;
    weft_part_record *record = weft_directory_record(directory, window->comm->rank);
    const weft_rdma_region *made = &window->registrations[region];
    window->registrations[region] = weft_rdma_register(base, bytes);
    record->addresses[region] = (uintptr_t)base;
    record->has_rkey[region] = made->handle && made->rkey_bytes <= directory->rkey_bytes;
    if (record->has_rkey[region]) {
        memcpy(weft_directory_rkey(directory, window->comm->rank, region), made->packed_rkey,
               made->rkey_bytes);
    }
}

/* For a window that not every rank maps. */
static int open_to_others(weft_window *window, weft_part_record *record, weft_local_record *local)
{
    weft_buffer memory = weft_bytes((void *)record->addresses[WEFT_REGION_PART], record->size);
    WEFT_TRY(weft_window_locate(window, &memory, (weft_span){0, record->size}));
    if (memory.device) {
        window->unordered = weft_is_unordered(memory.device) ? memory.device : NULL;
        record->is_on_device = true;
        local->is_exported = weft_window_export(window, &memory, &local->ipc);
    } else if (window->directory.rkey_bytes > 0) {
        register_region(window, WEFT_REGION_PART, memory.base, memory.bytes);
    }
    if (window->locks_by != WEFT_RDMA_NOTHING) {
        register_region(window, WEFT_REGION_LOCK, &window->fast_locks[own_place(window)],
                        sizeof(weft_fast_lock));
    }
    if (window->has_atomics) {
        const void *address;
        const size_t bytes = weft_rdma_own_address(&address);
        memcpy(local->address, address, bytes);
    }
    return weft_target_start(window);
}

static int add_own_part(weft_window *window, weft_window_plan asked, segment_plan layout)
{
    const int rank = window->comm->rank;
    weft_part_record *record = weft_directory_record(&window->directory, rank);
    weft_local_record *local = weft_directory_local_record(&window->directory, own_place(window));
    record->addresses[WEFT_REGION_PART] = (uintptr_t)asked.base;
    record->size = asked.size;
    record->unit = asked.unit;
    if (is_allocated(window)) {
        WEFT_TRY(weft_window_segment_fill(&window->segment, layout.own_part, asked.size));
        const bool nowhere = layout.apart && asked.size == 0;
        record->addresses[WEFT_REGION_PART] =
            nowhere ? 0 : (uintptr_t)window->segment.address + layout.own_part;
        local->offset = layout.own_part;
        window->update_locks.own = &window->update_locks.all[own_place(window)];
    }
    WEFT_TRY(window->rwlocks ? MPI_SUCCESS : open_to_others(window, record, local));
    WEFT_TRY(window->directory.hosts ? MPI_SUCCESS
                                     : WEFT_ALLOCATE(window->targets, window->comm->size));
    window->own = weft_target_of(window, rank);
    weft_target_describe(window, rank, window->own);
    return MPI_SUCCESS;
}

/* The whole */

/* Once every rank has written its record. */
static int complete_directory(weft_window *window)
{
    if (window->targets) {
        for (int rank = 0; rank < window->comm->size; rank++) {
            weft_target_describe(window, rank, &window->targets[rank]);
        }
        return MPI_SUCCESS;
    }
    weft_plan plan;
    WEFT_TRY(weft_plan_begin(&plan, window->comm));
    weft_directory_exchange(&plan, &window->directory);
    WEFT_TRY(weft_plan_finish(&plan));
    return weft_window_barrier(window);
}

static int begin(weft_comm *comm, weft_window_plan asked, weft_window **made)
{
    WEFT_TRY(WEFT_ALLOCATE(*made, 1));
    weft_window *window = *made;
    window->comm = comm;
    window->object = weft_object_blank(WEFT_KIND_WIN);
    comm->owner = &window->object;
    window->flavor = asked.flavor;
    window->unit = asked.unit > INT32_MAX ? MPI_UNDEFINED : (int)asked.unit;
    weft_rank_table_start(&window->used, sizeof(weft_target));
    WEFT_TRY(asked.refusal);
    return asked.flavor == MPI_WIN_FLAVOR_SHARED ? check_shared(comm) : MPI_SUCCESS;
}

static int build(weft_comm *comm, weft_window_plan asked, weft_window **made)
{
    int error = begin(comm, asked, made);
    weft_window *window = *made;
    WEFT_TRY(negotiate(comm, window, asked, error));
    segment_plan layout = lay_out_header(window);
    WEFT_TRY(is_allocated(window) ? gather_wishes(window, asked, &layout) : MPI_SUCCESS);
    error = share_segment(window, layout);
    if (window->directory.records) {
        error = add_own_part(window, asked, layout);
    }
    WEFT_TRY(weft_agree(comm, error));
    return complete_directory(window);
}

/* Once no rank makes any more accesses. */
static int destroy(weft_window *window)
{
    /* If a rank has been lost, transfers may still point into the window, so it stays. */
    WEFT_TRY(weft_target_stop(window));
    weft_endpoints_free(window);
    weft_rank_table_stop(&window->used);
    free(window->targets);
    weft_regions_free(window);
    for (int region = 0; region < WEFT_REGIONS; region++) {
        weft_rdma_deregister(&window->registrations[region]);
    }
    weft_window_segment_unmap(&window->segment);
    if (window->reserved) {
        weft_window_segment_release(&window->segment);
    }
    weft_comm_outlive_owner(window->comm);
    free(window);
    return MPI_SUCCESS;
}

int weft_window_new(weft_comm *comm, weft_window_plan plan, weft_window **made)
{
    weft_comm *own;
    WEFT_TRY(weft_comm_dup(comm, &own));
    weft_window *window = NULL;
    const int error = build(own, plan, &window);
    if (!error) {
        *made = window;
        return MPI_SUCCESS;
    }
    if (window) {
        destroy(window);
    }
    weft_comm_release(own);
    return error;
}

int weft_window_free(weft_window *window)
{
    weft_comm *comm = window->comm;
    WEFT_TRY(weft_window_barrier(window));
    WEFT_TRY(destroy(window));
    weft_comm_release(comm);
    return MPI_SUCCESS;
}
