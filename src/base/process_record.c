#include "base/process_record.h"

#include "base/kernel_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

weft_process_record weft_process_record_read(pid_t id)
{
    /* The text begins "PROCESS (NAME) S PARENT", and the name may hold anything. */
    const weft_kernel_file status = weft_kernel_file_read("/proc/%d/stat", id);
    const char *opening = strchr(status.text, '(');
    const char *closing = strrchr(status.text, ')');
    weft_process_record record = {.id = id};
    if (opening && closing) {
        snprintf(record.name, sizeof record.name, "%.*s", (int)(closing - opening - 1),
                 opening + 1);
        record.parent = (pid_t)strtol(closing + strlen(") S"), NULL, 10);
        record.stopped = closing[2] == 'T' || closing[2] == 't';
    }
    return record;
}
