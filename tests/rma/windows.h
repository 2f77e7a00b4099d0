/* What the tests of windows share. */
#pragma once

#include "support/ranks.h"

enum {
    FLAVORS = 4
};

extern const int flavors[FLAVORS];

/* A window of zeros. */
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

/* Zeros for the program's own windows and buffers: host.c's on the host, and device.c's on a GPU.
 */
void *new_memory(size_t bytes);
void free_memory(void *memory, size_t bytes);
void copy_memory(void *to, const void *from, size_t bytes);
