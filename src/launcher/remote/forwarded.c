#include "launcher/remote/forwarded.h"

#include "launcher/quit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What describes this host or this login, or belongs to a launcher, stays behind unless a flag
 * names it. */
static bool stays_behind(const char *entry)
{
    static const char *const beginnings[] = {
        "PMIX_", "PRTE_", "SSH_", "HOSTNAME=", "DISPLAY=", "TMPDIR=",
        /* PBS and LSF can name each host's GPUs by their UUIDs. */
        "CUDA_VISIBLE_DEVICES=GPU-", "CUDA_VISIBLE_DEVICES=MIG-"};
    return environment_entry_begins(entry, beginnings, weft_length_of(beginnings));
}

/* The launchers would read some names as flags, lists or patterns. */
static bool can_be_named(const char *entry)
{
    return !strchr("-=", *entry) && entry[strcspn(entry, "=*,")] == '=';
}

command_line forwarded_names(const job_description *job)
{
    environment asked = {0};
    environment_merge(&asked, job->variables.entries);
    environment_take_listed(&asked, job->inherited.names);
    for (int part = 0; part < job->part_count; part++) {
        environment_take_listed(&asked, job->parts[part].inherited.names);
    }
    command_line names = {0};
    for (char **entry = environ; entry && *entry; entry++) {
        char *name = format_text("%.*s", (int)strcspn(*entry, "="), *entry);
        if (can_be_named(*entry) && (!stays_behind(*entry) || environment_get(&asked, name))) {
            command_add(&names, "%s", name);
        }
        free(name);
    }
    environment_free(&asked);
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
