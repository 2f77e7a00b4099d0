/* Open files, and the calls on them that move no data.
 *
 * A collective call first waits for the file's accesses. If it fails on any rank, it
 * fails on all, with one class. */
#pragma once

#include "engine/request.h"
#include "io/counter.h"
#include "io/disk.h"
#include "io/view.h"

enum {
    WEFT_BUFFERING_ON = 1,
    WEFT_BUFFERING_OFF,
};

/* A field that is 0 has not been given. */
typedef struct {
    int64_t buffer_size;
    int64_t nodes;
    int64_t buffering;
} weft_file_hints;

/* See shared.h. */
typedef struct {
    int counter;     /* which this era uses */
    int64_t start;   /* where it was when this era began */
    int64_t reached; /* the furthest that this rank has seen it in this era */
} weft_shared_pointer;

/* An access, and how it has moved this rank's pointer. Both places are 0 if it does not use it. */
typedef struct {
    weft_request *request;
    int64_t from;
    int64_t to;
} weft_started_access;

typedef struct weft_file {
    weft_object object;
    weft_comm *comm; /* private, for its collectives */
    int amode;
    weft_disk disk;
    int64_t block_size;  /* the greatest that any rank's file system gives */
    char *absolute_path; /* which still names it when the working folder has changed */
    weft_view view;
    int64_t pointer; /* this rank's, in etypes */
    weft_shared_pointer shared;
    weft_counters counters;
    bool atomic;
    weft_file_hints hints; /* the same on every rank */

    /* The latest access of each kind that is still under way, or NULL (access.h). */
    struct weft_access *last_independent;
    struct weft_access *last_collective;

    struct weft_two_phase *two_phase; /* made for the first access that needs it */
    weft_started_access split;        /* the split collective that has begun, and its kind */
    int split_how;
} weft_file;

/* Collective calls. A rank passes any error that it has found in the arguments as `refusal`. */

int weft_file_open(weft_comm *comm, const char *path, int amode, weft_file **made, int refusal);

/* Afterwards the file can only be freed, whether or not this fails. */
int weft_file_close(weft_file *file);

int weft_file_sync(weft_file *file);
int weft_file_set_size(weft_file *file, int64_t size);
int weft_file_preallocate(weft_file *file, int64_t size);
int weft_file_set_atomicity(weft_file *file, int atomic);
int weft_file_set_view(weft_file *file, int64_t displacement, weft_datatype *etype,
                       weft_datatype *filetype, const char *datarep, int refusal);

/* Where ranks give different values, the greatest holds. */
int weft_file_take_hints(weft_file *file, weft_file_hints given, int refusal);

/* Local calls. */

void weft_file_free(weft_file *file);

/* Its size, once this rank's independent accesses have ended. */
int weft_file_size(weft_file *file, int64_t *size);

/* Waits for the independent accesses to every open file, whose requests may have been freed. */
int weft_files_finish(void);

/* The size of a collective access's windows, and how many ranks hold one. */
size_t weft_file_window_size(const weft_file *file);
int weft_file_aggregators(const weft_file *file);

/* Whether this rank's accesses may meet those of others at a server, and not in one page cache. */
static inline bool weft_file_is_remote(const weft_file *file)
{
    return file->comm->group->map || file->disk.direct;
}

/* The bytes within which ranks' accesses hinder each other: a server locks and stores whole blocks.
 */
static inline int64_t weft_file_grain(const weft_file *file)
{
    return weft_file_is_remote(file) ? file->block_size : 1;
}

/* Both check that the file's mode allows a call. */
int weft_file_check_direction(const weft_file *file, bool writing);
int weft_file_check_seekable(const weft_file *file);

/* Where a seek would put a pointer that is at `current`. */
int weft_file_seek_from(weft_file *file, int64_t current, int64_t offset, int whence,
                        int64_t *place);
