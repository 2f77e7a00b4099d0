/* One part of a job, checked and made ready to run on this machine. */
#pragma once

#include "launcher/job.h"

#include <hwloc.h>

typedef struct {
    char *path; /* absolute */
    char **words;
    char *directory; /* absolute, or NULL to stay where mpirun is */
    environment variables;
    int gpus_per_rank; /* or -1 to leave CUDA_VISIBLE_DEVICES alone */
    char *gpus;        /* that variable's value before any rank's was set, or NULL */
} rank_program;

/* Takes mpirun's environment as it is now. Quits if the program, its folder or a WEFT_ setting is
 * not usable, so that the fault is named once and no rank starts. */
rank_program program_prepare(const job_description *job, const job_part *part);

typedef struct {
    int rank;
    int size;
    int local_rank;
    int local_size;
    int host; /* its number in the job */
} rank_place;

/* Quits if -gpus-per-proc needs more GPUs for a host's ranks than are listed as visible. */
void program_check_gpus(const rank_program *program, int local_size);

/* Sets WEFT_RANK, WEFT_SIZE and the like among the program's variables. `topology` is from
 * placement_load_topology. */
void program_set_place(rank_program *program, rank_place place, hwloc_topology_t topology);

/* The path of an executable file, which is looked for only on mpirun's PATH, or else NULL. */
char *program_find_tool(const char *name);
