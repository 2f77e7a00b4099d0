#include "launcher/remote/srun.h"

#include "launcher/quit.h"
#include "launcher/remote/addresses.h"
#include "launcher/report/shared_input.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

bool srun_in_allocation(void)
{
    return *variable("SLURM_JOB_ID") && *variable("SLURM_JOB_NODELIST");
}

bool srun_labels_unasked(void)
{
    const char *value = getenv("SLURM_LABELIO");
    return value && (!*value || strcasecmp(value, "yes") == 0 || strtol(value, NULL, 10) != 0);
}

/* Slurm's name for a machine need not be its host name. */
static bool is_here(const char *name)
{
    return strcasecmp(name, variable("SLURMD_NODENAME")) == 0 || addresses_is_here(name);
}

bool srun_is_needless(const host_list *named)
{
    for (int index = 0; index < named->count; index++) {
        if (!is_here(named->hosts[index].name)) {
            return false;
        }
    }
    return named->count > 0 || is_here(variable("SLURM_JOB_NODELIST"));
}

static char *find_tool(const char *name)
{
    char *path = program_find_tool(name);
    if (!path) {
        quit(STATUS_NOT_FOUND,
             "this is a Slurm allocation, but %s is not on PATH. Install Slurm's commands "
             "(Debian's slurm-client), or pass --host localhost to run on this machine alone.",
             name);
    }
    return path;
}

/* What one of Slurm's commands prints, as a new string, or NULL if it fails. */
static char *ask_slurm(const char *question)
{
    FILE *answer = require_memory(popen(question, "re"));
    char *text = NULL;
    size_t room = 0;
    const bool answered = getdelim(&text, &room, '\0', answer) > 0;
    if (pclose(answer) > 0 || !answered) {
        free(text);
        return NULL;
    }
    return text;
}

/* Only Slurm knows every form of its ranges. It takes this one from the environment. */
static host_list list_allocation(void)
{
    free(find_tool("srun"));
    free(find_tool("scontrol"));
    char *text = ask_slurm("scontrol show hostnames");
    if (!text) {
        quit(STATUS_FAILED, "`scontrol show hostnames` did not list the allocation's hosts. Check "
                            "SLURM_JOB_NODELIST, or pass --host localhost to run on this machine.");
    }
    host_list list = {0};
    hosts_read_flag(&list, text);
    free(text);
    return list;
}

/* The tasks are written as in "4(x2),1". Hosts that they do not reach keep one slot. */
static void count_slots(host_list *list)
{
    const char *tasks = variable("SLURM_TASKS_PER_NODE");
    for (int index = 0; *tasks && index < list->count;) {
        char *end;
        const long slots = strtol(tasks, &end, 10);
        long repeats = strncmp(end, "(x", 2) == 0 ? strtol(end + 2, NULL, 10) : 1;
        for (; repeats > 0 && index < list->count; repeats--) {
            const host *entry = &list->hosts[index++];
            if (slots > 1) {
                const int more = (int)weft_min(slots - 1, MOST_RANKS_ON_HOSTS);
                hosts_add(list, (host){.name = entry->name, .slots = more});
            }
        }
        tasks = end + strcspn(end, ",");
        tasks += *tasks == ',';
    }
}

static const host *find_allocated(const host_list *allocation, const char *name)
{
    const host *found = hosts_find(allocation, name);
    if (!found) {
        char *short_name = require_memory(strndup(name, strcspn(name, ".")));
        found = hosts_find(allocation, short_name);
        free(short_name);
    }
    if (!found && is_here(name)) {
        for (int index = 0; !found && index < allocation->count; index++) {
            found = is_here(allocation->hosts[index].name) ? &allocation->hosts[index] : NULL;
        }
    }
    return found;
}

host_list srun_hosts(const host_list *named)
{
    host_list allocation = list_allocation();
    if (named->count == 0) {
        count_slots(&allocation);
        return allocation;
    }
    host_list chosen = {0};
    for (int index = 0; index < named->count; index++) {
        host entry = named->hosts[index];
        const host *allocated = find_allocated(&allocation, entry.name);
        if (!allocated) {
            hosts_refuse(&entry,
                         "the host \"%s\" is not in this Slurm allocation, which has %.200s. Name "
                         "only those hosts, or leave the list out.",
                         entry.name, variable("SLURM_JOB_NODELIST"));
        }
        entry.name = named->hosts[index].resolved_name = allocated->name;
        hosts_add(&chosen, entry);
    }
    return chosen;
}

/* Each rank's host. srun takes a value with a slash in it for a file of the same. */
static char *list_nodes(const job_layout *layout)
{
    char *text = layout_list_ranks(layout, ",", false);
    if (strlen(text) <= LONGEST_WORD) {
        return text;
    }
    free(text);
    text = layout_list_ranks(layout, "\n", false);
    char *path = command_file(text);
    free(text);
    return path;
}

/* Slurm is often built without PMIx. Its pmi2 plugin also serves PMI-1. Before 22.05 the list is on
 * stderr. */
static const char *choose_plugin(void)
{
    char *plugins = ask_slurm("srun --mpi=list 2>&1");
    const bool lacks_pmix = plugins && !strstr(plugins, "pmix") && strstr(plugins, "pmi2");
    free(plugins);
    return lacks_pmix ? "pmi2" : "pmix";
}

command_line srun_command(const job_description *job, const job_layout *layout)
{
    /* srun would try to obey the allocation's own layout as well. */
    unsetenv("SLURM_NTASKS_PER_NODE");

    command_line command = {0};
    char *srun = find_tool("srun");
    char *nodes = list_nodes(layout);
    command_add(&command, "%s", srun);
    command_add(&command, "--mpi=%s", choose_plugin());
    /* --overlap shares the CPUs with other steps, such as the shell that mpirun was typed in.
     * --disable-status passes the first Ctrl-C on. Ranks bind themselves. --error overrides
     * the variables that would send the monitors' reports to a file. */
    command_add_flags(&command, "--kill-on-bad-exit=1 --overcommit --overlap "
                                "--disable-status --cpu-bind=none --export=ALL --error=all");
    command_add(&command, "--input=%s", shared_input_for_launcher(job));
    /* srun counts the hosts in the list, and from 23.11.4 refuses --nodes beside it. */
    command_add(&command, "--ntasks=%d", layout->size);
    command_add(&command, "--distribution=arbitrary");
    command_add(&command, "--nodelist=%s", nodes);
    /* This keeps srun's errors. It cannot be combined with the setting that asks for more. */
    if (!getenv("SLURM_DEBUG")) {
        command_add(&command, "--quiet");
    }
    if (job->tag_output) {
        command_add(&command, "--label");
    }
    free(nodes);
    free(srun);
    return command;
}
