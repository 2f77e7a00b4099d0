/* PMI_process_mapping, which gives each rank's host as a number.
 *
 * In "(vector,(0,2,4),(2,1,3))", each block is a first host, a count of hosts, and the count of
 * consecutive ranks on each. Hydra also writes a lone host for one rank, and "[BLOCKS]xCOUNT". A
 * list that ends too soon is taken again, from its first block that begins with host 0. */
#pragma once

#include "base/base.h"

/* Sets the host of each of `size` ranks. Returns false if the text does not give them all. */
bool weft_pmi_read_mapping(const char *text, int size, int *hosts);
