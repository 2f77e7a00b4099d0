#include "launcher/values.h"

#include "launcher/quit.h"
#include "launcher/ranges.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LEVEL_NAMES "hwthread, core, l1cache, l2cache, l3cache, numa, socket or node"

enum {
    MOST_LISTS = 1 << 16 /* of processors, for the ranks of one host */
};

/* Intel's names are for I_MPI_PIN_DOMAIN. */
static const char *const level_names[] = {
    [LEVEL_NONE] = "none",
    [LEVEL_THREAD] = "hwthread",
    [LEVEL_CORE] = "core",
    [LEVEL_L1] = "l1cache l1 cache1",
    [LEVEL_L2] = "l2cache l2 cache2",
    [LEVEL_L3] = "l3cache l3 cache3",
    [LEVEL_NUMA] = "numa",
    [LEVEL_PACKAGE] = "socket package sock",
    [LEVEL_MACHINE] = "node slot machine board",
};

/* Modifiers that ask Open MPI for what Weft always does. */
#define IDLE_MODIFIERS "oversubscribe overload-allowed overload if-supported span noinherit"

bool is_among(const char *word, const char *choices)
{
    while (*choices) {
        const size_t length = strcspn(choices, " ");
        if (strlen(word) == length && strncasecmp(word, choices, length) == 0) {
            return true;
        }
        choices += length + (choices[length] == ' ');
    }
    return false;
}

int parse_count(const char *name, const char *text)
{
    char *end;
    const long long number = strtoll(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || number < 1 || number > INT_MAX) {
        quit(STATUS_USAGE, "%s is \"%s\". Give it a whole number from 1 to %d.", name, text,
             INT_MAX);
    }
    return (int)number;
}

/* Takes the next field from `*rest`, which is NULL after the last. */
static const char *next_field(char **rest)
{
    return *rest ? strsep(rest, ":,") : "";
}

static level find_level(const char *name)
{
    for (level each = LEVEL_NONE; each <= LEVEL_MACHINE; each++) {
        if (is_among(name, level_names[each])) {
            return each;
        }
    }
    return LEVEL_UNSET;
}

static bool begins_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

static void add_list(cpu_lists *listed, char *list)
{
    if (listed->count == MOST_LISTS) {
        quit(STATUS_USAGE, "processors are listed for over %d ranks of a host. List fewer.",
             MOST_LISTS);
    }
    listed->lists = make_room(listed->lists, listed->count, sizeof list);
    listed->lists[listed->count++] = list;
}

/* Hydra's form, as in "0+2,4-7,1x2": commas part the ranks, and xN repeats an entry. */
static void parse_user_binding(placement_policy *policy, const char *text)
{
    policy->listed = (cpu_lists){.physical = true};
    policy->bind_to = LEVEL_UNSET;
    for (char *rest = format_text("%s", text); rest;) {
        char *repeats = strsep(&rest, ",");
        char *list = strsep(&repeats, "x");
        for (char *plus; (plus = strchr(list, '+'));) {
            *plus = ',';
        }
        if (ranges_highest(list) < 0) {
            quit(STATUS_USAGE,
                 "-bind-to is \"user:%s\". Give it each rank's CPUs, as in user:0,1 or "
                 "user:0+2,4-7.",
                 text);
        }
        for (int left = repeats ? parse_count("the xN of -bind-to", repeats) : 1; left > 0;
             left--) {
            add_list(&policy->listed, list);
        }
    }
}

/* Takes the N of Hydra's LEVEL:N, which is how many of them a rank gets. */
static void take_width(placement_policy *policy, level named, const char *flag, const char *field)
{
    const int width = parse_count(flag, field);
    if (named == LEVEL_THREAD || named == LEVEL_CORE) {
        policy->cores_per_rank = width;
    } else if (width > 1) {
        quit(STATUS_USAGE,
             "%s asks for %d of something larger than a core. Give the number of cores, as in "
             "core:8.",
             flag, width);
    }
}

void parse_bind_to(placement_policy *policy, const char *text)
{
    if (begins_with(text, "user:")) {
        parse_user_binding(policy, text + strlen("user:"));
        return;
    }
    char *copy = require_memory(strdup(text));
    char *rest = copy;
    const char *field = next_field(&rest);
    const bool is_cpu_set = is_among(field, "cpu-list cpulist");
    policy->bind_to = is_cpu_set ? LEVEL_MACHINE : find_level(field);
    bool valid = policy->bind_to != LEVEL_UNSET;
    while (valid && rest) {
        field = next_field(&rest);
        if (isdigit((unsigned char)*field)) {
            take_width(policy, policy->bind_to, "--bind-to", field);
        } else if (is_cpu_set && is_among(field, "ordered")) {
            policy->ordered = true;
        } else {
            valid = is_among(field, IDLE_MODIFIERS);
        }
    }
    if (!valid) {
        quit(STATUS_USAGE, "--bind-to is \"%s\". Give it none, " LEVEL_NAMES ".", text);
    }
    free(copy);
}

void parse_cpu_set(placement_policy *policy, const char *name, const char *text)
{
    if (ranges_highest(text) < 0) {
        quit(STATUS_USAGE, "%s is \"%s\". Give it cores as in 0-3,8.", name, text);
    }
    policy->cpu_set = text;
}

static bool take_map_modifier(placement_policy *policy, const char *field)
{
    if (begins_with(field, "PE=")) {
        policy->cores_per_rank = parse_count("the PE of --map-by", field + strlen("PE="));
    } else if (isdigit((unsigned char)*field)) {
        take_width(policy, policy->map_by, "--map-by", field);
    } else if (is_among(field, "hwtcpus corecpus")) {
        policy->counts_threads = is_among(field, "hwtcpus");
    } else if (is_among(field, "oversubscribe nooversubscribe")) {
        policy->no_oversubscribe = is_among(field, "nooversubscribe");
    } else if (is_among(field, "span")) {
        policy->span = true;
    } else if (is_among(field, "ordered")) {
        policy->ordered = true;
    } else {
        return is_among(field, IDLE_MODIFIERS);
    }
    return true;
}

/* Takes what comes before the modifiers of --map-by, and returns whether it is valid. */
static bool take_mapping(placement_policy *policy, char **rest)
{
    if (begins_with(*rest, "pe-list=")) {
        parse_cpu_set(policy, "the pe-list of --map-by", strsep(rest, ":") + strlen("pe-list="));
        return true;
    }
    const char *field = next_field(rest);
    if (!*field) {
        return *rest != NULL;
    }
    if (is_among(field, "seq rankfile")) {
        policy->hosts_by = is_among(field, "seq") ? HOSTS_BY_SEQUENCE : HOSTS_BY_RANK_FILE;
        return true;
    }
    policy->ranks_per_domain = 0;
    if (is_among(field, "ppr")) {
        policy->ranks_per_domain = parse_count("the N of --map-by ppr:N", next_field(rest));
        field = next_field(rest);
    }
    policy->map_by = find_level(field);
    policy->host_turn = is_among(field, "node") && !policy->ranks_per_domain;
    return policy->map_by >= LEVEL_THREAD;
}

void parse_map_by(placement_policy *policy, const char *text)
{
    char *rest = require_memory(strdup(text));
    bool valid = take_mapping(policy, &rest);
    while (valid && rest) {
        if (policy->hosts_by != HOSTS_BY_RULE && begins_with(rest, "file=")) {
            policy->file = strsep(&rest, ":") + strlen("file=");
        } else {
            valid = take_map_modifier(policy, next_field(&rest));
        }
    }
    if (!valid) {
        quit(STATUS_USAGE,
             "--map-by is \"%s\". Give it [ppr:N:]LEVEL[:PE=N], where LEVEL is " LEVEL_NAMES
             "; or seq, rankfile:file=FILE or pe-list=LIST.",
             text);
    }
}

void parse_rank_by(placement_policy *policy, const char *text)
{
    static const char *const orders[] = {
        [RANK_AS_MAPPED] = "", [RANK_BY_SLOT] = "slot", [RANK_BY_FILL] = "fill",
        [RANK_BY_LEVEL] = "",  [RANK_BY_SPAN] = "span", [RANK_BY_NODE] = "node",
    };
    for (rank_numbering order = 0; order < weft_length_of(orders); order++) {
        if (is_among(text, orders[order])) {
            policy->rank_by = order;
            return;
        }
    }
    policy->rank_by = RANK_BY_LEVEL;
    policy->rank_level = find_level(text);
    if (policy->rank_level < LEVEL_THREAD) {
        quit(STATUS_USAGE, "--rank-by is \"%s\". Give it slot, fill, span, " LEVEL_NAMES ".", text);
    }
}

void parse_membind(const char *text)
{
    if (!is_among(text, "none firsttouch")) {
        quit(STATUS_USAGE,
             "Weft cannot do what -membind %s asks. Put numactl --membind=NODES or "
             "--interleave=NODES before the program.",
             text);
    }
}

/* A variable that the flags give the first program, or NULL. */
static const char *given_variable(const job_description *job, const char *name)
{
    const char *own = environment_get(&job->parts[0].variables, name);
    return own ? own : environment_get(&job->variables, name);
}

/* Intel's mpiexec binds each rank to a domain, which is a level or a number of hardware threads.
 * Returns whether Weft has the one that is named. */
static bool take_pin_domain(job_description *job, const char *text)
{
    placement_policy *policy = &job->policy;
    char *layout = format_text("%s", text);
    const char *size = strsep(&layout, ":");
    if (layout && !is_among(layout, "compact")) {
        return false;
    }
    if (is_among(size, "omp")) {
        const char *given = given_variable(job, "OMP_NUM_THREADS");
        const char *threads = given ? given : getenv("OMP_NUM_THREADS");
        size = threads && *threads ? threads : "node";
    }
    number_range threads;
    if (ranges_take(&size, &threads) && threads.first > 0) {
        policy->cores_per_rank = threads.first;
        policy->counts_threads = true;
        policy->may_get_fewer = true;
        return true;
    }
    policy->bind_to = find_level(size);
    return policy->bind_to != LEVEL_UNSET || is_among(size, "auto");
}

static void list_each_of_cpu_set(placement_policy *policy)
{
    const char *rest = policy->cpu_set;
    if (!rest) {
        quit(STATUS_USAGE, "\"ordered\" needs a list of cores. Add --cpu-list, as in 0,2,4.");
    }
    policy->listed = (cpu_lists){0};
    for (number_range range; ranges_take(&rest, &range); rest += *rest == ',') {
        for (int number = range.first; number <= range.last; number++) {
            add_list(&policy->listed, format_text("%d", number));
        }
    }
    policy->cpu_set = NULL;
    policy->bind_to = policy->bind_to == LEVEL_MACHINE ? LEVEL_UNSET : policy->bind_to;
}

void settle_placement(job_description *job)
{
    placement_policy *policy = &job->policy;
    if (policy->hosts_by == HOSTS_BY_RANK_FILE && !policy->file) {
        quit(STATUS_USAGE, "--map-by rankfile names no file. Write --map-by rankfile:file=FILE.");
    }
    if (policy->ordered) {
        list_each_of_cpu_set(policy);
    }
    const bool is_listed = policy->listed.count || policy->hosts_by == HOSTS_BY_RANK_FILE;
    const bool is_listed_twice = policy->listed.count && policy->hosts_by == HOSTS_BY_RANK_FILE;
    if (is_listed_twice || (is_listed && (policy->cores_per_rank || policy->cpu_set))) {
        quit(STATUS_USAGE, "each rank's processors are listed, so PE=, --cpu-set or a second list "
                           "cannot apply. Leave out one or the other.");
    }
    if (policy->hosts_by != HOSTS_BY_RULE &&
        (policy->rank_by > RANK_BY_SLOT || job->ranks_per_host)) {
        quit(STATUS_USAGE, "a file gives each rank's host, so --rank-by and -ppn cannot apply. "
                           "Leave out one or the other.");
    }
    const char *domain = given_variable(job, "I_MPI_PIN_DOMAIN");
    if (domain && !is_listed && !policy->bind_to && !policy->map_by && !policy->cores_per_rank &&
        !take_pin_domain(job, domain)) {
        job->ignored_pin_domain = domain;
    }
}
