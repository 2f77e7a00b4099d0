#include "launcher/remote/named_hosts.h"

#include "launcher/quit.h"
#include "launcher/remote/rank_file.h"

static bool has_hosts(const job_part *part)
{
    return part->hosts.names || part->hosts.file;
}

static host_list read_source(host_source source)
{
    host_list list = {0};
    if (source.names) {
        hosts_read_flag(&list, source.names);
    } else if (source.file) {
        hosts_read_file(&list, source.file);
    }
    return list;
}

/* A program with no list joins the group of the one before it. */
static named_hosts read_groups(const job_description *job)
{
    named_hosts named = {.groups = allocate(job->part_count, sizeof(host_group))};
    for (job_part *part = job->parts; part < job->parts + job->part_count; part++) {
        if (part == job->parts || has_hosts(part)) {
            named.groups[named.group_count++] = (host_group){read_source(part->hosts), part, 0};
        }
        named.groups[named.group_count - 1].part_count++;
    }
    return named;
}

/* The first program's list, if it has one, is what +nN counts in. */
static void read_order(named_hosts *named, placement_policy *policy,
                       host_list (*find_default)(void))
{
    host_list *hosts = &named->groups[0].hosts;
    if (policy->file && named->group_count > 1) {
        quit(STATUS_USAGE,
             "%s gives every rank's host, so a program cannot have hosts of its own. Leave out "
             "one or the other.",
             policy->file);
    }
    if (policy->hosts_by == HOSTS_BY_RANK_FILE) {
        *hosts = rank_file_read(policy->file, *hosts, find_default, &policy->listed);
    } else if (policy->file) {
        *hosts = read_source((host_source){.file = policy->file});
    } else if (hosts->count == 0) {
        quit(STATUS_USAGE, "--map-by seq needs a line for each rank. Add --hostfile FILE.");
    }
}

named_hosts named_hosts_read(job_description *job, host_list (*find_default)(void))
{
    named_hosts named = read_groups(job);
    if (job->policy.hosts_by != HOSTS_BY_RULE) {
        read_order(&named, &job->policy, find_default);
    }
    if (named.groups[0].hosts.count == 0 && named.group_count == 1) {
        named.group_count = 0;
    } else if (named.groups[0].hosts.count == 0) {
        named.groups[0].hosts = find_default();
    }
    for (const host_group *group = named.groups; group < named.groups + named.group_count;
         group++) {
        for (int index = 0; index < group->hosts.count; index++) {
            if (!hosts_find(&named.all, group->hosts.hosts[index].name)) {
                hosts_add(&named.all, group->hosts.hosts[index]);
            }
        }
    }
    return named;
}
