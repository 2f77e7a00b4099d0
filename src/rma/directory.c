#include "rma/directory.h"

#include "coll/algorithms.h"

static size_t record_bytes(const weft_directory *directory)
{
    return weft_round_up(offsetof(weft_part_record, rkeys) + WEFT_REGIONS * directory->rkey_bytes,
                         _Alignof(weft_part_record));
}

int weft_directory_local_count(const weft_directory *directory)
{
    const weft_partition *hosts = directory->hosts;
    return hosts ? weft_team_within(hosts, directory->own_rank).size : directory->size;
}

int weft_directory_local_place(const weft_directory *directory, int rank)
{
    const weft_partition *hosts = directory->hosts;
    if (!hosts) {
        return rank;
    }
    return hosts->part_of[rank] == hosts->part_of[directory->own_rank] ? hosts->place_of[rank] : -1;
}

int weft_directory_local_member(const weft_directory *directory, int place)
{
    if (!directory->hosts) {
        return place;
    }
    const weft_team host = weft_team_within(directory->hosts, directory->own_rank);
    return weft_team_member(&host, place);
}

static size_t local_record_bytes(const weft_directory *directory)
{
    return weft_round_up(sizeof(weft_local_record) + directory->address_bytes,
                         _Alignof(weft_local_record));
}

static size_t local_bytes(const weft_directory *directory)
{
    return weft_directory_local_count(directory) * local_record_bytes(directory);
}

size_t weft_directory_bytes(const weft_directory *directory)
{
    return local_bytes(directory) + directory->size * record_bytes(directory);
}

void weft_directory_attach(weft_directory *directory, char *memory)
{
    directory->local_records = memory;
    directory->records = memory + local_bytes(directory);
}

weft_part_record *weft_directory_record(const weft_directory *directory, int rank)
{
    const weft_partition *hosts = directory->hosts;
    const int index = hosts ? hosts->starts[hosts->part_of[rank]] + hosts->place_of[rank] : rank;
    return (weft_part_record *)(directory->records + index * record_bytes(directory));
}

weft_local_record *weft_directory_local_record(const weft_directory *directory, int place)
{
    return (weft_local_record *)(directory->local_records + place * local_record_bytes(directory));
}

/* The allgather is in place, since scratch would be as long as the directory. */
void weft_directory_exchange(weft_plan *plan, const weft_directory *directory)
{
    const weft_team leaders = weft_team_across(directory->hosts, directory->own_rank, 0);
    if (leaders.rank < 0) {
        return;
    }
    weft_plan_narrow(plan, leaders);
    const size_t unit = record_bytes(directory);
    weft_blocks by_host =
        weft_equal_blocks(weft_bytes(directory->records, directory->size * unit), unit);
    by_host.starts = directory->hosts->starts;
    weft_allgather_doubling(plan, weft_block(by_host, leaders.rank), by_host);
    weft_plan_widen(plan);
}
