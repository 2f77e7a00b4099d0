/* Everything that this process has started, at any depth. The caller is a subreaper, so a process
 * stays its descendant even after losing its parent or leaving the session. */
#pragma once

#include "core/base.h"

#include <sys/types.h>

/* Any process, and then its descendants, parents first. With 0, every process on this host follows.
 * The caller frees the list. */
pid_t *descendants_list(pid_t root, size_t *count);

/* Whether a signal or a debugger has stopped a process. */
bool descendants_is_stopped(pid_t process);

/* Sends the signal to each of them, parents before their children. */
void descendants_signal(int signal_number);

/* Kills and reaps them, until none is left but those that this user may not signal. */
void descendants_kill(void);
