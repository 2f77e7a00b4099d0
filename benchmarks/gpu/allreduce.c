/* A large allreduce of device buffers, against one that the application stages through the host. */
#include "bench.h"

static size_t count_of(const bench *with)
{
    return with->count / 4;
}

static void reduce_on_device(const bench *with, const void *unused)
{
    (void)unused;
    MPI_Allreduce(with->source, with->target, (int)count_of(with), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
}

static void reduce_on_host(const bench *with, const void *unused)
{
    (void)unused;
    copy_doubles(with->pinned, with->source, count_of(with));
    MPI_Allreduce(MPI_IN_PLACE, with->pinned, (int)count_of(with), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    copy_doubles(with->target, with->pinned, count_of(with));
}

static double sum_at(const bench *with, const void *unused, size_t index)
{
    (void)unused;
    double sum = 0;
    for (int rank = 0; rank < with->ranks; rank++) {
        sum += value_at(rank, index);
    }
    return sum;
}

void time_allreduce(const bench *with)
{
    const double seconds = measure(with, reduce_on_device, NULL, count_of(with), sum_at);
    const double baseline = measure(with, reduce_on_host, NULL, count_of(with), sum_at);
    report(with, "allreduce", count_of(with) * sizeof(double), seconds,
           "copy out, reduce, copy back", baseline, 3);
}
