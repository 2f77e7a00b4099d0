/* Everything that this process has started, at any depth. The caller is a subreaper, so a process
 * stays its descendant even after losing its parent or leaving the session. */
#pragma once

/* Sends the signal to each of them, parents before their children. */
void descendants_signal(int signal_number);

/* Kills and reaps them, until none is left but those that this user may not signal. */
void descendants_kill(void);
