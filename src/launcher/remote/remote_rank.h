/* The other launcher starts every rank as mpirun itself, with the layout and the user's command
 * line. That process stays as the rank's monitor. Its child takes its part's variables, folder and
 * processors, as it would on one machine, and then becomes the program. */
#pragma once

#include "launcher/command.h"
#include "launcher/remote/layout.h"

/* Adds the command that every rank is started with. */
void remote_rank_add_command(command_line *command, const job_description *job,
                             const job_layout *layout);

/* mpirun's own file, as a new string. */
char *remote_rank_own_path(void);

/* In a process that the other launcher has started: its rank, which is below `size`. */
int remote_rank_number(int size);

/* Returns only if the words are not a command from remote_rank_add_command. */
void remote_rank_run_if_asked(int count, char **words);
