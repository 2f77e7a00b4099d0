/* The values of the flags that count and place ranks. Each function quits with the remedy if the
 * text is not one. */
#pragma once

#include "launcher/job.h"

/* Whether the word, in any letter case, is one of `choices`, which have spaces between them. */
bool is_among(const char *word, const char *choices);

/* A whole number of 1 or more. The message calls it `name`. */
int parse_count(const char *name, const char *text);

/* LEVEL[:N][:MODIFIER...], user:LIST or cpu-list[:ordered] */
void parse_bind_to(placement_policy *policy, const char *text);

/* [[ppr:N:]LEVEL | seq | rankfile | pe-list=LIST][:MODIFIER...] */
void parse_map_by(placement_policy *policy, const char *text);

void parse_rank_by(placement_policy *policy, const char *text);
void parse_cpu_set(placement_policy *policy, const char *name, const char *text);
void parse_membind(const char *text);

/* Works out what the placement flags mean together, once all have been read. */
void settle_placement(job_description *job);
