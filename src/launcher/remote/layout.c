#include "launcher/remote/layout.h"

#include "launcher/placement.h"
#include "launcher/quit.h"
#include "launcher/ranges.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    host_share *shares;
    int count;
} share_list;

typedef struct {
    job_description *job;
    const named_hosts *named;
    const host_list *list;
    int uniform_slots; /* that the flags give every host, or 0 */
    int mapping_turn;  /* how many ranks a host gets at a time, or 0 to fill it */
    int ranking_turn;  /* the same, for numbering them afterwards */
    int *counts;       /* of the ranks that each host of `list` has so far */
    long size;
} planner;

static int check_size(long size)
{
    if (size > MOST_RANKS_ON_HOSTS) {
        quit(STATUS_USAGE,
             "the job asks for %ld ranks, but a host list takes up to %d. Start fewer.", size,
             MOST_RANKS_ON_HOSTS);
    }
    return (int)size;
}

/* ppr and span take the hosts to be like this machine. */
static void read_policy(planner *self)
{
    const placement_policy *policy = &self->job->policy;
    self->uniform_slots = self->job->ranks_per_host;
    int domains = 1;
    if (policy->ranks_per_domain || policy->span || policy->rank_by == RANK_BY_SPAN) {
        environment unchanged = {0};
        environment_merge(&unchanged, environ);
        hwloc_topology_t topology = placement_load_topology(policy);
        environ = unchanged.entries;
        domains = placement_count_domains(topology, policy);
        if (policy->ranks_per_domain && !self->uniform_slots) {
            self->uniform_slots = placement_capacity(topology, policy);
        }
    }
    const bool spans = policy->span && !policy->ranks_per_domain;
    self->mapping_turn = spans ? domains : policy->host_turn;
    if (policy->hosts_by == HOSTS_BY_RULE) {
        self->ranking_turn = policy->rank_by == RANK_AS_MAPPED ? self->mapping_turn
                             : policy->rank_by == RANK_BY_SPAN ? domains
                                                               : policy->rank_by == RANK_BY_NODE;
    }
}

static int number_of(const planner *self, const host *entry)
{
    const host *typed = hosts_find(&self->named->all, entry->name);
    const char *name = typed && typed->resolved_name ? typed->resolved_name : entry->name;
    return (int)(hosts_find(self->list, name) - self->list->hosts);
}

/* The slots of each host, to which those of its other names are added. */
static share_list count_slots(const planner *self, const host_list *hosts)
{
    share_list slots = {allocate(hosts->count, sizeof(host_share)), 0};
    host_share **by_host = allocate(self->list->count, sizeof(host_share *));
    for (const host *entry = hosts->hosts; entry < hosts->hosts + hosts->count; entry++) {
        const int number = number_of(self, entry);
        if (!by_host[number]) {
            by_host[number] = &slots.shares[slots.count++];
        }
        const int sum = by_host[number]->count + entry->slots;
        *by_host[number] = (host_share){number, self->uniform_slots ? self->uniform_slots : sum};
    }
    free(by_host);
    return slots;
}

static int sum_of(share_list list)
{
    long sum = 0;
    for (int index = 0; index < list.count; index++) {
        sum += list.shares[index].count;
    }
    return check_size(sum);
}

/* Deals `size` ranks into `room`, and adds them to `ranks`, which has the same hosts. */
static void add_dealt(share_list ranks, share_list room, int turn, int size)
{
    int *dealt = allocate(size, sizeof(int));
    rank_order_deal(room.shares, room.count, turn, size, dealt);
    for (int rank = 0; rank < size; rank++) {
        ranks.shares[dealt[rank]].count++;
    }
    free(dealt);
}

/* Ranks first take the slots that earlier programs have left. Then all the slots are filled as
 * often as they can be, and ranks beyond that are spread out. */
static share_list share_by_rule(planner *self, const host_group *group)
{
    const share_list slots = count_slots(self, &group->hosts);
    const share_list spare = {allocate(slots.count, sizeof(host_share)), slots.count};
    for (int index = 0; index < slots.count; index++) {
        const int left = slots.shares[index].count - self->counts[slots.shares[index].host];
        spare.shares[index].count = left > 0 ? left : 0;
    }
    const int total = (int)weft_max(sum_of(slots), 1);
    const int room = sum_of(spare);
    const int size = check_size(count_ranks(group->parts, group->part_count, room ? room : total));
    const int extra = size > room ? size - room : 0;
    placement_check_slots(&self->job->policy, size, room);

    const share_list ranks = {allocate(slots.count, sizeof(host_share)), slots.count};
    for (int index = 0; index < slots.count; index++) {
        const host_share slot = slots.shares[index];
        ranks.shares[index] = (host_share){slot.host, extra / total * slot.count};
    }
    add_dealt(ranks, spare, self->mapping_turn, size - extra);
    add_dealt(ranks, slots, self->mapping_turn ? self->mapping_turn : 1, extra % total);
    self->job->slots += room;
    free(spare.shares);
    free(slots.shares);
    return ranks;
}

/* Each mention of a host is one rank's. */
static share_list share_in_order(planner *self, const host_group *group)
{
    const host_list *hosts = &group->hosts;
    const long size = count_ranks(group->parts, group->part_count, hosts->mention_count);
    if (size > hosts->mention_count) {
        quit(STATUS_USAGE, "%s places %d of the %ld ranks. Add the others, or lower -n.",
             hosts->hosts->file ? hosts->hosts->file : "--host", hosts->mention_count, size);
    }
    share_list ranks = {allocate(size, sizeof(host_share)), 0};
    for (int rank = 0; rank < size; rank++) {
        const int number = number_of(self, &hosts->hosts[hosts->mentions[rank]]);
        if (rank == 0 || ranks.shares[ranks.count - 1].host != number) {
            ranks.shares[ranks.count++].host = number;
        }
        ranks.shares[ranks.count - 1].count++;
    }
    self->job->slots += hosts->mention_count;
    return ranks;
}

static share_list share_out(planner *self, const host_group *group)
{
    const bool by_rule = self->job->policy.hosts_by == HOSTS_BY_RULE;
    const share_list ranks = by_rule ? share_by_rule(self, group) : share_in_order(self, group);
    self->size = check_size(self->size + sum_of(ranks));
    for (int index = 0; index < ranks.count; index++) {
        self->counts[ranks.shares[index].host] += ranks.shares[index].count;
    }
    return ranks;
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

/* Gives the layout the hosts that have ranks. Returns each one's number among them. */
static int *keep_used_hosts(const planner *self, job_layout *layout)
{
    host *used = allocate(self->list->count, sizeof *used);
    int *numbers = allocate(self->list->count, sizeof(int));
    layout->hosts = used;
    layout->counts = allocate(self->list->count, sizeof(int));
    for (int index = 0; index < self->list->count; index++) {
        check_limit(&self->list->hosts[index], self->counts[index]);
        numbers[index] = layout->host_count;
        used[layout->host_count] = self->list->hosts[index];
        layout->counts[layout->host_count] = self->counts[index];
        layout->host_count += self->counts[index] > 0;
    }
    return numbers;
}

job_layout layout_plan(job_description *job, const named_hosts *named, const host_list *list)
{
    planner self = {job, named, list, .counts = allocate(list->count, sizeof(int))};
    read_policy(&self);
    const host_group whole = {*list, job->parts, job->part_count};
    const int group_count = (int)weft_max(named->group_count, 1);
    share_list *ranks = allocate(group_count, sizeof *ranks);
    for (int group = 0; group < group_count; group++) {
        ranks[group] = share_out(&self, named->group_count ? &named->groups[group] : &whole);
    }
    for (int index = 0; job->report_hosts && index < list->count; index++) {
        const host *entry = &list->hosts[index];
        placement_report_slots(entry->name, self.uniform_slots ? self.uniform_slots : entry->slots);
    }

    job_layout layout = {.size = (int)self.size};
    int *numbers = keep_used_hosts(&self, &layout);
    FILE *out = open_text(&layout.text);
    fprintf(out, "%d", self.ranking_turn);
    for (int group = 0; group < group_count; group++) {
        rank_order_print(out, ranks[group].shares, ranks[group].count, numbers);
        free(ranks[group].shares);
    }
    fclose(out);
    layout.order = rank_order_read(layout.text);
    free(numbers);
    free(ranks);
    free(self.counts);
    return layout;
}

void layout_report(const job_layout *layout)
{
    int **ranks = allocate(layout->host_count, sizeof(int *));
    int *counts = allocate(layout->host_count, sizeof(int));
    for (int rank = 0; rank < layout->size; rank++) {
        const int number = layout->order.hosts[rank];
        ranks[number] = make_room(ranks[number], counts[number], sizeof(int));
        ranks[number][counts[number]++] = rank;
    }
    for (int number = 0; number < layout->host_count; number++) {
        char *list = ranges_format(ranks[number], counts[number]);
        placement_report_ranks(layout->hosts[number].name, list);
        free(list);
        free(ranks[number]);
    }
    free(counts);
    free(ranks);
}

char *layout_list_ranks(const job_layout *layout, const char *separator, bool with_users)
{
    char *text;
    FILE *out = open_text(&text);
    for (int rank = 0; rank < layout->size; rank++) {
        fputs(rank ? separator : "", out);
        hosts_print(out, layout_host_of(layout, rank), with_users);
    }
    fclose(out);
    return text;
}

const host *layout_host_of(const job_layout *layout, int rank)
{
    return &layout->hosts[layout->order.hosts[rank]];
}
