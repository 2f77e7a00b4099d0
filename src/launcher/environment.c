#include "launcher/environment.h"

#include "launcher/quit.h"

#include <stdlib.h>
#include <string.h>

/* The index of the variable named by `text` up to any '=', or the count if there is none. */
static size_t find(const environment *variables, const char *text)
{
    const size_t length = strcspn(text, "=");
    for (size_t index = 0; index < variables->count; index++) {
        const char *entry = variables->entries[index];
        if (strncmp(entry, text, length) == 0 && entry[length] == '=') {
            return index;
        }
    }
    return variables->count;
}

void environment_put(environment *variables, const char *entry)
{
    const size_t index = find(variables, entry);
    if (index < variables->count) {
        free(variables->entries[index]);
    } else {
        variables->count++;
        variables->entries =
            require_memory(reallocarray(variables->entries, index + 2, sizeof(char *)));
        variables->entries[index + 1] = NULL;
    }
    variables->entries[index] = require_memory(strdup(entry));
}

void environment_set(environment *variables, const char *name, const char *value)
{
    char *entry = format_text("%s=%s", name, value);
    environment_put(variables, entry);
    free(entry);
}

void environment_merge(environment *variables, char *const *entries)
{
    for (char *const *entry = entries; entry && *entry; entry++) {
        environment_put(variables, *entry);
    }
}

const char *environment_get(const environment *variables, const char *name)
{
    const size_t index = find(variables, name);
    return index < variables->count ? variables->entries[index] + strlen(name) + 1 : NULL;
}

void environment_take_listed(environment *variables, const char *names)
{
    char *copy = format_text("%s", names ? names : "");
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, ", ");
        const char *value = getenv(name);
        if (value) {
            environment_set(variables, name, value);
        }
    }
    free(copy);
}

bool environment_entry_begins(const char *entry, const char *const *beginnings, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (strncmp(entry, beginnings[index], strlen(beginnings[index])) == 0) {
            return true;
        }
    }
    return false;
}

void environment_free(environment *variables)
{
    for (size_t index = 0; index < variables->count; index++) {
        free(variables->entries[index]);
    }
    free(variables->entries);
    *variables = (environment){0};
}
