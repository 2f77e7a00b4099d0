/* What the tests of windows share. */
#pragma once

#include "support/ranks.h"

enum {
    FLAVORS = 4
};

extern const int flavors[FLAVORS];

/* A window of zeros. With TEST_FINE_GRAINED set, it has the hint for short accumulates. */
typedef struct {
    MPI_Win win;
    MPI_Comm comm; /* MPI_COMM_WORLD, or for a shared window the ranks of this host */
    int rank;
    int size;
    int flavor;
    void *base;
    size_t bytes;
    MPI_Aint *starts; /* the target_disp of each rank's first byte, in units of a byte */
} window;

window open_window(int flavor, size_t bytes);
void close_window(window *closed);

/* The messages that this rank has sent, by the performance variable of that name. */
void start_counting_messages(const char *name);
unsigned long long messages_sent(void);
void stop_counting_messages(void);

/* Zeros for the program's own windows and buffers: host.c's on the host, and device.c's on a GPU.
 */
void *new_memory(size_t bytes);
void free_memory(void *memory, size_t bytes);
void copy_memory(void *to, const void *from, size_t bytes);
