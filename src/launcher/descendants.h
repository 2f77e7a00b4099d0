/* Everything that this process has started, at any depth. The caller is a subreaper, so a process
 * stays its descendant even after losing its parent or leaving the session. */
#pragma once

#include "base/process_record.h"

/* Any process, and then its descendants, parents first. With 0, every process on this host. The
 * caller frees the list. */
weft_process_record *descendants_list(pid_t root, size_t *count);

/* Sends the signal to each descendant, parents before their children. Returns how many of this
 * process's own children took it. */
int descendants_signal(int signal_number);

/* Kills and reaps the descendants, until none is left but those that this user may not signal. */
void descendants_kill(void);
