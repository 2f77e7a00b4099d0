/* From the name that a program gives to the file that it means. */
#pragma once

/* The name without the prefix, such as "ufs:", with which it may choose a driver of ROMIO's. */
const char *weft_name_without_prefix(const char *name);

/* Has an NFS client forget what it has cached of the names on this path, if they have changed.
 * Otherwise it can miss a file that another client has just made, or open one that has been
 * renamed. It only asks the system, and so needs no lock. */
void weft_name_revalidate(const char *path);
