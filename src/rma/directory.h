/* A window's directory: what an origin must know about each rank's part. The ranks of a host share
 * one copy, in the window's segment, and nothing in it changes once the window has been made. */
#pragma once

#include "coll/plan.h"
#include "transport/shm/ipc.h"

/* The memory that a rank registers for RDMA. */
typedef enum {
    WEFT_REGION_PART,
    WEFT_REGION_LOCK, /* its fast lock (fast_lock.h) */
    WEFT_REGIONS,
} weft_window_region;

/* What every rank knows about a part. */
typedef struct {
    uint64_t addresses[WEFT_REGIONS]; /* in its owner */
    int64_t size;
    int64_t unit;
    bool has_rkey[WEFT_REGIONS];
    bool is_on_device;
    char rkeys[]; /* packed, one for each region */
} weft_part_record;

/* What only the ranks of its host know about it. */
typedef struct {
    uint64_t offset;  /* in the segment, if Weft has allocated it */
    bool is_exported; /* it is on a device, and `ipc` names it */
    weft_ipc_handle ipc;
    char address[]; /* its owner's on the network, if the window uses atomics there */
} weft_local_record;

typedef struct {
    const weft_partition *hosts; /* NULL if the ranks share a host */
    int own_rank;
    int size;
    size_t rkey_bytes; /* the room for each */
    size_t address_bytes;
    char *records; /* host after host */
    char *local_records;
} weft_directory;

/* How many of the ranks are on this host. */
int weft_directory_local_count(const weft_directory *directory);

/* A rank's place among those, or -1 if it is on another host. */
int weft_directory_local_place(const weft_directory *directory, int rank);

/* The rank at such a place. */
int weft_directory_local_member(const weft_directory *directory, int place);

/* The memory that a directory takes. It starts as zeros. */
size_t weft_directory_bytes(const weft_directory *directory);
void weft_directory_attach(weft_directory *directory, char *memory);

weft_part_record *weft_directory_record(const weft_directory *directory, int rank);

weft_local_record *weft_directory_local_record(const weft_directory *directory, int place);

/* Where a record has room for a region's packed rkey. */
static inline char *weft_directory_rkey(const weft_directory *directory, int rank,
                                        weft_window_region region)
{
    return weft_directory_record(directory, rank)->rkeys + region * directory->rkey_bytes;
}

/* Once each rank has written its own record, copies each host's records to the other hosts. Only
 * the hosts' leaders take part. */
void weft_directory_exchange(weft_plan *plan, const weft_directory *directory);
