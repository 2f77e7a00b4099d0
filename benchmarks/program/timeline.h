/* Instants that two ranks agree on, for the rows that time themselves. Both ranks run on one
 * machine, even between the test cluster's hosts, so they read the same clock. */
#ifndef BENCHMARK_TIMELINE_H
#define BENCHMARK_TIMELINE_H

/* The greatest of the ranks' values. Both ranks call it. */
double greatest(double value);

/* Stands for work that leaves the processor free, and makes no MPI call. It sleeps, and then spins
 * through the last moments, so it returns late only if something has kept the thread from running.
 */
void work_until(double instant);

#endif
