#include "launcher/remote/allocation.h"

#include "launcher/quit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\r\n"

/* Takes "NAME SLOTS" from the text, and returns whether the text had any word left. */
static bool take_pair(host_list *list, host place, char **text)
{
    const char *name = strtok_r(*text, BLANKS, text);
    if (!name) {
        return false;
    }
    const char *slots = strtok_r(NULL, BLANKS, text);
    if (!slots) {
        hosts_refuse(&place, "\"%.80s\" has no number of slots. Add it, or pass --host.", name);
    }
    hosts_read_entry(list, place, format_text("%s slots=%s", name, slots));
    return true;
}

/* Grid Engine writes "NAME SLOTS QUEUE PROCESSORS", with a line for each queue of a host. */
static void read_queue_line(host_list *list, host place, char *line)
{
    take_pair(list, place, &line);
}

static void read_pairs(host_list *list, host place, char *text)
{
    while (take_pair(list, place, &text)) {
    }
}

static void read_names(host_list *list, host place, char *text)
{
    for (char *name; (name = strtok_r(text, BLANKS, &text));) {
        hosts_read_entry(list, place, name);
    }
}

/* The first that is set is read. PBS_NODEFILE, LSB_DJOB_HOSTFILE and LSB_HOSTS name a host once for
 * each of its slots. */
static const struct {
    const char *variable;
    bool names_file;
    hosts_reader *read;
} schedulers[] = {
    {"PBS_NODEFILE", true, hosts_read_entry},      {"LSB_MCPU_HOSTS", false, read_pairs},
    {"LSB_DJOB_HOSTFILE", true, hosts_read_entry}, {"LSB_HOSTS", false, read_names},
    {"PE_HOSTFILE", true, read_queue_line},
};

/* Reads the file that the variable names, if it is set and the list is still empty. */
static void read_file(host_list *list, const char *variable, hosts_reader *read)
{
    const char *path = getenv(variable);
    if (list->count == 0 && path && *path) {
        quit_context = format_text("%s: ", variable);
        hosts_read_lines(list, path, read);
        quit_context = "";
    }
}

/* A scheduler's file is often missing in a container, and on all hosts but the job's first. */
static host_list read_allocation(bool warn_of_missing_file)
{
    host_list list = {0};
    for (size_t index = 0; index < weft_length_of(schedulers) && list.count == 0; index++) {
        const char *variable = schedulers[index].variable;
        const char *value = getenv(variable);
        if (!value || !*value) {
            continue;
        }
        if (!schedulers[index].names_file) {
            schedulers[index].read(&list, (host){.file = variable}, format_text("%s", value));
        } else if (access(value, R_OK) == 0) {
            read_file(&list, variable, schedulers[index].read);
        } else if (warn_of_missing_file) {
            fprintf(stderr,
                    "mpirun: %s is ignored, since \"%s\" cannot be read: %s. To choose the hosts, "
                    "pass --host.\n",
                    variable, value, strerror(errno));
        }
    }
    return list;
}

/* Hydra's host file overrides an allocation, and Open MPI's default one does not. */
host_list allocation_default_hosts(void)
{
    host_list list = {0};
    read_file(&list, "HYDRA_HOST_FILE", hosts_read_entry);
    read_file(&list, "I_MPI_HYDRA_HOST_FILE", hosts_read_entry);
    if (list.count == 0) {
        list = read_allocation(true);
    }
    read_file(&list, "PRTE_MCA_prte_default_hostfile", hosts_read_entry);
    read_file(&list, "OMPI_MCA_orte_default_hostfile", hosts_read_entry);
    return list;
}

bool allocation_covers(const host *hosts, int count)
{
    const host_list allocation = read_allocation(false);
    for (const host *entry = hosts; entry < hosts + count; entry++) {
        if (strcmp(entry->name, "localhost") != 0 && !hosts_find(&allocation, entry->name)) {
            return false;
        }
    }
    return allocation.count > 0;
}
