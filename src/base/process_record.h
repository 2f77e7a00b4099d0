/* What /proc says of a process on this host. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

typedef struct {
    pid_t id;
    pid_t parent;
    bool stopped;  /* by a signal or a debugger */
    char name[16]; /* the beginning of its program's name */
} weft_process_record;

/* If the process cannot be seen, all but the id is zero. */
weft_process_record weft_process_record_read(pid_t id);
