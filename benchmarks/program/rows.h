/* What the benchmark measures. A row is a kernel at one size, in one group. */
#ifndef BENCHMARK_ROWS_H
#define BENCHMARK_ROWS_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#include "layouts.h"

typedef struct {
    double seconds;
    double distance_before;
    double distance_after;
    double seconds_without_work; /* in the overlap groups */
} sample;

typedef struct row_kernel row_kernel;

/* One rank's state while it runs one row. The buffers and the layout are freed after the row. */
typedef struct {
    const row_kernel *kernel;
    int rank;
    int ranks;
    int size;   /* the row's size: bytes, unless the kernel says otherwise */
    long steps; /* how many steps have been completed */
    void *input;
    void *output;
    void *scratch;
    data_layout layout;
    sample own_sample; /* what the step has found, in a group whose rows time themselves */
} row_state;

/* The root moves on at each step. A fixed root could queue many calls before the first had
 * arrived, and the row would show how deep a library buffers and not how long a call takes. */
static inline int root(const row_state *state)
{
    return (int)(state->steps % state->ranks);
}

struct row_kernel {
    void (*prepare)(row_state *state);
    /* The only part that is timed. Every rank takes the same number of steps. */
    void (*step)(row_state *state);
    /* Whether the steps left the right result on this rank. Every rank calls it. */
    bool (*is_correct)(row_state *state);
    /* A step's time is reported divided by this: 2 makes a round trip a one-way time. */
    int operations;
};

typedef struct {
    const char *name;
    const row_kernel *kernel;
    int size;
    bool divided; /* the size is that of all ranks' blocks, and the kernel is given that of one */
    void (*describe)(data_layout *layout); /* for datatype rows only */
    void (*step)(row_state *state);        /* in place of the kernel's, for bare rows only */
} benchmark_row;

/* What the rows of several files share. */
void change_every_line(unsigned char *data, int bytes);
extern const row_kernel relay;
extern const row_kernel pack;
extern const row_kernel untouched;
extern const row_kernel window;
extern const row_kernel allreduce;
extern const row_kernel duplicate;

/* The collectives that only move data. */
extern const row_kernel bcast;
extern const row_kernel gather;
extern const row_kernel gatherv;
extern const row_kernel scatter;
extern const row_kernel allgather;
extern const row_kernel allgatherv;
extern const row_kernel alltoall;
extern const row_kernel alltoallv;
extern const row_kernel neighbors;

/* Each table ends with a row that has no name. */
extern const benchmark_row message_rows[];
extern const benchmark_row thread_rows[];
extern const benchmark_row one_sided_rows[];
extern const benchmark_row collective_rows[];
extern const benchmark_row bare_rows[];
extern const benchmark_row application_rows[];
extern const benchmark_row queue_and_dup_rows[];
extern const benchmark_row many_rank_rows[];
extern const benchmark_row many_peer_rows[];
extern const benchmark_row bare_collective_rows[];
extern const benchmark_row datatype_rows[];
extern const benchmark_row file_rows[];
extern const benchmark_row crowded_file_rows[];
extern const benchmark_row checkpoint_rows[];
extern const benchmark_row network_rows[];
extern const benchmark_row crowded_network_rows[];
extern const benchmark_row overlap_rows[];
extern const benchmark_row waking_rows[];
extern const benchmark_row waking_thread_rows[];
extern const benchmark_row waking_network_rows[];

/* Every rank calls the one for its table before the first bare row. */
void bare_prepare(int rank);
void bare_collectives_prepare(int rank, int ranks);

#endif
