/* As libucs is loaded, it has libucm patch the C library's mmap and its kin. That takes 0.4 s in
 * UCX 1.22, and in 1.13 it can crash a thread that is inside one of them. Only a cache of
 * registrations needs the patches, and it makes them if they are missing. */
#pragma once

#include "base/base.h"

/* As dlopen for libucs, but puts the patches off where it can. `starting` says that MPI is. */
void *weft_ucs_open_without_hooks(const char *name, bool starting);
