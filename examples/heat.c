/* Heat flow in a cube, on CPUs. heat.h describes the problem and exchanges the halos.
 *
 *     mpicc -O2 heat.c -o heat -lm
 *     mpirun -n 4 ./heat [CELLS]
 */
#include "heat.h"

#include <string.h>

/* Takes one time step. Returns the sum of (du/dt)^2 over this rank's points. */
static double advance(block own, double time_step, const double *field, double *next)
{
    double squares = 0;
    for (int x = 1; x <= own.points[0]; x++) {
        for (int y = 1; y <= own.points[1]; y++) {
            for (int z = 1; z <= own.points[2]; z++) {
                const double rate = advance_point(&own, x, y, z, time_step, field, next);
                squares += rate * rate;
            }
        }
    }
    return squares;
}

static void evolve(const block *own, double *field, int steps, bool prints)
{
    double *const fields[] = {field, new_field(own)};
    for (int step = 1; step <= steps; step++) {
        double *const previous = fields[(step - 1) % 2];
        exchange_halos(own, previous);
        double squares = advance(*own, end_time / steps, previous, fields[step % 2]);
        MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        if (prints) {
            report(own, step, steps, squares);
        }
    }
    memmove(field, fields[steps % 2], field_bytes(own));
    free(fields[1]);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const bool correct = run(parse_cells(argc, argv));
    MPI_Finalize();
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
