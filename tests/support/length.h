/* How long a test is to be. */
#pragma once

#include <stdlib.h>

/* The second in the long form, which scripts/soak asks for. */
static inline int quick_or_long(int quick, int lengthy)
{
    return getenv("TEST_LONG") ? lengthy : quick;
}
