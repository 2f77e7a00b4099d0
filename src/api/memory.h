/* What MPI_Alloc_mem shares with the calls that allocate windows. */
#pragma once

#include "object/info.h"

/* At least a cache line, and what the key mpi_minimum_memory_alignment asks. */
int weft_alignment_of(const weft_info *info, size_t *alignment);
