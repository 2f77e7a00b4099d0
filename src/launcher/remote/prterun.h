/* PRRTE: prterun's words. */
#pragma once

#include "launcher/command.h"
#include "launcher/remote/layout.h"
#include "launcher/remote/remote_shell.h"

/* prterun and its flags, which the ranks' command follows. Changes mpirun's environment. */
command_line prterun_command(const char *path, const job_description *job, const job_layout *layout,
                             const remote_shell *shell);

/* In a rank: makes it end with prterun's daemon, which abandons the ranks that it is still starting
 * when one on another host fails. */
void prterun_follow_daemon(void);
