/* RDMA pins the memory that it uses, and the kernel counts that against `ulimit -l`. */
#pragma once

#include "base/base.h"

/* Whether this host has an RDMA device. */
bool weft_has_rdma(void);

/* Whether a text names one of them as UCX does, as in "rc_verbs/mlx5_0:1". */
bool weft_names_rdma_device(const char *text);

/* Raises the limit as far as the process may. */
void weft_pinning_raise_limit(void);

/* Whether the host has a device, and the process a limit. */
bool weft_pinning_is_limited(void);

/* Whether there is room for the program's buffers, as well as for UCX's own. */
bool weft_pinning_has_room(void);

/* The error for a rank that has reached its limit. */
int weft_pinning_failure(void);
