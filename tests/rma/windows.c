#include "rma/windows.h"

#include <stdlib.h>
#include <string.h>

const int flavors[FLAVORS] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                              MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED};

window open_window(int flavor, size_t bytes)
{
    window made = {.comm = MPI_COMM_WORLD, .flavor = flavor, .bytes = bytes};
    MPI_Aint start = 0;
    MPI_Info hints;
    MPI_Info_create(&hints);
    if (getenv("TEST_FINE_GRAINED")) {
        MPI_Info_set(hints, "mpi_accumulate_granularity", "1");
    }
    if (flavor == MPI_WIN_FLAVOR_SHARED) {
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made.comm);
        MPI_Win_allocate_shared((MPI_Aint)bytes, 1, hints, made.comm, &made.base, &made.win);
        memset(made.base, 0, bytes);
    } else if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        MPI_Win_allocate((MPI_Aint)bytes, 1, hints, made.comm, &made.base, &made.win);
        memset(made.base, 0, bytes);
    } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
        made.base = new_memory(bytes);
        MPI_Win_create(made.base, (MPI_Aint)bytes, 1, hints, made.comm, &made.win);
    } else {
        made.base = new_memory(bytes);
        MPI_Win_create_dynamic(hints, made.comm, &made.win);
        MPI_Win_attach(made.win, made.base, (MPI_Aint)bytes);
        MPI_Get_address(made.base, &start);
    }
    MPI_Info_free(&hints);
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

static MPI_T_pvar_session session;
static MPI_T_pvar_handle counter;

void start_counting_messages(const char *name)
{
    int level;
    int index;
    int count;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    EXPECT_EQUAL(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index), MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &counter, &count);
    MPI_T_pvar_start(session, counter);
}

unsigned long long messages_sent(void)
{
    unsigned long long sent;
    EXPECT_EQUAL(MPI_T_pvar_read(session, counter, &sent), MPI_SUCCESS);
    return sent;
}

void stop_counting_messages(void)
{
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}
