/* What each rank has as its stdin, stdout and stderr. */
#pragma once

#include "launcher/relay.h"

typedef struct {
    output_relay *output;
    output_relay *errors; /* the same relay, if mpirun's stdout and stderr are the same file */
    bool terminal;        /* whether mpirun's stdout is one */
    int nothing;          /* /dev/null */
} job_streams;

void streams_start(job_streams *streams, int size, bool tag_lines);

/* Fills in a rank's descriptors 0, 1 and 2, which the caller closes. Ranks come in order. */
void streams_connect(job_streams *streams, int rank, int descriptors[3]);

/* In place of streams_start and streams_connect, for srun or prterun, which speaks for all ranks.
 */
void streams_start_for_launcher(job_streams *streams, output_format format, int descriptors[3]);

/* Finishes the relays, with `last_line` for stderr. Returns how many there are. */
int streams_finish(job_streams *streams, const char *last_line);
