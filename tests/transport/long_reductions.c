/* Reductions that are long enough for RDMA to read their operands, among up to three ranks.
 * test_rdma.py counts the sends of the first case. */
#include "support/ranks.h"

enum {
    MOST_RANKS = 3 /* whose tree is a sum from left to right */
};

/* Sums of these are rounded, so their order shows. */
static double term(int of_rank, int index)
{
    return 1.0 / (1 + of_rank + index % 1009) + (of_rank == 1 ? index : 0);
}

static double sum_of_terms(int ranks, int index)
{
    double sum = term(0, index);
    for (int other = 1; other < ranks; other++) {
        sum += term(other, index);
    }
    return sum;
}

/* It is aligned to no more than a double, as a Fortran array's section may be. */
static double *terms(int count)
{
    double *values = (double *)allocate((count + 1) * sizeof *values) + 1;
    for (int i = 0; i < count; i++) {
        values[i] = term(rank, i);
    }
    return values;
}

static void expect_sums(const double *sums, int count, int ranks)
{
    for (int i = 0; i < count; i++) {
        EXPECT(sums[i] == sum_of_terms(ranks, i));
    }
}

static void allreduce_in_place(int count)
{
    double *values = terms(count);
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    expect_sums(values, count, size);
}

static void eight_megabytes(void)
{
    allreduce_in_place(1000000);
}

static void each_kind_and_length(void)
{
    static const int counts[] = {4100, 32768, 32769, 131072, 300001};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        const int count = counts[i];
        note("%d doubles", count);
        allreduce_in_place(count);

        const double *values = terms(count);
        double *sums = terms(count);
        double *prefixes = terms(count);
        MPI_Request both[2];
        MPI_Ireduce(values, sums, count, MPI_DOUBLE, MPI_SUM, size - 1, MPI_COMM_WORLD, &both[0]);
        MPI_Iscan(values, prefixes, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &both[1]);
        MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
        expect_sums(sums, rank == size - 1 ? count : 0, size);
        expect_sums(prefixes, count, rank + 1);
        release_memory();
    }
}

void run_cases(void)
{
    EXPECT(size <= MOST_RANKS);
    RUN(eight_megabytes);
    RUN(each_kind_and_length);
}
