/* Weft has a library for each ABI, and each is a whole MPI. Python may load both into one process.
 */
#pragma once

/* Fails if the program has initialised the other one. */
int weft_refuse_other_abi(void);
