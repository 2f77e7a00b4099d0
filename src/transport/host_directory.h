/* The directory: a record of each host of the job, which a host holds once, in its shared file.
 *
 * It is there from when a job with several hosts has joined (comm/join.h). With it, the launcher is
 * never asked where a rank runs, which it could not answer across a link that is cut. */
#pragma once

#include "transport/host.h"

#include <string.h>

/* Records are laid end to end. */
typedef struct {
    uint32_t bytes; /* of the whole record */
    weft_host_info host;
    int listed;
    int members[]; /* so many of the host's ranks, then its name, and then an address */
} weft_host_record;

/* Makes this host's record, with or without the list of its ranks. The caller frees it. */
int weft_host_record_new(bool lists, const void *address, size_t address_bytes,
                         weft_host_record **made);

static inline const char *weft_host_record_name(const weft_host_record *record)
{
    return (const char *)(record->members + record->listed);
}

static inline const char *weft_host_record_address(const weft_host_record *record)
{
    return strchr(weft_host_record_name(record), '\0') + 1;
}

/* Enters the record's ranks in the table behind weft_host_of. */
void weft_host_record_enter(const weft_host_record *record);

/* Makes a copy of every host's record this host's directory. Only its first rank calls it. */
int weft_host_directory_store(const void *records, size_t bytes);

/* The record after another, or after NULL the first. It is NULL at the end, and without a
 * directory. */
const weft_host_record *weft_host_directory_next(const weft_host_record *record);

#define WEFT_FOR_EACH_HOST(record)                                                    \
    for (const weft_host_record *(record) = weft_host_directory_next(NULL); (record); \
         (record) = weft_host_directory_next(record))

/* The record of a rank's host, or NULL without a directory. */
const weft_host_record *weft_host_directory_find(int rank);

void weft_host_directory_unmap(void);
