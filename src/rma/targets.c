/* What a process keeps about the targets that it uses. */
#include "base/settings.h"
#include "rma/window.h"
#include "runtime/runtime.h"

enum {
    /* The longest part whose integers the network's atomics update, unless the program asks. An
     * accumulate takes one for each element, so a long one would be far slower than a message. */
    LONGEST_FOR_ATOMICS = 1024
};

bool weft_window_maps(const weft_window *window, int rank)
{
    const bool by_network = weft_settings.transport == WEFT_TRANSPORT_UCX &&
                            window->flavor != MPI_WIN_FLAVOR_SHARED && rank != window->comm->rank;
    return window->update_locks.count > 0 && !by_network &&
           weft_directory_local_place(&window->directory, rank) >= 0;
}

void weft_target_describe(const weft_window *window, int rank, weft_target *target)
{
    const weft_part_record *record = weft_directory_record(&window->directory, rank);
    const int place = weft_directory_local_place(&window->directory, rank);
    target->rank = rank;
    target->size = record->size;
    target->unit = record->unit;
    target->base = record->addresses[WEFT_REGION_PART];
    target->may_be_on_device = record->is_on_device || window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
    target->takes_atomics = window->has_atomics && record->has_rkey[WEFT_REGION_PART] &&
                            (window->is_fine_grained || record->size <= LONGEST_FOR_ATOMICS);
    if (place < 0) {
        return;
    }
    const weft_local_record *local = weft_directory_local_record(&window->directory, place);
    target->ipc = local->is_exported ? &local->ipc : NULL;
    if (weft_window_maps(window, rank)) {
        target->base = target->base ? (uintptr_t)window->segment.address + local->offset : 0;
        target->update_lock = &window->update_locks.all[place];
        target->direct = weft_target_may_be_direct(target);
    }
    if (window->fast_locks &&
        !weft_transport_is_network(weft_group_member(window->comm->group, rank))) {
        target->fast_lock = &window->fast_locks[place];
    }
}

weft_target *weft_target_find(const weft_window *window, int rank)
{
    return window->targets ? &window->targets[rank] : weft_rank_table_find(&window->used, rank);
}

weft_target *weft_target_look_up(weft_window *window, int rank)
{
    weft_target *target = weft_target_find(window, rank);
    if (weft_unlikely(!target)) {
        target = weft_rank_table_get(&window->used, rank);
        weft_insist(target ? MPI_SUCCESS : weft_fail_memory(sizeof *target));
        weft_target_describe(window, rank, target);
    }
    return target;
}
