/* The algorithms that are chosen among (rules.h), as a tool knows them. */
#pragma once

#include "base/observer.h"
#include "coll/plan.h"

/* clang-format off */
#define WEFT_EACH_CHOICE(X) \
    X(barrier_dissemination) X(barrier_star) X(barrier_hosts) \
    X(bcast_binomial) X(bcast_ring) X(bcast_hosts) \
    X(gather_binomial) X(gather_direct) \
    X(scatter_binomial) X(scatter_direct) \
    X(allgather_doubling) X(allgather_ring) X(allgather_hosts) \
    X(allgatherv_doubling) X(allgatherv_ring) \
    X(alltoall_bruck) X(alltoall_pairwise) \
    X(reduce_binomial) X(reduce_ring) X(reduce_hosts) \
    X(allreduce_doubling) X(allreduce_ring) X(allreduce_star) X(allreduce_direct) \
    X(allreduce_units) X(allreduce_pipelined) \
    X(reduce_scatter_ring) X(reduce_scatter_pipelined) \
    X(scan_doubling) X(scan_direct) \
    X(barrier_shared) X(bcast_shared) X(gather_shared) X(scatter_shared) \
    X(allgather_shared) X(alltoall_shared) X(reduce_shared) X(reduce_halving) \
    X(allreduce_shared) X(allreduce_halving) X(reduce_scatter_shared) \
    X(reduce_scatter_halving) X(allgather_shared_doubling) X(reduce_scatter_pair) \
    X(bcast_mapped) X(allgather_mapped) X(alltoall_mapped) \
    X(reduce_mapped) X(allreduce_mapped) X(reduce_scatter_mapped) \
    X(bcast_pipelined) X(reduce_pipelined) X(gather_hosts) X(scatter_hosts) X(alltoall_hosts) \
    X(gatherv_hosts) X(scatterv_hosts)

#define WEFT_CHOICE_NUMBER(algorithm) weft_choice_##algorithm,
typedef enum {
    WEFT_NO_CHOICE,
    WEFT_EACH_CHOICE(WEFT_CHOICE_NUMBER)
    WEFT_CHOICES,
} weft_choice;
/* clang-format on */

extern const char *const weft_choice_names[WEFT_CHOICES];

WEFT_COLD void weft_report_choice(const weft_plan *plan, weft_choice choice);

static inline weft_plan *weft_choosing(weft_plan *plan, weft_choice choice)
{
    if (weft_unlikely(weft_observed)) {
        weft_report_choice(plan, choice);
    }
    return plan;
}

/* Runs weft_ALGORITHM, and tells a tool so. */
#define WEFT_CHOOSE(algorithm, plan, ...) \
    weft_##algorithm(weft_choosing(plan, weft_choice_##algorithm), ##__VA_ARGS__)
