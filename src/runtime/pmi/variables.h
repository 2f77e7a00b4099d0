/* The variables by which a launcher offers PMI-1: a descriptor in PMI_FD, with PMI_RANK and
 * PMI_SIZE, or Hydra's HOST:PORT in PMI_PORT, with PMI_ID. */
#pragma once

#include "base/plain.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The number that a text is, or -1 if it is NULL, negative or not a number. */
static inline int weft_pmi_number(const char *text)
{
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return number >= 0 && number <= INT_MAX && end > text && !*end ? (int)number : -1;
}

/* The descriptor in PMI_FD, or -1 unless that is an open socket. */
static inline int weft_pmi_descriptor(struct stat *status)
{
    const int descriptor = weft_pmi_number(getenv("PMI_FD"));
    return descriptor >= 0 && fstat(descriptor, status) == 0 && S_ISSOCK(status->st_mode)
               ? descriptor
               : -1;
}

/* A name that is equal for the processes of a host that have been offered the same connection. */
static inline weft_phrase weft_pmi_connection_name(void)
{
    struct stat status;
    const uint64_t inode = weft_pmi_descriptor(&status) >= 0 ? status.st_ino : 0;
    return weft_phrase_of("pmi/%" PRIu64 "/%s/%s", inode, getenv("PMI_ID") ?: "",
                          getenv("PMI_PORT") ?: "");
}
