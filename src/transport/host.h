/* What the ranks of one host know together: the first pages of their segment. */
#pragma once

#include "base/base.h"
#include "transport/shm/free_list.h"

#include <stdatomic.h>

enum {
    WEFT_MOST_LOCAL_RANKS = 2048,
    WEFT_PROCESSOR_WORDS = 1024, /* for eight times as many processors as Linux can be built for */
};

typedef struct {
    /* Each rank raises `counted` once it has written its part, and reads the rest only when all
     * have. The other atomics order nothing. */
    _Atomic int counted;
    _Atomic int processors;
    _Atomic unsigned long allowed[WEFT_PROCESSOR_WORDS]; /* a bit for each processor */

    _Atomic uint64_t failure; /* these four are health.c's */
    _Atomic int64_t next_roll_call;
    _Atomic bool present[WEFT_MOST_LOCAL_RANKS];
    _Atomic int duties[WEFT_MOST_LOCAL_RANKS];

    weft_free_list annex_space; /* annex.c's: of the file past the segment */

    uint64_t job_name; /* random, and never 0 */
    bool gpus;         /* whether the first rank of any host expects to use one */
    int first_ranks[]; /* for each rank of the job, the lowest rank on its host */
} weft_host_control;

typedef struct {
    weft_host_control *control;
    void *area; /* the rest of the segment */
    size_t bytes;
    int file;
    bool crowded;
} weft_host_state;

extern weft_host_state weft_host;

/* Before the runtime's exchange, and after it. Both are collective over the job. */
int weft_host_publish(void);
int weft_host_join(size_t area_bytes);

/* Waits until all of the host's ranks are ready. Only then is the board complete for every one. */
int weft_host_assemble(void);
void weft_host_leave(void);

/* The name of the host of a rank of this job. */
void weft_host_name_of(int rank, char name[MPI_MAX_PROCESSOR_NAME]);
