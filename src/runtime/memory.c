#include "runtime/memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GROUPS "/sys/fs/cgroup"

/* Gives the rest of a file's first line that begins with `key`. Returns whether there is one. */
static bool read_line(const char *path, const char *key, char rest[PATH_MAX])
{
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(rest, PATH_MAX, file)) {
        found = strncmp(rest, key, strlen(key)) == 0;
    }
    if (file) {
        fclose(file);
    }
    if (found) {
        rest[strcspn(rest, "\n")] = '\0';
        memmove(rest, rest + strlen(key), strlen(rest) - strlen(key) + 1);
    }
    return found;
}

static size_t read_number(const char *path, const char *key, size_t otherwise)
{
    char text[PATH_MAX];
    char *end = text;
    const size_t number = read_line(path, key, text) ? strtoull(text, &end, 10) : 0;
    return end == text ? otherwise : number;
}

static size_t least_group_limit(void)
{
    char group[PATH_MAX];
    size_t least = SIZE_MAX;
    for (bool more = read_line("/proc/self/cgroup", "0::", group); more;) {
        char path[sizeof GROUPS + PATH_MAX + sizeof "/memory.max"];
        snprintf(path, sizeof path, GROUPS "%s/memory.max", group);
        least = weft_min(least, read_number(path, "", SIZE_MAX));
        char *last = strrchr(group, '/');
        more = last != NULL;
        if (more) {
            *last = '\0';
        }
    }
    return least;
}

size_t weft_memory_available(void)
{
    const size_t kib = read_number("/proc/meminfo", "MemAvailable:", SIZE_MAX / 2048) +
                       read_number("/proc/meminfo", "SwapFree:", 0);
    return weft_min(kib * 1024, least_group_limit());
}
