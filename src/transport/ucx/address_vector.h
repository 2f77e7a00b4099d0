/* The ids and addresses of the members of another job that this process has met. The ranks of a
 * host meet them together, so they hold each vector once between them. */
#pragma once

#include "transport/jobs.h"

#include <stdalign.h>

typedef struct {
    weft_process_id id;
    alignas(max_align_t) char address[];
} weft_met_process;

/* A job has a list of vectors, one for each time that more of its members were met. NULL is an
 * empty list. */
typedef struct weft_address_vector weft_address_vector;

/* Processes, each with an address of `room` bytes, which is a multiple of malloc's alignment. */
typedef struct {
    const weft_process_id *ids;
    const char *addresses;
    size_t room;
} weft_introductions;

/* Adds those that the list lacks, of `count` members of one job. `members` point into the ids, and
 * ascend by rank. */
int weft_address_vector_add(weft_address_vector **list, const weft_introductions *all,
                            const weft_process_id *const *members, size_t count);

/* NULL for a rank that has not been met. */
const weft_met_process *weft_address_vector_find(const weft_address_vector *list, int rank);

void weft_address_vector_free(weft_address_vector *list);
