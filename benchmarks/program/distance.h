/* How far apart the cores of two ranks are, measured without MPI. In a virtual machine the answer
 * changes from one second to the next, and every time that MPI takes changes with it. */
#ifndef BENCHMARK_DISTANCE_H
#define BENCHMARK_DISTANCE_H

/* Both ranks of a job of two call distance_prepare and distance_measure together. */
void distance_prepare(int rank);

/* The seconds that a cache line takes to pass from one rank to the other. */
double distance_measure(void);

/* As distance_measure, for a process that is not a rank. It starts a partner of its own. */
double distance_between(int core, int other_core);

#endif
