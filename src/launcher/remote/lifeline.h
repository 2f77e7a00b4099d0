/* SIGKILL cannot be passed on. A lifeline has the kernel send it to a process group when this
 * process dies, since that closes either end of a pipe. */
#pragma once

#include <sys/types.h>

typedef struct {
    int ends[2];
} group_lifeline;

/* The process `leader` need not have made its group yet. */
group_lifeline lifeline_tie(pid_t leader);

void lifeline_untie(group_lifeline lifeline);
