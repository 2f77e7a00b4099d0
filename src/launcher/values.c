#include "launcher/values.h"

#include "launcher/quit.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LEVEL_NAMES "hwthread, core, l1cache, l2cache, l3cache, numa, socket or node"

static const struct {
    const char *name;
    level value;
} levels[] = {
    {"none", LEVEL_NONE},    {"hwthread", LEVEL_THREAD}, {"core", LEVEL_CORE},
    {"l1cache", LEVEL_L1},   {"l2cache", LEVEL_L2},      {"l3cache", LEVEL_L3},
    {"numa", LEVEL_NUMA},    {"socket", LEVEL_PACKAGE},  {"package", LEVEL_PACKAGE},
    {"node", LEVEL_MACHINE}, {"slot", LEVEL_MACHINE},
};

/* Modifiers that ask Open MPI for what Weft always does. */
static const char *const idle_modifiers[] = {"oversubscribe", "overload-allowed", "if-supported",
                                             "span"};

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
    for (size_t index = 0; index < weft_length_of(levels); index++) {
        if (strcasecmp(name, levels[index].name) == 0) {
            return levels[index].value;
        }
    }
    return LEVEL_UNSET;
}

static bool is_idle_modifier(const char *name)
{
    for (size_t index = 0; index < weft_length_of(idle_modifiers); index++) {
        if (strcasecmp(name, idle_modifiers[index]) == 0) {
            return true;
        }
    }
    return false;
}

void parse_bind_to(placement_policy *policy, const char *text)
{
    char *copy = require_memory(strdup(text));
    char *rest = copy;
    policy->bind_to = find_level(next_field(&rest));
    bool valid = policy->bind_to != LEVEL_UNSET;
    while (valid && rest) {
        valid = is_idle_modifier(next_field(&rest));
    }
    if (!valid) {
        quit(STATUS_USAGE, "--bind-to is \"%s\". Give it none, " LEVEL_NAMES ".", text);
    }
    free(copy);
}

void parse_map_by(placement_policy *policy, const char *text)
{
    char *copy = require_memory(strdup(text));
    char *rest = copy;
    *policy = (placement_policy){.bind_to = policy->bind_to};

    const char *field = next_field(&rest);
    if (strcasecmp(field, "ppr") == 0) {
        policy->ranks_per_domain = parse_count("the N of --map-by ppr:N", next_field(&rest));
        field = next_field(&rest);
    }
    policy->map_by = *field || !rest ? find_level(field) : LEVEL_MACHINE;
    policy->cyclic = strcasecmp(field, "node") == 0 && !policy->ranks_per_domain;
    bool valid = policy->map_by >= LEVEL_THREAD;
    while (valid && rest) {
        field = next_field(&rest);
        if (strncasecmp(field, "PE=", 3) == 0) {
            policy->cores_per_rank = parse_count("the PE of --map-by", field + 3);
        } else {
            valid = is_idle_modifier(field);
        }
    }
    if (!valid) {
        quit(STATUS_USAGE,
             "--map-by is \"%s\". Give it [ppr:N:]LEVEL[:PE=N], where LEVEL is " LEVEL_NAMES ".",
             text);
    }
    free(copy);
}
