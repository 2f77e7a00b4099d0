#include "runtime/claim.h"

#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    JOBS = 100,
    STEPS = 12,
    RANKS = 130,
};

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Steps of a Slurm job, and the jobs of one prterun, have names that differ only at their ends. */
START_TEST(ranks_of_jobs_with_similar_names_claim_different_bytes)
{
    static int64_t bytes[JOBS * STEPS * RANKS];
    size_t count = 0;
    for (int step = 0; step < JOBS * STEPS; step++) {
        char job[64];
        snprintf(job, sizeof job, _i ? "slurm.pmix.%d.%d" : "prterun-node-%d@%d", step / STEPS,
                 step % STEPS);
        for (int number = 0; number < RANKS; number++) {
            char rank[16];
            snprintf(rank, sizeof rank, "%d", number);
            bytes[count++] = weft_claim_byte(job, rank);
        }
    }
    qsort(bytes, count, sizeof *bytes, compare);
    size_t repeats = 0;
    for (size_t index = 1; index < count; index++) {
        repeats += bytes[index] == bytes[index - 1];
    }
    ck_assert_uint_eq(repeats, 0);
    ck_assert_int_ge(bytes[0], 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, ranks_of_jobs_with_similar_names_claim_different_bytes, 0, 2);
}
