#include "transport/host_directory.h"

#include "base/error.h"
#include "buffer/host_copy.h"
#include "runtime/runtime.h"
#include "transport/shm/window_segment.h"

#include <stdalign.h>
#include <unistd.h>

/* The first rank has mapped it before its heartbeat's thread starts. The others map it only to name
 * a host in a message. */
static weft_window_segment segment;

int weft_host_record_new(bool lists, const void *address, size_t address_bytes,
                         weft_host_record **made)
{
    const int listed = lists ? weft_here.local_size : 0;
    const size_t name_bytes = strlen(weft_host_name()) + 1;
    const size_t bytes =
        weft_round_up(sizeof **made + listed * sizeof(int) + name_bytes + address_bytes,
                      alignof(weft_host_record));
    weft_host_record *record = *made = calloc(1, bytes);
    if (!record) {
        return weft_fail_memory(bytes);
    }
    *record = (weft_host_record){bytes, weft_host.control->own, listed};
    char *name = mempcpy(record->members, weft_here.local_members, listed * sizeof(int));
    weft_move(mempcpy(name, weft_host_name(), name_bytes), address, address_bytes);
    return MPI_SUCCESS;
}

void weft_host_record_enter(const weft_host_record *record)
{
    for (int index = 0; index < record->listed; index++) {
        weft_host.control->hosts[record->members[index]] = record->host;
    }
}

int weft_host_directory_store(const void *records, size_t bytes)
{
    segment = (weft_window_segment){.bytes = weft_round_up(bytes, getpagesize())};
    WEFT_TRY(weft_window_segment_reserve(&segment));
    WEFT_TRY(weft_window_segment_map(&segment, getpagesize()));
    WEFT_TRY(weft_window_segment_fill(&segment, 0, segment.bytes));
    memcpy(segment.address, records, bytes);
    weft_host.control->directory_place = segment.place;
    weft_host.control->directory_bytes = bytes;
    return MPI_SUCCESS;
}

static bool map(size_t bytes)
{
    segment = (weft_window_segment){.place = weft_host.control->directory_place,
                                    .bytes = weft_round_up(bytes, getpagesize())};
    if (weft_window_segment_map(&segment, getpagesize()) != MPI_SUCCESS) {
        weft_host_directory_unmap();
    }
    return segment.address;
}

const weft_host_record *weft_host_directory_next(const weft_host_record *record)
{
    const size_t bytes = weft_host.control->directory_bytes;
    if (bytes == 0 || (!segment.address && !map(bytes))) {
        return NULL;
    }
    const char *next = record ? (const char *)record + record->bytes : segment.address;
    return next < segment.address + bytes ? (const weft_host_record *)next : NULL;
}

const weft_host_record *weft_host_directory_find(int rank)
{
    WEFT_FOR_EACH_HOST(record) {
        if (record->host.first_rank == weft_host_of(rank).first_rank) {
            return record;
        }
    }
    return NULL;
}

void weft_host_directory_unmap(void)
{
    weft_window_segment_unmap(&segment);
    segment = (weft_window_segment){0};
}
