/* How the hosts' first ranks make the directory (host_directory.h), on their links (ucx/hosts.h).
 *
 * No host knows at first how many others there are, so the tree is one of ranks: the parent of the
 * host whose first rank is r is the host of rank r / 8. Records are passed up as they come. The
 * host of rank 0 has them all when they list every rank, and they are then passed down.
 *
 * Cost: two questions to the launcher from each host, and 2 log8(ranks) steps at most. */
#pragma once

#include "base/base.h"

/* Is collective over the first ranks, after the job's fence, and waits for those that are late.
 * It blocks in `wait`, which must poll the links, and return by its limit or after `wake`. */
int weft_host_tree_exchange(int (*wait)(int64_t limit), void (*wake)(void));
