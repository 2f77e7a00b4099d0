/* What stands for this folder in a build without CUDA, where every address is the host's. */
#include "cuda/device.h"

const struct link_map *weft_last_library = &(struct link_map){0};
size_t weft_device_ops_pending;

bool weft_gpu_expected(void)
{
    return false;
}

void weft_loader_starting(void)
{
}

void weft_loader_started(void)
{
}

void weft_loader_stop(void)
{
}

int weft_device_of(const void *address, bool scattered, weft_device **device)
{
    (void)address;
    (void)scattered;
    *device = NULL;
    return MPI_SUCCESS;
}

int weft_devices_catch_up(void)
{
    return MPI_SUCCESS;
}

void weft_devices_stop(void)
{
}

/* The rest are called only for a device. */
__attribute__((used)) static void unreachable(void)
{
    __builtin_trap();
}

#ifndef __clang__
#pragma GCC diagnostic ignored "-Wattribute-alias"
#endif
#define ABSENT(name) extern __typeof__(name)(name) __attribute__((alias("unreachable")))
ABSENT(weft_device_enter);
ABSENT(weft_device_leave);
ABSENT(weft_device_can_reduce);
ABSENT(weft_device_start);
ABSENT(weft_devices_poll);
ABSENT(weft_devices_await);
ABSENT(weft_devices_arm);
ABSENT(weft_pool_get);
ABSENT(weft_pool_put);
ABSENT(weft_device_can_export);
ABSENT(weft_device_export);
ABSENT(weft_device_import);
