/* What this process uses. */
#pragma once

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline long heap_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

static inline FILE *open_or_abort(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        abort();
    }
    return file;
}

/* The number after `key`, such as "VmRSS:". The kernel gives sizes in KiB. */
static inline long number_in(const char *path, const char *key)
{
    FILE *file = open_or_abort(path, "r");
    long number = -1;
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (strncmp(line, key, strlen(key)) == 0) {
            number = strtol(line + strlen(key), NULL, 10);
        }
    }
    fclose(file);
    return number;
}

static inline long status_of(const char *key)
{
    return number_in("/proc/self/status", key);
}

/* For "Pss:" and its parts, in which a shared page is divided among those who map it. */
static inline long share_of(const char *key)
{
    return number_in("/proc/self/smaps_rollup", key);
}

/* Makes "VmHWM:" the peak from now on, with the heap's free pages given back. */
static inline void reset_peak(void)
{
    malloc_trim(0);
    FILE *file = open_or_abort("/proc/self/clear_refs", "w");
    fputs("5", file);
    fclose(file);
}

static inline long open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    long count = 0;
    while (folder && readdir(folder)) {
        count++;
    }
    return folder && closedir(folder) == 0 ? count - 3 : -1; /* less ., .. and its own */
}
