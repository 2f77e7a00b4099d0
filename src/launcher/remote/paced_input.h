/* MPICH's Hydra kills the job if rank 0's stdin is full or closed when more input arrives. So
 * mpirun gives it one piece at a time, and rank 0's shim says when it has passed that piece on.
 *
 * PRRTE 3.0's daemon silently drops any piece of over 4 KiB, and prterun reads 8 KiB at a time. So
 * it is given a pipe from which each read takes one short packet. */
#pragma once

#include "base/base.h"

/* In mpirun: starts to copy stdin, and returns the descriptor that Hydra is to read. */
int paced_input_start_sender(void);

/* As paced_input_start_sender, for prterun. */
int paced_input_start_packets(void);

/* Takes the value of an EVENT_INPUT_TAKEN. */
void paced_input_record_taken(int total);

/* Ends Hydra's input, for which rank 0's shim waits. */
void paced_input_stop(void);

/* In rank 0's shim: starts to copy stdin to the descriptor, which is closed at the end. */
void paced_input_start_receiver(int descriptor);

void paced_input_wait_for_end(void);
