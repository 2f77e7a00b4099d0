/* Where jobs are: their ranks' notices (diag/wait_state.h), gathered and put into a few lines. */
#pragma once

#include "diag/wait_state.h"
#include "launcher/descendants.h"

typedef struct {
    process_record process;
    int descriptor;
    weft_wait_state notice;
} found_notice;

/* The notices of `root` and its descendants, or with 0 of all this user's processes, by job and
 * then by rank. The caller frees them. */
found_notice *view_gather(pid_t root, size_t *count);

/* Prints the state of each rank of one job, and then its near misses. Ranks that say the same share
 * a line, and the lines are bounded. `absent` is the state of a rank with no notice. */
void view_print(FILE *out, const found_notice *ranks, size_t count, const char *absent);

/* The views of all the jobs under `root`, as new text. It is empty if there are none. */
char *view_text(pid_t root);

/* mpirun --where [PID]. `word` may be NULL. */
_Noreturn void view_show(const char *word);
