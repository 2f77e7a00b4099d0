/* What the tests of files share: a folder of their own, and a watch on the library's system calls.
 */
#pragma once

#include "support/ranks.h"

#include <sys/types.h>

#define WORLD MPI_COMM_WORLD
#define OK(call) EXPECT_EQUAL(class_of(call), MPI_SUCCESS)

#define SCRATCH (MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE)

/* A path in the folder, the same on every rank. */
extern char path[];

/* Making and removing the folder are collective. The folder must be empty when it is removed. */
void make_folder(void);
void remove_folder(void);

/* Opens `path` with two hints, each of which is left out if it is 0. */
MPI_File open_with(MPI_Comm comm, int amode, int buffer_size, int nodes);

/* Opens a new file there on every rank, which is deleted when it is closed. */
MPI_File open_scratch(void);

/* Without MPI. Reading gives the size. */
void write_plainly(const void *data, size_t bytes);
size_t read_plainly(void *data, size_t room);

/* A committed type that shows this rank `length` of every `size * length` of `old`. */
MPI_Datatype dealt_out(int length, MPI_Datatype old);

/* Whether a descriptor is open on `path`. */
bool is_scratch_file(int descriptor);

/* Sees each pread and pwrite on `path` first. It gives how many bytes to move, or minus an errno.
 */
typedef ssize_t watcher(bool writing, off_t position, size_t bytes);
extern watcher *watch;

/* How often `path` has been flushed, and the errno with which that fails, or 0. */
extern int flushes;
extern int flush_error;
