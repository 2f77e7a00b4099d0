/* Learning from a PMI-1 server which ranks share this host. */
#pragma once

#include "base/base.h"

/* Gives a list of them, which the caller frees. If the server has no PMI_process_mapping, this is
 * collective over the job. */
int weft_pmi_find_neighbours(int rank, int size, int **neighbours, int *count);
