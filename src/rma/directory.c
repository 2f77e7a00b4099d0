#include "rma/directory.h"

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

/* Sends or receives the records of `count` hosts from `first` on, going round at the end. */
static void move_hosts(weft_plan *plan, const weft_directory *directory, int first, int count,
                       void (*move)(weft_plan *, weft_buffer, int), int peer)
{
    const int *starts = directory->hosts->starts;
    const size_t unit = record_bytes(directory);
    while (count > 0) {
        const int end = (int)weft_min(first + count, plan->size);
        const size_t bytes = (starts[end] - starts[first]) * unit;
        move(plan, weft_bytes(directory->records + starts[first] * unit, bytes), peer);
        count -= end - first;
        first = 0;
    }
}

/* A doubling allgather that needs no scratch, which would be as long as the directory.
 * Cost: log h * latency + n / bandwidth, for h hosts. */
void weft_directory_exchange(weft_plan *plan, const weft_directory *directory)
{
    const weft_team leaders = weft_team_across(directory->hosts, directory->own_rank, 0);
    if (leaders.rank < 0) {
        return;
    }
    weft_plan_narrow(plan, leaders);
    for (int held = 1; held < leaders.size; held *= 2) {
        const int count = (int)weft_min(held, leaders.size - held);
        const int ahead = (leaders.rank + held) % leaders.size;
        const int behind = (leaders.rank + leaders.size - held) % leaders.size;
        move_hosts(plan, directory, ahead, count, weft_plan_recv, ahead);
        move_hosts(plan, directory, leaders.rank, count, weft_plan_send, behind);
        weft_plan_wait(plan);
    }
    weft_plan_widen(plan);
}
