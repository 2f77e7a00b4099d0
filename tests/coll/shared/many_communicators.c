/* A rank's shared memory does not grow with the number of communicators. */
#include "coll/shared/calls.h"
#include "strain/usage.h"

enum {
    COMMS = 1000,
    AT_ONCE = 40,
    MOST_KIB_MORE = COMMS, /* a quarter of a page for each */
};

static long mapped_bytes(void)
{
    FILE *maps = open_or_abort("/proc/self/maps", "r");
    long bytes = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        char *rest;
        const unsigned long start = strtoul(line, &rest, 16);
        const unsigned long end = strtoul(rest + 1, &rest, 16);
        bytes += rest[4] == 's' ? (long)(end - start) : 0;
    }
    fclose(maps);
    return bytes;
}

/* Each root fills its pool before another rank reads, and sends what is left. */
static void touch_the_pools(void)
{
    for (int root = 0; root < size; root++) {
        call calls[AT_ONCE];
        if (rank != root) {
            MPI_Barrier(WORLD);
        }
        for (int i = 0; i < AT_ONCE; i++) {
            calls[i] = new_call((call){.which = BCAST,
                                       .comm = WORLD,
                                       .count = 4096,
                                       .root = root,
                                       .form.mode = NONBLOCKING});
            make_call(&calls[i]);
        }
        if (rank == root) {
            MPI_Barrier(WORLD);
        }
        for (int i = 0; i < AT_ONCE; i++) {
            MPI_Wait(&calls[i].form.request, MPI_STATUS_IGNORE);
            free_call(&calls[i]);
        }
    }
}

static void use(MPI_Comm comm)
{
    check_call(new_call((call){.which = BARRIER, .comm = comm}));
    check_call(new_call((call){.which = ALLREDUCE, .comm = comm, .count = 1024}));
}

static void a_thousand_communicators_take_no_more_than_one(void)
{
    touch_the_pools();
    for (int i = 0; i < COMMS; i++) {
        use(WORLD);
    }
    const long mapped = mapped_bytes();
    const long touched = status_of("RssShmem:");
    EXPECT(mapped > 0);

    static MPI_Comm comms[COMMS];
    for (int i = 0; i < COMMS; i++) {
        if (i % 2) {
            MPI_Comm_dup(WORLD, &comms[i]);
        } else {
            MPI_Comm_split(WORLD, 0, (rank + i) % size, &comms[i]);
        }
        use(comms[i]);
    }
    const long more = status_of("RssShmem:") - touched;
    note("with %ld KiB more than %ld", more, touched);
    EXPECT(more < MOST_KIB_MORE);
    EXPECT_EQUAL(mapped_bytes(), mapped);
    for (int i = 0; i < COMMS; i++) {
        MPI_Comm_free(&comms[i]);
    }
}

void run_cases(void)
{
    RUN(a_thousand_communicators_take_no_more_than_one);
}
