/* From the name that a program gives to the file that it means. */
#pragma once

#include <stdbool.h>

/* The name without the prefix, such as "ufs:", with which it may choose a driver of ROMIO's. */
const char *weft_name_without_prefix(const char *name);

/* Has an NFS client forget what it has cached of the names on this path, if they have changed.
 * Otherwise it can miss a file that another client has just made, or open one that has been
 * renamed. Returns false if the path is not on NFS. It only asks the system, and needs no lock. */
bool weft_name_revalidate(const char *path);
