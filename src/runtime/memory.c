#include "runtime/memory.h"

#include "core/kernel_file.h"

#include <stdlib.h>
#include <string.h>

/* The rest of the text after the first `key` that begins a line, or NULL. */
static char *after(char *text, const char *key)
{
    for (char *found = strstr(text, key); found; found = strstr(found + 1, key)) {
        if (found == text || found[-1] == '\n') {
            return found + strlen(key);
        }
    }
    return NULL;
}

static size_t number_at(const char *text, size_t otherwise)
{
    char *end = NULL;
    const size_t number = text ? strtoull(text, &end, 10) : 0;
    return end == text ? otherwise : number;
}

/* Of this process's control group, and of each one above it. */
static size_t least_group_limit(void)
{
    weft_kernel_file groups = weft_kernel_file_read("/proc/self/cgroup");
    char *group = after(groups.text, "0::");
    size_t least = SIZE_MAX;
    for (char *end = group ? strchrnul(group, '\n') : NULL; end; end = strrchr(group, '/')) {
        *end = '\0';
        const weft_kernel_file limit = weft_kernel_file_read("/sys/fs/cgroup%s/memory.max", group);
        least = weft_min(least, number_at(limit.text, SIZE_MAX));
    }
    return least;
}

size_t weft_memory_available(void)
{
    weft_kernel_file memory = weft_kernel_file_read("/proc/meminfo");
    const size_t kibibytes = number_at(after(memory.text, "MemAvailable:"), SIZE_MAX / 2048) +
                             number_at(after(memory.text, "SwapFree:"), 0);
    return weft_min(kibibytes * 1024, least_group_limit());
}
