/* Copies and fills. */
#pragma once

#include "regions.h"

/* Runs what blocking calls have left unfinished in a region. */
void finish_blocking_copies(const region *memory);
