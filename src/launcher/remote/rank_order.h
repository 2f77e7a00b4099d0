/* The order of the ranks over the hosts, as a short text that every rank's monitor is given.
 *
 * The text is TURN/SHARES/SHARES..., with shares for each host list of the job. They are
 * [HOST=]COUNT,..., where a host that is left out is the one after the last. The ranks of a list go
 * to each of its shares in turn, TURN at a time, or with 0 a whole share at a time. */
#pragma once

#include "launcher/program.h"

#include <stdio.h>

typedef struct {
    int host; /* its number */
    int count;
} host_share;

typedef struct {
    int size;
    int *hosts; /* the number of each rank's */
} rank_hosts;

/* Writes to `dealt` the index of the share that each of `size` ranks goes to. They must fit. */
void rank_order_deal(const host_share *shares, int count, int turn, int size, int *dealt);

/* Prints "/SHARES", without the shares that are empty. `numbers` renumbers the hosts. */
void rank_order_print(FILE *out, const host_share *shares, int count, const int *numbers);

rank_hosts rank_order_read(const char *text);

rank_place rank_order_place(rank_hosts order, int rank);
