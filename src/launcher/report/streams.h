/* What each rank has as its stdin, stdout and stderr. */
#pragma once

#include "launcher/report/relay.h"

typedef struct {
    const job_description *job;
    int size;

    /* Those that write to the same file are the same relay. */
    output_relay *output;
    output_relay *errors;
    output_relay *messages; /* to mpirun's own stderr */

    bool terminal; /* whether the ranks' stdout is shown on one */
    int nothing;   /* /dev/null */

    /* Set by streams_finish. */
    int running_relays;
    int64_t deadline; /* after which output that is still unwritten is given up, or NEVER */
    int error;        /* the errno with which output was lost, or 0 */
} job_streams;

void streams_start(job_streams *streams, const job_description *job, int size);

/* Fills in a rank's descriptors 0, 1 and 2, which the caller closes. Ranks come in order. */
void streams_connect(job_streams *streams, int rank, int descriptors[3]);

/* In place of streams_start and streams_connect, for srun or prterun, which carries the output of
 * all ranks. */
void streams_start_for_launcher(job_streams *streams, const job_output *wanted,
                                output_format format, int descriptors[3]);

/* Asks the relays to write what is left, and `last_line` on stderr. */
void streams_finish(job_streams *streams, const char *last_line);

/* Takes the value of an EVENT_OUTPUT_ENDED. */
void streams_relay_ended(job_streams *streams, int error);

/* Whether mpirun should go on waiting for the relays, until `streams->deadline`. A slow reader such
 * as `less` is waited for without limit, unless a signal or --timeout has `stopped` the job. */
bool streams_are_draining(job_streams *streams, bool stopped);

/* Quits if a write has failed, with the job's `status` unless that is 0. */
void streams_quit_if_lost(const job_streams *streams, int status);
