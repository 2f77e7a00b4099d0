/* Open MPI's rank files, which have a line such as "rank 0=node1 slot=1:0-3" for each rank. */
#pragma once

#include "launcher/job.h"
#include "launcher/remote/hosts.h"

/* Returns a list that mentions each rank's host in turn, and gives `cpus` each rank's processors.
 * "+nN" is host N of `numbered`, or if that is empty, of `find_default`. Quits over a mistake. */
host_list rank_file_read(const char *path, host_list numbered, host_list (*find_default)(void),
                         cpu_lists *cpus);
