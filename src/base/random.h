#pragma once

#include "base/base.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

/* A number that no other process has or can guess. */
static inline uint64_t weft_random(void)
{
    uint64_t number = 0;
    TEMP_FAILURE_RETRY(getrandom(&number, sizeof number, 0));
    return number;
}
