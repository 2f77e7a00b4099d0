/* The values that flags take. Each function quits with the remedy if the text is not one. */
#pragma once

#include "launcher/job.h"

/* A whole number of 1 or more. The message calls it `name`. */
int parse_count(const char *name, const char *text);

/* LEVEL[:MODIFIER...] */
void parse_bind_to(placement_policy *policy, const char *text);

/* [ppr:N:]LEVEL[:PE=N][:MODIFIER...] */
void parse_map_by(placement_policy *policy, const char *text);
