#include "runtime/memory.h"

#include "base/kernel_file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t number_at(const char *text, size_t otherwise)
{
    char *end;
    const size_t number = strtoull(text, &end, 10);
    return end == text ? otherwise : number;
}

/* The number after the first `key` that begins a line. */
static size_t number_after(const char *text, const char *key, size_t otherwise)
{
    for (const char *found = strstr(text, key); found; found = strstr(found + 1, key)) {
        if (found == text || found[-1] == '\n') {
            return number_at(found + strlen(key), otherwise);
        }
    }
    return otherwise;
}

/* Whether a list with commas, such as "rw,cpu,memory", names the memory controller. */
static bool names_memory(char *list)
{
    while (list) {
        if (strcmp(strsep(&list, ","), "memory") == 0) {
            return true;
        }
    }
    return false;
}

/* The control group that accounts for a process's memory. */
typedef struct {
    int version; /* 0 if there is none */
    char path[PATH_MAX];
} memory_group;

/* The lines are "4:memory:/PATH" for cgroup v1, and "0::/PATH" for v2. On a host that has both,
 * the controller belongs to v1 if a line names it. */
static memory_group find_group(const char *process)
{
    memory_group group = {0};
    weft_kernel_file file = weft_kernel_file_read("%s/cgroup", process);
    for (char *rest = file.text; rest && group.version != 1;) {
        char *line = strsep(&rest, "\n");
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && (!*controllers || names_memory(controllers))) {
            group.version = *controllers ? 1 : 2;
            snprintf(group.path, sizeof group.path, "%s", line);
        }
    }
    return group;
}

/* Takes the next field of a line of mountinfo, in which a space or a backslash is written as "\040"
 * or "\134". Returns "" if there is none. */
static char *next_field(char **line)
{
    char *field = *line ? strsep(line, " \n") : "";
    for (char *escape = strchr(field, '\\'); escape && strlen(escape) >= 4;
         escape = strchr(escape + 1, '\\')) {
        *escape = (char)((escape[1] - '0') * 64 + (escape[2] - '0') * 8 + (escape[3] - '0'));
        memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
    }
    return field;
}

/* cgroup v1 works out the least limit of a group and those above it, even of those out of sight. */
static size_t limit_in_v1(const char *mount_point, const char *path)
{
    const weft_kernel_file file = weft_kernel_file_read("%s%s/memory.stat", mount_point, path);
    return number_after(file.text, "hierarchical_memory_limit ", SIZE_MAX);
}

static size_t limit_in_v2(const char *mount_point, const char *path)
{
    size_t least = SIZE_MAX;
    for (const char *end = strchr(path, '\0'); end; end = memrchr(path, '/', end - path)) {
        const weft_kernel_file file =
            weft_kernel_file_read("%s%.*s/memory.max", mount_point, (int)(end - path), path);
        least = weft_min(least, number_at(file.text, SIZE_MAX));
    }
    return least;
}

/* The group's limit, as far as the mount on this line of mountinfo shows it. A container often has
 * only its own part of the tree mounted, and the line then gives that part's path as the root. */
static size_t limit_in_mount(const memory_group *group, char *line)
{
    char *details = strstr(line, group->version == 1 ? " - cgroup " : " - cgroup2 ");
    if (!details) {
        return SIZE_MAX;
    }
    char *options = strrchr(details, ' ') + 1;
    if (group->version == 1 && !names_memory(next_field(&options))) {
        return SIZE_MAX;
    }
    for (int skipped = 0; skipped < 3; skipped++) {
        next_field(&line);
    }
    const char *root = next_field(&line);
    const char *mount_point = next_field(&line);
    const size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group->path, root, length) != 0 || !strchr("/", group->path[length])) {
        return SIZE_MAX;
    }
    const char *path = group->path + length;
    return group->version == 1 ? limit_in_v1(mount_point, path) : limit_in_v2(mount_point, path);
}

size_t weft_memory_limit(const char *process)
{
    const memory_group group = find_group(process);
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/mountinfo", process);
    FILE *mounts = group.version ? fopen(name, "re") : NULL;
    if (!mounts) {
        return SIZE_MAX;
    }
    size_t least = SIZE_MAX;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, mounts) > 0;) {
        const size_t limit = limit_in_mount(&group, line);
        least = weft_min(least, limit);
    }
    free(line);
    fclose(mounts);
    return least;
}

/* A container may have thousands of mounts, and a job's limit is set before it starts. */
size_t weft_memory_available(void)
{
    static size_t limit;
    limit = limit ? limit : weft_memory_limit("/proc/self");
    const weft_kernel_file memory = weft_kernel_file_read("/proc/meminfo");
    const size_t kibibytes = number_after(memory.text, "MemAvailable:", SIZE_MAX / 2048) +
                             number_after(memory.text, "SwapFree:", 0);
    return weft_min(kibibytes * 1024, limit);
}
