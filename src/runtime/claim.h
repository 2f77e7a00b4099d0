/* A program that a rank runs may inherit that rank's PMI variables, and would join in its place.
 * Nothing in its environment need show that, since the rank may have copied its own before it
 * started MPI. So the first process to use the variables claims them, until it exits or execs. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Returns false if another process has claimed that rank of that job. */
bool weft_claim_rank(const char *job, const char *rank);

/* The other process that has claimed it, or 0 if that is in another pid namespace, or -1. */
pid_t weft_claim_holder(const char *job, const char *rank);

/* The number that stands for a rank of a job. Ranks that share a host must not share one. */
int64_t weft_claim_byte(const char *job, const char *rank);
