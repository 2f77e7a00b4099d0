#include "rma/windows.h"

#include <stdlib.h>
#include <string.h>

const int flavors[FLAVORS] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                              MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED};

window open_window(int flavor, size_t bytes)
{
    window made = {.comm = MPI_COMM_WORLD, .flavor = flavor, .bytes = bytes};
    MPI_Aint start = 0;
    if (flavor == MPI_WIN_FLAVOR_SHARED) {
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made.comm);
        MPI_Win_allocate_shared((MPI_Aint)bytes, 1, MPI_INFO_NULL, made.comm, &made.base,
                                &made.win);
        memset(made.base, 0, bytes);
    } else if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        MPI_Win_allocate((MPI_Aint)bytes, 1, MPI_INFO_NULL, made.comm, &made.base, &made.win);
        memset(made.base, 0, bytes);
    } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
        made.base = new_memory(bytes);
        MPI_Win_create(made.base, (MPI_Aint)bytes, 1, MPI_INFO_NULL, made.comm, &made.win);
    } else {
        made.base = new_memory(bytes);
        MPI_Win_create_dynamic(MPI_INFO_NULL, made.comm, &made.win);
        MPI_Win_attach(made.win, made.base, (MPI_Aint)bytes);
        MPI_Get_address(made.base, &start);
    }
    MPI_Comm_rank(made.comm, &made.rank);
    MPI_Comm_size(made.comm, &made.size);
    made.starts = malloc(made.size * sizeof start);
    MPI_Allgather(&start, 1, MPI_AINT, made.starts, 1, MPI_AINT, made.comm);
    return made;
}

void close_window(window *closed)
{
    EXPECT_EQUAL(MPI_Win_free(&closed->win), MPI_SUCCESS);
    EXPECT(closed->win == MPI_WIN_NULL);
    if (closed->flavor == MPI_WIN_FLAVOR_CREATE || closed->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        free_memory(closed->base, closed->bytes);
    }
    if (closed->comm != MPI_COMM_WORLD) {
        MPI_Comm_free(&closed->comm);
    }
    free(closed->starts);
}
