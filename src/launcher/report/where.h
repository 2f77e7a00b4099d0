/* Where jobs are: their ranks' wait states (diag/wait_state.h), gathered and put into a few
 * lines. */
#pragma once

#include "diag/wait_state.h"
#include "launcher/descendants.h"

typedef struct {
    weft_process_record process;
    int descriptor;
    weft_wait_state state;
} found_rank;

/* The wait states of `root` and its descendants, or with 0 of all this user's processes, by job and
 * then by rank. The caller frees them. */
found_rank *where_gather(pid_t root, size_t *count);

/* Prints the state of each rank of one job, and then its near misses. Ranks that say the same share
 * a line, and the lines are bounded. `absent` is the state of a rank with no wait state. */
void where_print(FILE *out, const found_rank *ranks, size_t count, const char *absent);

/* Says where each job under `root` is, as new text. It is empty if there are none. */
char *where_text(pid_t root);

/* mpirun --where [PID]. `word` may be NULL. */
_Noreturn void where_show(const char *word);
