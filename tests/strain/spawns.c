/* Parents that spawn one job after another keep nothing for those that have ended. Run it with
 * glibc's cache of free blocks off, since those count as in use. */
#include "strain/usage.h"
#include "support/length.h"
#include "support/ranks.h"

#include <errno.h>

#define WORLD MPI_COMM_WORLD

enum {
    CHILDREN = 2,
    MOST_BYTES_EACH = 400, /* UCX keeps about 100 for each process that it has connected to. */
};

static int by_value(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* Every child writes to every parent, and most are never written to. */
static void report_to(MPI_Comm parents)
{
    int count;
    MPI_Comm_remote_size(parents, &count);
    for (int parent = 0; parent < count; parent++) {
        MPI_Send(&rank, 1, MPI_INT, parent, 0, parents);
    }
    MPI_Comm_disconnect(&parents);
}

static void spawn_and_hear(void)
{
    MPI_Comm children;
    MPI_Comm_spawn(program_invocation_name, MPI_ARGV_NULL, CHILDREN, MPI_INFO_NULL, 0, WORLD,
                   &children, MPI_ERRCODES_IGNORE);
    for (int child = 0; child < CHILDREN; child++) {
        int said;
        MPI_Recv(&said, 1, MPI_INT, child, 0, children, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(said, child);
    }
    MPI_Comm_disconnect(&children);
}

/* The median leaves out the pools that grow once, and a job that is slow to end. */
static void ended_jobs_are_forgotten(void)
{
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    if (parents != MPI_COMM_NULL) {
        report_to(parents);
        return;
    }
    const int spawns = quick_or_long(15, 3000);
    long *growths = allocate(spawns * sizeof *growths);
    spawn_and_hear();
    const long descriptors = open_descriptors();
    for (int i = 0; i < spawns; i++) {
        const long before = heap_bytes();
        spawn_and_hear();
        growths[i] = heap_bytes() - before;
    }
    qsort(growths, spawns, sizeof *growths, by_value);
    note("each spawn adds %ld bytes", growths[spawns / 2]);
    EXPECT(growths[spawns / 2] < MOST_BYTES_EACH);
    EXPECT(open_descriptors() < descriptors + 20);
    printf("each spawn adds %ld bytes to rank %d\n", growths[spawns / 2], rank);
}

void run_cases(void)
{
    RUN(ended_jobs_are_forgotten);
}
