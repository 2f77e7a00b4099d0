/* Starting one rank's process, or another mpirun. */
#pragma once

#include "launcher/program.h"

#include <hwloc.h>
#include <sys/types.h>

typedef struct {
    int rank;
    int size;
    rank_program *program; /* Its variables are left as this rank's. */
    hwloc_topology_t topology;
    hwloc_const_cpuset_t processors;
    int descriptors[3];
} rank_request;

/* Raises mpirun's limit on open files for `size` ranks that have `extra` files each, or quits.
 * Ranks keep the old limit. */
void process_reserve_descriptors(long size, int extra);

/* Returns the process, and closes the descriptors. It does not wait for the program to start: a
 * process that cannot start it posts EVENT_CANNOT_START and exits. */
pid_t process_start_rank(const rank_request *request);

/* Where the mpirun of a spawned job finds the file of published names. */
enum {
    NAMES_DESCRIPTOR = 3
};

/* Starts this same program, with `input` as its stdin. Returns the process, or -1. */
pid_t process_start_mpirun(char **words, const environment *variables, int input, int names);
