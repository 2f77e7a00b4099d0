/* Has the ranks load Weft in place of the MPI library that they were built with: see src/audit. */
#pragma once

#include "launcher/environment.h"

/* Adds libweft_audit.so to LD_AUDIT, unless WEFT_REPLACE_MPI is 0 or the program has no use for it.
 */
void audit_program(const char *path, char *const *arguments, environment *variables);
