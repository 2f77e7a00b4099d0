#include "launcher/remote/forwarded.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What describes this host or this login, or belongs to a launcher, stays behind. */
static bool is_for_ranks(const char *entry)
{
    static const char *const beginnings[] = {
        "PMIX_", "PRTE_", "SSH_", "HOSTNAME=", "DISPLAY=", "TMPDIR=", "-", "=",
        /* PBS and LSF can name each host's GPUs by their UUIDs. */
        "CUDA_VISIBLE_DEVICES=GPU-", "CUDA_VISIBLE_DEVICES=MIG-"};
    for (size_t index = 0; index < weft_length_of(beginnings); index++) {
        if (strncmp(entry, beginnings[index], strlen(beginnings[index])) == 0) {
            return false;
        }
    }
    return entry[strcspn(entry, "=*,")] == '=';
}

command_line forwarded_names(void)
{
    command_line names = {0};
    for (char **entry = environ; entry && *entry; entry++) {
        if (is_for_ranks(*entry)) {
            command_add(&names, "%.*s", (int)strcspn(*entry, "="), *entry);
        }
    }
    return names;
}

void forwarded_drop_outer_job(void)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_TMPDIR",
                                        "PMI_FD",         "PMI_PORT",  "PMI_ID",
                                        "PMI_RANK",       "PMI_SIZE"};
    for (size_t index = 0; index < weft_length_of(names); index++) {
        unsetenv(names[index]);
    }
}
