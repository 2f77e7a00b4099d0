/* Acting on behalf of a child. Each of mpirun's processes that waits for a child passes signals on
 * to it, and exits with its status. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Blocks SIGCHLD and the signals that mpirun passes on. Returns a signalfd for them, which does not
 * block and which serves a fork of this process too. */
int child_catch_signals(void);

/* Gives every signal its default action, and blocks none. Only nohup is kept. */
void child_reset_signals(void);

/* As fork, but the child gets that signal when this process dies. */
pid_t child_fork(int death_signal);

/* Starts a detached thread that takes no signal, or quits. */
void child_start_thread(void *(*run)(void *), void *argument);

/* Takes the next signal that has been caught, if there is one, and sends it to the child unless
 * that has had it already, or is 0. Returns its number, or 0. */
int child_pass_on(pid_t child, int signals);

/* Exits with the status, or dies of a Ctrl-C that child_pass_on has seen. */
_Noreturn void child_exit_alike(int status);

/* What a shell would make of a status from waitpid. */
int child_exit_status(int wait_status);
