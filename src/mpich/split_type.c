/* MPI_Comm_split_type, with MPICH's own type for the ranks that share a folder. */
#include "mpich/entry.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define MARKER "/.weft-XXXXXX"

/* Splits `among` into the ranks that see a file that its first rank makes, and the others. Each
 * rank may have a path of its own to the folder. */
static int split_by_marker(MPI_Comm among, const char *folder, bool *sees, MPI_Comm *part)
{
    int rank;
    WEFT_TRY(standard_Comm_rank(among, &rank));
    char path[MPI_MAX_INFO_VAL + sizeof MARKER];
    snprintf(path, sizeof path, "%s" MARKER, folder);
    const int file = rank == 0 ? mkostemp(path, O_CLOEXEC) : -1;
    int error = standard_Bcast(path + strlen(folder), sizeof MARKER, MPI_CHAR, 0, among);
    if (!error) {
        *sees = rank == 0 || access(path, F_OK) == 0;
        /* This ends on no rank before all have looked. */
        error = standard_Comm_split(among, *sees, 0, part);
    }
    if (file >= 0) {
        close(file);
        unlink(path);
    }
    return error;
}

/* Whether the hints name a folder that this rank can write in. */
static bool find_folder(MPI_Info info, char folder[MPI_MAX_INFO_VAL])
{
    int room = MPI_MAX_INFO_VAL;
    int found = false;
    if (info != MPI_INFO_NULL) {
        standard_Info_get_string(info, "nbhd_common_dirname", &room, folder, &found);
    }
    return found && access(folder, W_OK | X_OK) == 0;
}

/* The ranks that pass MPI_UNDEFINED take part in this split, so it must be one by type too. */
static int split_off_others(MPI_Comm comm, bool stays, int key, MPI_Comm *among)
{
    MPI_Info job;
    WEFT_TRY(standard_Info_create(&job));
    int error = standard_Info_set(job, "mpi_pset_name", "mpi://WORLD");
    const int type = stays ? MPI_COMM_TYPE_RESOURCE_GUIDED : MPI_UNDEFINED;
    error = error ? error : standard_Comm_split_type(comm, type, key, job, among);
    standard_Info_free(&job);
    return error;
}

/* A rank with no such folder gets MPI_COMM_NULL, as for any hint that cannot be followed. */
static int split_by_folder(MPI_Comm comm, int key, MPI_Info info, MPI_Comm *made)
{
    char folder[MPI_MAX_INFO_VAL];
    int is_inter;
    WEFT_TRY(standard_Comm_test_inter(comm, &is_inter));
    const bool has_folder = !is_inter && find_folder(info, folder);
    MPI_Comm among;
    WEFT_TRY(split_off_others(comm, has_folder, key, &among));
    for (bool placed = !has_folder; !placed;) {
        MPI_Comm part = MPI_COMM_NULL;
        const int error = split_by_marker(among, folder, &placed, &part);
        standard_Comm_free(&among);
        WEFT_TRY(error);
        among = part;
    }
    *made = among;
    return MPI_SUCCESS;
}

MPICH_ENTRY(int, Comm_split_type, int comm, int split_type, int key, int info, int *newcomm)
{
    MPI_Comm old = mpich_comm_in(comm);
    MPI_Info hints = mpich_info_in(info);
    MPI_Comm made = NULL;
    const int error = split_type == MPICH_COMM_TYPE_NEIGHBORHOOD && newcomm
                          ? split_by_folder(old, key, hints, &made)
                          : standard_Comm_split_type(old, mpich_split_type_in(split_type), key,
                                                     hints, newcomm ? &made : NULL);
    if (made) {
        *newcomm = mpich_comm_out(made);
    }
    return mpich_returned(error);
}
