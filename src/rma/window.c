/* Making and freeing windows. */
#include "rma/window.h"

#include "base/error.h"
#include "base/settings.h"
#include "comm/agreement.h"
#include "comm/create.h"
#include "comm/exchange.h"
#include "rma/agent.h"
#include "rma/epochs.h"
#include "rma/line.h"
#include "rma/regions.h"
#include "rma/rwlock.h"

#include <stdlib.h>
#include <unistd.h>

/* What each rank tells the others, in each round of the making. */
typedef struct {
    uint64_t base;
    int64_t size;
    int64_t unit;
    uint64_t alignment;
    uint64_t place; /* of the annex that it has reserved */
    uint64_t key_bytes;
    int32_t apart;
    int32_t failed;
} record;

typedef struct {
    weft_window *window;
    weft_comm *comm;
    record own;
    record *all;
} site;

/* Gathers every rank's record. Fails on all ranks if any has an error. */
static int confer(site *work, int error)
{
    work->own.failed = error != MPI_SUCCESS;
    free(work->all);
    void *all;
    const int gathering = weft_gather_from_all(work->comm, &work->own, sizeof work->own, &all);
    work->all = all;
    WEFT_TRY(gathering);
    bool any_failed = false;
    for (int rank = 0; rank < work->comm->size; rank++) {
        any_failed |= work->all[rank].failed;
    }
    weft_keep_first(&error, any_failed ? weft_agree(work->comm, error) : MPI_SUCCESS);
    return error;
}

static bool is_mapped(const weft_window *window, int rank)
{
    const bool by_network = weft_settings.transport == WEFT_TRANSPORT_UCX &&
                            window->flavor != MPI_WIN_FLAVOR_SHARED && rank != window->comm->rank;
    return !by_network && weft_window_segment_reaches(weft_group_member(window->comm->group, rank));
}

static int check_shared(const weft_window *window)
{
    for (int rank = 0; rank < window->comm->size; rank++) {
        if (!is_mapped(window, rank)) {
            return weft_fail(MPI_ERR_RMA_SHARED,
                             "rank %d cannot share memory with this one. Pass a communicator from "
                             "MPI_Comm_split_type with MPI_COMM_TYPE_SHARED.",
                             rank);
        }
    }
    return MPI_SUCCESS;
}

/* The annex holds the guards, the locks if every rank maps it, and then the parts. */
typedef struct {
    int first;           /* rank, which reserves it */
    size_t header_bytes; /* of the guards and the locks */
    size_t alignment;
    bool apart;
} annex_plan;

/* Gives each mapped target its offset in the annex as its base. */
static annex_plan lay_out(const site *work)
{
    weft_window *window = work->window;
    annex_plan plan = {.first = -1, .alignment = getpagesize(), .apart = true};
    for (int rank = 0; rank < work->comm->size; rank++) {
        if (is_mapped(window, rank)) {
            plan.first = window->guards.count++ ? plan.first : rank;
            plan.alignment = weft_max(plan.alignment, work->all[rank].alignment);
            plan.apart &= work->all[rank].apart;
        }
    }
    const int mapped = window->guards.count;
    window->rwlock_bytes = mapped == work->comm->size ? weft_rwlock_bytes(mapped) : 0;
    plan.header_bytes = mapped * (sizeof(weft_guard) + window->rwlock_bytes);
    size_t end = weft_round_up(plan.header_bytes, plan.alignment);
    for (int rank = 0; rank < work->comm->size; rank++) {
        if (is_mapped(window, rank)) {
            window->targets[rank].base = plan.apart ? weft_round_up(end, plan.alignment) : end;
            /* No host has so much, and the bound keeps the sum from overflowing. */
            end = weft_min(window->targets[rank].base + work->all[rank].size, INT64_MAX / 2);
        }
    }
    window->annex.bytes = weft_round_up(end, getpagesize());
    return plan;
}

static int map_annex(weft_window *window, annex_plan plan)
{
    const weft_target *own = weft_own_target(window);
    WEFT_TRY(weft_window_segment_map(&window->annex, plan.alignment));
    WEFT_TRY(weft_window_segment_fill(&window->annex, 0, window->reserved ? plan.header_bytes : 0));
    WEFT_TRY(weft_window_segment_fill(&window->annex, own->base, own->size));
    weft_guard *next = window->guards.all = (weft_guard *)window->annex.address;
    for (int rank = 0; rank < window->comm->size; rank++) {
        if (is_mapped(window, rank)) {
            weft_target *target = &window->targets[rank];
            const bool nowhere = plan.apart && target->size == 0;
            target->base = nowhere ? 0 : (uintptr_t)window->annex.address + target->base;
            target->guard = next++;
        }
    }
    window->guards.own = own->guard;
    window->rwlocks = (char *)next;
    return MPI_SUCCESS;
}

static int allocate(site *work)
{
    weft_window *window = work->window;
    const annex_plan plan = lay_out(work);
    int error = window->flavor == MPI_WIN_FLAVOR_SHARED ? check_shared(window) : MPI_SUCCESS;
    if (!error && plan.first == work->comm->rank) {
        error = weft_window_segment_reserve(&window->annex);
        window->reserved = !error;
        work->own.place = window->annex.place;
    }
    WEFT_TRY(confer(work, error));
    window->annex.place = work->all[plan.first].place;
    error = map_annex(window, plan);
    work->own.base = weft_own_target(window)->base;
    return confer(work, error);
}

static int share_keys(site *work)
{
    weft_window *window = work->window;
    for (int rank = 0; rank < work->comm->size; rank++) {
        window->targets[rank].exposed = work->all[rank].key_bytes > 0;
        window->key_bytes = weft_max(window->key_bytes, work->all[rank].key_bytes);
    }
    if (window->key_bytes == 0) {
        return MPI_SUCCESS;
    }
    char own[window->key_bytes];
    memset(own, 0, sizeof own);
    weft_move(own, window->exposure.key, window->exposure.key_bytes);
    return weft_gather_from_all(work->comm, own, sizeof own, (void **)&window->keys);
}

/* For a window that not every rank maps. */
static int open_to_others(site *work)
{
    weft_window *window = work->window;
    const weft_target *own = weft_own_target(window);
    weft_buffer memory = weft_bytes((void *)own->base, own->size);
    int error = weft_window_locate(window, &memory, (weft_span){0, own->size});
    if (!error && !memory.device) {
        window->exposure = weft_expose(memory.base, memory.bytes);
        work->own.key_bytes = window->exposure.key_bytes;
    }
    WEFT_TRY(confer(work, error ? error : weft_agent_start(window)));
    return share_keys(work);
}

static int begin(weft_comm *comm, int flavor, weft_window **made)
{
    weft_window *window = calloc(1, sizeof *window + comm->size * sizeof(weft_target));
    if (!window) {
        return weft_fail_memory(sizeof *window + comm->size * sizeof(weft_target));
    }
    window->comm = comm;
    window->object = weft_object_blank(WEFT_KIND_WIN);
    comm->owner = &window->object;
    window->flavor = flavor;
    window->targets = (weft_target *)(window + 1);
    *made = window;
    return MPI_SUCCESS;
}

static int build(site *work, weft_window_plan plan)
{
    const int error = begin(work->comm, plan.flavor, &work->window);
    WEFT_TRY(confer(work, error ? error : plan.refusal));
    weft_window *window = work->window;
    for (int rank = 0; rank < work->comm->size; rank++) {
        window->targets[rank].size = work->all[rank].size;
        window->targets[rank].unit = work->all[rank].unit;
    }
    window->unit = plan.unit > INT32_MAX ? MPI_UNDEFINED : (int)plan.unit;
    if (plan.flavor == MPI_WIN_FLAVOR_ALLOCATE || plan.flavor == MPI_WIN_FLAVOR_SHARED) {
        WEFT_TRY(allocate(work));
    }
    for (int rank = 0; rank < work->comm->size; rank++) {
        if (!window->targets[rank].guard) {
            window->targets[rank].base = work->all[rank].base;
        }
    }
    const bool all_mapped = window->guards.count == work->comm->size;
    return all_mapped ? MPI_SUCCESS : open_to_others(work);
}

/* Once no rank makes any more accesses. */
static int dismantle(weft_window *window)
{
    /* If a rank has been lost, transfers may still point into the window, so it stays. */
    WEFT_TRY(weft_lines_close(window));
    WEFT_TRY(weft_agent_stop(window));
    weft_regions_free(window);
    weft_unexpose(&window->exposure);
    free(window->keys);
    weft_window_segment_unmap(&window->annex);
    if (window->reserved) {
        weft_window_segment_release(&window->annex);
    }
    weft_comm_outlive_owner(window->comm);
    free(window);
    return MPI_SUCCESS;
}

int weft_window_new(weft_comm *comm, weft_window_plan plan, weft_window **made)
{
    site work = {.own = {(uintptr_t)plan.base, plan.size, plan.unit, plan.alignment,
                         .apart = plan.apart || plan.flavor != MPI_WIN_FLAVOR_SHARED}};
    WEFT_TRY(weft_comm_dup(comm, &work.comm));

    const int error = build(&work, plan);
    free(work.all);
    if (!error) {
        *made = work.window;
        return MPI_SUCCESS;
    }
    if (work.window) {
        dismantle(work.window);
    }
    weft_comm_release(work.comm);
    return error;
}

int weft_window_free(weft_window *window)
{
    weft_comm *comm = window->comm;
    WEFT_TRY(weft_window_meet(window));
    WEFT_TRY(dismantle(window));
    weft_comm_release(comm);
    return MPI_SUCCESS;
}
