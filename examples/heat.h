/* Heat flow in a cube whose walls are held at zero: all that heat.c and heat.cu share.
 *
 * It solves du/dt = laplacian(u) by explicit finite differences, with CELLS cells along each edge.
 * Each rank owns one block of the grid, and keeps a halo of its neighbours' nearest points.
 * The temperature starts as a product of sines, which keeps its shape and decays exponentially,
 * so the answer can be checked.
 */
#pragma once

#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

enum {
    AXES = 3,
    FEWEST_CELLS = 8,
    DEFAULT_CELLS = 80,
    MOST_CELLS = 1000,
    REPORTS = 10
};
enum {
    LOW,
    HIGH,
    SIDES
};

static const double pi = 3.14159265358979323846;
static const double end_time = 0.02;

/* One rank's part of the grid. Along each axis its own points have the indices 1 to `points`,
 * between two layers of halo. At a wall the halo is the wall itself, and stays zero. */
typedef struct {
    double spacing;
    int points[AXES];
    int offset[AXES]; /* added to an index, gives the point's index in the whole grid */
    int neighbour[AXES][SIDES];
    MPI_Datatype edge[AXES][SIDES]; /* the outermost layer of its own points */
    MPI_Datatype halo[AXES][SIDES];
} block;

/* Each axis has its own wavelength, so that mixing up two axes cannot go unnoticed. */
static double wave_number(int axis)
{
    return (axis + 1) * pi;
}

static double decay_rate(void)
{
    double rate = 0;
    for (int axis = 0; axis < AXES; axis++) {
        rate += pow(wave_number(axis), 2);
    }
    return rate;
}

static double exact_temperature(const block *own, int x, int y, int z, double time)
{
    const int index[AXES] = {x, y, z};
    double temperature = exp(-decay_rate() * time);
    for (int axis = 0; axis < AXES; axis++) {
        temperature *= sin(wave_number(axis) * (own->offset[axis] + index[axis]) * own->spacing);
    }
    return temperature;
}

/* The sum of the leading error terms in time and in space, which in fact partly cancel. */
static double error_bound(double spacing, double time_step)
{
    double error_rate = pow(decay_rate(), 2) * time_step / 2;
    for (int axis = 0; axis < AXES; axis++) {
        error_rate += pow(wave_number(axis), 4) * spacing * spacing / 12;
    }
    return error_rate * end_time * exp(-decay_rate() * end_time);
}

/* Factors the number of ranks into blocks along each axis, as evenly as it can. The largest factor
 * comes first. */
static void choose_blocks(int ranks, int blocks[AXES])
{
    for (int least = 1; least * least * least <= ranks; least++) {
        for (int middle = least; least * middle * middle <= ranks; middle++) {
            if (ranks % (least * middle) == 0) {
                blocks[0] = ranks / (least * middle);
                blocks[1] = middle;
                blocks[2] = least;
            }
        }
    }
}

/* The layer of points that has the given index along the given axis. */
static MPI_Datatype make_layer(const block *own, int axis, int index)
{
    int whole[AXES];
    int part[AXES];
    int start[AXES];
    for (int each = 0; each < AXES; each++) {
        whole[each] = own->points[each] + 2;
        part[each] = each == axis ? 1 : own->points[each];
        start[each] = each == axis ? index : 1;
    }
    MPI_Datatype layer;
    MPI_Type_create_subarray(AXES, whole, part, start, MPI_ORDER_C, MPI_DOUBLE, &layer);
    MPI_Type_commit(&layer);
    return layer;
}

static block make_block(int cells, const int blocks[AXES], int rank)
{
    block own;
    own.spacing = 1.0 / cells;
    const int inner_points = cells - 1;
    int rank_stride = 1;
    for (int axis = 0; axis < AXES; axis++) {
        const int place = rank / rank_stride % blocks[axis];
        own.offset[axis] = inner_points * place / blocks[axis];
        own.points[axis] = inner_points * (place + 1) / blocks[axis] - own.offset[axis];
        own.neighbour[axis][LOW] = place > 0 ? rank - rank_stride : MPI_PROC_NULL;
        own.neighbour[axis][HIGH] = place + 1 < blocks[axis] ? rank + rank_stride : MPI_PROC_NULL;
        rank_stride *= blocks[axis];
    }
    for (int axis = 0; axis < AXES; axis++) {
        own.halo[axis][LOW] = make_layer(&own, axis, 0);
        own.edge[axis][LOW] = make_layer(&own, axis, 1);
        own.edge[axis][HIGH] = make_layer(&own, axis, own.points[axis]);
        own.halo[axis][HIGH] = make_layer(&own, axis, own.points[axis] + 1);
    }
    return own;
}

static void free_block(block *own)
{
    for (int axis = 0; axis < AXES; axis++) {
        for (int side = LOW; side < SIDES; side++) {
            MPI_Type_free(&own->edge[axis][side]);
            MPI_Type_free(&own->halo[axis][side]);
        }
    }
}

static ANYWHERE size_t at(const block *own, int x, int y, int z)
{
    return ((size_t)x * (own->points[1] + 2) + y) * (own->points[2] + 2) + z;
}

static size_t field_bytes(const block *own)
{
    return at(own, own->points[0] + 2, 0, 0) * sizeof(double);
}

static double *new_field(const block *own)
{
    double *field = (double *)calloc(field_bytes(own), 1);
    if (!field) {
        fputs("heat: out of memory. Ask for fewer cells.\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        exit(EXIT_FAILURE);
    }
    return field;
}

static void set_start(const block *own, double *field)
{
    for (int x = 1; x <= own->points[0]; x++) {
        for (int y = 1; y <= own->points[1]; y++) {
            for (int z = 1; z <= own->points[2]; z++) {
                field[at(own, x, y, z)] = exact_temperature(own, x, y, z, 0);
            }
        }
    }
}

/* Sets one point of `next`, and returns du/dt there. */
static inline ANYWHERE double advance_point(const block *own, int x, int y, int z, double time_step,
                                            const double *field, double *next)
{
    const size_t plane = at(own, 1, 0, 0);
    const size_t row = at(own, 0, 1, 0);
    const size_t here = at(own, x, y, z);
    const double scale = 1 / (own->spacing * own->spacing);
    const double around = field[here - plane] + field[here + plane] + field[here - row] +
                          field[here + row] + field[here - 1] + field[here + 1];
    const double rate = (around - 6 * field[here]) * scale;
    next[here] = field[here] + time_step * rate;
    return rate;
}

/* `field` may be in a device's memory: MPI needs nothing more to be said. */
static void exchange_halos(const block *own, double *field)
{
    MPI_Request requests[2 * AXES * SIDES];
    int count = 0;
    for (int axis = 0; axis < AXES; axis++) {
        for (int side = LOW; side < SIDES; side++) {
            const int rank = own->neighbour[axis][side];
            MPI_Irecv(field, 1, own->halo[axis][side], rank, 0, MPI_COMM_WORLD, &requests[count++]);
            MPI_Isend(field, 1, own->edge[axis][side], rank, 0, MPI_COMM_WORLD, &requests[count++]);
        }
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static double largest_error(const block *own, const double *field)
{
    double largest = 0;
    for (int x = 1; x <= own->points[0]; x++) {
        for (int y = 1; y <= own->points[1]; y++) {
            for (int z = 1; z <= own->points[2]; z++) {
                const double exact = exact_temperature(own, x, y, z, end_time);
                const double error = fabs(field[at(own, x, y, z)] - exact);
                largest = fmax(largest, isnan(error) ? INFINITY : error);
            }
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return largest;
}

/* `squares` is the sum of (du/dt)^2 over the whole cube. The residual is the L2 norm of du/dt. */
static void report(const block *own, int step, int steps, double squares)
{
    if (step * REPORTS / steps > (step - 1) * REPORTS / steps) {
        printf("step %5d of %d   time %.4f   residual %.4e\n", step, steps, step * end_time / steps,
               sqrt(squares * pow(own->spacing, AXES)));
        fflush(stdout);
    }
}

/* Takes `field` from time 0 to end_time. heat.c and heat.cu each define it. */
static void evolve(const block *own, double *field, int steps, bool prints);

/* Returns whether the answer is as close to the exact one as this grid allows. */
static bool solve(const block *own, bool prints)
{
    /* The method is stable for time steps of up to a sixth of the spacing's square. */
    const int steps = (int)ceil(end_time / (own->spacing * own->spacing / 8));
    const double time_step = end_time / steps;
    double *field = new_field(own);
    set_start(own, field);

    const double start = MPI_Wtime();
    evolve(own, field, steps, prints);
    const double seconds = MPI_Wtime() - start;

    const double error = largest_error(own, field);
    const double bound = error_bound(own->spacing, time_step);
    if (prints) {
        printf("Solved in %.2f s. Largest error against the exact solution: %.9e\n", seconds,
               error);
        printf("%s: this grid explains an error of up to %.1e.\n",
               error <= bound ? "Correct" : "WRONG", bound);
    }
    free(field);
    return error <= bound;
}

/* Returns 0 if the arguments are not valid. */
static int parse_cells(int argc, char **argv)
{
    if (argc < 2) {
        return DEFAULT_CELLS;
    }
    char *end;
    const long cells = strtol(argv[1], &end, 10);
    const bool valid = argc == 2 && *end == '\0' && cells >= FEWEST_CELLS && cells <= MOST_CELLS;
    return valid ? (int)cells : 0;
}

static bool run(int cells)
{
    int rank;
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const bool prints = rank == 0;
    if (cells == 0) {
        if (prints) {
            fprintf(stderr, "usage: heat [CELLS], with %d to %d cells along an edge (default %d)\n",
                    FEWEST_CELLS, MOST_CELLS, DEFAULT_CELLS);
        }
        return false;
    }
    int blocks[AXES] = {ranks, 1, 1};
    choose_blocks(ranks, blocks);
    if (blocks[0] >= cells) {
        if (prints) {
            fprintf(stderr, "heat: %d ranks need at least %d cells along an edge\n", ranks,
                    blocks[0] + 1);
        }
        return false;
    }
    if (prints) {
        printf("Heat in a cube of %d x %d x %d cells, in %d x %d x %d blocks, one for each rank\n",
               cells, cells, cells, blocks[0], blocks[1], blocks[2]);
    }
    block own = make_block(cells, blocks, rank);
    const bool correct = solve(&own, prints);
    free_block(&own);
    return correct;
}
