#include "launcher/remote/layout.h"

#include "launcher/placement.h"
#include "launcher/quit.h"

#include <stdlib.h>
#include <unistd.h>

/* Returns the hosts of the first `size` ranks, of which a host takes at most its share. */
static int *deal(const int *shares, int host_count, bool cyclic, int size)
{
    int *order = allocate(size, sizeof(int));
    int *open = allocate(host_count, sizeof(int)); /* the hosts that still have room */
    for (int index = 0; index < host_count; index++) {
        open[index] = index;
    }
    int rank = 0;
    for (int round = 1; rank < size; round++) {
        int still_open = 0;
        for (int index = 0; index < host_count; index++) {
            const int share = shares[open[index]];
            for (int taken = 0; taken < (cyclic ? 1 : share) && rank < size; taken++) {
                order[rank++] = open[index];
            }
            if (share > round) {
                open[still_open++] = open[index];
            }
        }
        host_count = still_open;
    }
    free(open);
    return order;
}

/* The slots that the flags give every host, or 0. ppr takes the hosts to be like this machine. */
static int slots_from_flags(const job_description *job)
{
    if (job->ranks_per_host || !job->policy.ranks_per_domain) {
        return job->ranks_per_host;
    }
    environment unchanged = {0};
    environment_merge(&unchanged, environ);
    hwloc_topology_t topology = placement_load_topology();
    environ = unchanged.entries;
    return placement_capacity(topology, &job->policy);
}

static int check_size(long size)
{
    if (size > MOST_RANKS_ON_HOSTS) {
        quit(STATUS_USAGE,
             "the job asks for %ld ranks, but a host list takes up to %d. Start fewer.", size,
             MOST_RANKS_ON_HOSTS);
    }
    return (int)size;
}

static void check_limit(const host *entry, int ranks)
{
    if (entry->most_slots && ranks > entry->most_slots) {
        hosts_refuse(entry,
                     "%s would get %d ranks, but has max_slots=%d. Start fewer ranks, or give the "
                     "hosts more slots.",
                     entry->name, ranks, entry->most_slots);
    }
}

job_layout layout_plan(job_description *job, const host_list *list)
{
    const int uniform = slots_from_flags(job);
    const int total = uniform ? check_size((long)uniform * list->count) : list->slots;
    job_layout layout = {
        .size = check_size(job_count_ranks(job, total)),
        .hosts = list->hosts,
        .counts = allocate(list->count, sizeof(int)),
        .cyclic = job->policy.cyclic,
    };
    /* All the slots are filled as often as they can be, and ranks beyond that are spread out. */
    const int fillings = layout.size / total;
    const int rest = layout.size % total;
    int *slots = allocate(list->count, sizeof(int));
    for (int index = 0; index < list->count; index++) {
        slots[index] = uniform ? uniform : list->hosts[index].slots;
        layout.counts[index] = fillings * slots[index];
    }
    int *order = deal(slots, list->count, layout.cyclic || fillings > 0, rest);
    for (int rank = 0; rank < rest; rank++) {
        layout.counts[order[rank]]++;
    }
    for (int index = 0; index < list->count && layout.counts[index] > 0; index++) {
        check_limit(&list->hosts[index], layout.counts[index]);
        layout.host_count++;
    }
    free(order);
    free(slots);
    return layout;
}

char *layout_list_ranks(const job_layout *layout, const char *separator, bool with_users)
{
    char *text;
    FILE *out = open_text(&text);
    int *order = deal(layout->counts, layout->host_count, layout->cyclic, layout->size);
    for (int rank = 0; rank < layout->size; rank++) {
        fputs(rank ? separator : "", out);
        hosts_print(out, &layout->hosts[order[rank]], with_users);
    }
    fclose(out);
    free(order);
    return text;
}

rank_place layout_place(const job_layout *layout, int rank)
{
    int *order = deal(layout->counts, layout->host_count, layout->cyclic, rank + 1);
    rank_place place = {rank, layout->size, 0, layout->counts[order[rank]]};
    for (int earlier = 0; earlier < rank; earlier++) {
        place.local_rank += order[earlier] == order[rank];
    }
    free(order);
    return place;
}

const host *layout_host_of(const job_layout *layout, int rank)
{
    int *order = deal(layout->counts, layout->host_count, layout->cyclic, rank + 1);
    const host *found = &layout->hosts[order[rank]];
    free(order);
    return found;
}
