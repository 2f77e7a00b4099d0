/* Whether a file's ranks see each other's locks. A file system may keep each host's locks to that
 * host, and not say so.
 *
 * Only calls that need locks ask. On NFS 3 even a lock call that is not to wait does so while the
 * server's lock manager is out of reach or has just restarted. */
#pragma once

#include "io/file.h"

/* Collective. Checks that every rank sees the locks on the data, for atomic mode. */
int weft_locks_check_all(weft_file *file);

/* Checks, with no help from other ranks, that this one shares locks on `disk` with every rank that
 * has been or will be admitted. It uses a byte for each rank, from `start` on. No rank may close
 * `disk` while another may yet call this. */
int weft_locks_admit(const weft_file *file, weft_disk *disk, int64_t start);

/* The error for a `purpose`, such as "atomic mode", that the lack of locks defeats. */
int weft_locks_fail(const weft_file *file, const char *purpose);
