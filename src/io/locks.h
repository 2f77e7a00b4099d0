/* Whether a file's ranks see each other's locks. A file system may keep each host's locks to that
 * host, and not say so.
 *
 * Only calls that need locks ask. On NFS 3 even a lock call that is not to wait does so while the
 * server's lock manager is out of reach or has just restarted. */
#pragma once

#include "io/file.h"

/* Collective. Checks that every rank sees the locks on the data, for atomic mode. */
int weft_locks_check_all(weft_file *file);
