/* The Fortran library's errors, and what it asks about communicators. */
#include "api/collective_checks.h"
#include "api/fortran/sections.h"
#include "object/abi.h"

static _Thread_local int deferred_error;

int weft_take_deferred_error(void)
{
    const int error = deferred_error;
    deferred_error = MPI_SUCCESS;
    return error;
}

int weft_leave_fortran(weft_fortran_entry entry, int error)
{
    if (entry.defers) {
        deferred_error = error;
        weft_unlock_and_return();
        return error;
    }
    const uintptr_t owner = (uintptr_t)weft_program_abi.handle_in(entry.owner);
    return weft_error_out(weft_leave(error ? weft_object_find(owner) : NULL, error));
}

int weft_fortran_no_memory(weft_fortran_entry entry, size_t bytes)
{
    weft_enter_anytime(entry.name);
    weft_lock();
    return weft_leave_fortran(entry, weft_fail_memory(bytes));
}

weft_fortran_partners weft_fortran_partners_in(void *handle)
{
    weft_fortran_partners partners = {.as_root = MPI_UNDEFINED};
    weft_lock();
    const weft_comm *comm =
        weft_handle_object((uintptr_t)weft_program_abi.handle_in(handle), WEFT_KIND_COMM);
    if (comm) {
        partners.as_root = comm->local ? weft_rank_out(MPI_ROOT) : comm->rank;
        partners.ranks = comm->size;
        partners.peers = weft_count_peers(comm);
        partners.sources = comm->neighbors ? weft_count_sources(comm) : 0;
        partners.destinations = comm->neighbors ? weft_count_destinations(comm) : 0;
    }
    weft_unlock_and_return();
    return partners;
}
