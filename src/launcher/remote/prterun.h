/* PRRTE: prterun's words. */
#pragma once

#include "launcher/command.h"
#include "launcher/remote/layout.h"

/* prterun and its flags, which the ranks' command follows. Changes mpirun's environment, and
 * quits if prterun is not installed. */
command_line prterun_command(const job_layout *layout);

/* In a rank: makes it end with prterun's daemon, which abandons the ranks that it is still starting
 * when one on another host fails. */
void prterun_follow_daemon(void);
