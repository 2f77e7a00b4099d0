#include "cuda/loader.h"

#include "base/lock.h"

#include <dlfcn.h>
#include <unistd.h>

#define DRIVER "libcuda.so.1"

const struct link_map *weft_last_library;
static void *hold; /* keeps that library loaded */
static const struct link_map *last_with_weft;
static const struct link_map *last_before_start;

static int read_additions(struct dl_phdr_info *info, size_t size, void *additions)
{
    (void)size;
    *(unsigned long long *)additions = info->dlpi_adds;
    return 1;
}

void *weft_driver_library(void)
{
    static void *library;
    static unsigned long long additions_seen;
    if (!library && !weft_in_background) {
        unsigned long long additions = 0;
        dl_iterate_phdr(read_additions, &additions);
        if (additions != additions_seen) {
            additions_seen = additions;
            library = dlopen(DRIVER, RTLD_NOW | RTLD_NOLOAD);
            dlerror();
        }
    }
    return library;
}

bool weft_gpu_expected(void)
{
    return access("/dev/nvidiactl", F_OK) == 0 || weft_driver_library();
}

/* The loader keeps its list still during this call. */
static int read_last(struct dl_phdr_info *info, size_t size, void *found)
{
    (void)info;
    (void)size;
    const struct link_map *last = _r_debug.r_map;
    while (last->l_next) {
        last = last->l_next;
    }
    *(const struct link_map **)found = last;
    return 1;
}

static const struct link_map *find_last(void)
{
    const struct link_map *last = NULL;
    dl_iterate_phdr(read_last, &last);
    return last;
}

__attribute__((constructor)) static void record_last_with_weft(void)
{
    last_with_weft = find_last();
}

void weft_loader_starting(void)
{
    last_before_start = find_last();
}

/* To hold a library that the application opened would keep it from being closed. */
void weft_loader_started(void)
{
    const struct link_map *last = find_last();
    if ((last == last_with_weft || last != last_before_start) && !weft_driver_library()) {
        hold = dlopen(last->l_name, RTLD_LAZY | RTLD_NOLOAD);
        weft_last_library = hold ? last : NULL;
    }
}

void weft_loader_stop(void)
{
    weft_last_library = NULL;
    if (hold) {
        dlclose(hold);
        hold = NULL;
    }
}
