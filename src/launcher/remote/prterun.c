#include "launcher/remote/prterun.h"

#include "launcher/quit.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Given its own absolute path, prterun looks for its daemon in the same folder on the other hosts.
 * It is a link to a program that acts by the name it is called, so only the folder is resolved. */
static void add_program(command_line *command)
{
    const char *named = getenv("WEFT_PRTERUN");
    char *path = program_find_tool(named && *named ? named : "prterun");
    if (!path && named && *named) {
        quit(STATUS_NOT_FOUND,
             "WEFT_PRTERUN is \"%s\", which is not a program. Set it to prterun's path.", named);
    }
    if (!path) {
        quit(STATUS_NOT_FOUND,
             "other hosts need srun or prterun, but this is no Slurm allocation and prterun is not "
             "on PATH. Run inside salloc or sbatch, or install PRRTE on every host (it comes with "
             "conda-forge's openmpi) and set WEFT_PRTERUN to prterun's path.");
    }
    char *real = realpath(path, NULL);
    if (real && strcmp(strrchr(real, '/'), "/prte") == 0) {
        command_add(command, "%srun", real);
    } else {
        command_add(command, "%s", real ? real : path);
    }
    free(real);
    free(path);
}

static void add_hosts(command_line *command, const job_layout *layout)
{
    char *text;
    FILE *out = open_text(&text);
    for (int index = 0; index < layout->host_count; index++) {
        fputs(index ? "," : "", out);
        hosts_print(out, &layout->hosts[index], true);
        fprintf(out, ":%d", layout->counts[index]);
    }
    fclose(out);
    if (strlen(text) > LONGEST_WORD) {
        quit(STATUS_USAGE,
             "the names of %d hosts fill more than the 128 KiB that prterun can be "
             "given. Use fewer hosts, or Slurm.",
             layout->host_count);
    }
    command_add(command, "--host");
    command_add(command, "%s", text);
    free(text);
}

/* The sequential mapper takes each rank's host from a line of a file. */
static void add_order(command_line *command, const job_layout *layout)
{
    char *text = layout_list_ranks(layout, "\n", true);
    char *path = command_file(text);
    command_add(command, "--map-by");
    command_add(command, "seq:file=%s", path);
    free(path);
    free(text);
}

/* What describes this host or this login, or belongs to a launcher, stays behind. */
static bool is_for_ranks(const char *entry)
{
    static const char *const beginnings[] = {
        "PMIX_", "PRTE_", "SSH_", "HOSTNAME=", "DISPLAY=", "TMPDIR=", "-", "="};
    for (size_t index = 0; index < weft_length_of(beginnings); index++) {
        if (strncmp(entry, beginnings[index], strlen(beginnings[index])) == 0) {
            return false;
        }
    }
    return entry[strcspn(entry, "=*")] == '=';
}

/* Only the names are written, since any user can read a command line. */
static void add_variables(command_line *command)
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (is_for_ranks(*entry)) {
            command_add(command, "-x");
            command_add(command, "%.*s", (int)strcspn(*entry, "="), *entry);
        }
    }
}

/* By itself prterun waits for minutes on a host that has fallen silent, even after MPI_Abort. The
 * kernel answers TCP's keepalive probes, so a host that is merely busy is safe. */
static void watch_hosts(void)
{
    setenv("PRTE_MCA_oob_tcp_keepalive_time", "10", false);
    setenv("PRTE_MCA_oob_tcp_keepalive_intvl", "5", false);
    setenv("PRTE_MCA_oob_tcp_keepalive_probes", "4", false);
}

command_line prterun_command(const job_layout *layout)
{
    command_line command = {0};
    watch_hosts();
    add_program(&command);
    /* It would otherwise cut each name at its first dot. Ranks bind themselves. */
    command_add_flags(&command, "--prtemca prte_keep_fqdn_hostnames 1");
    /* A rank need not use MPI. The monitors tell when one ends inside it. */
    command_add_flags(&command, "--prtemca prte_allowed_exit_without_sync 1");
    command_add_flags(&command, "--allow-run-as-root --bind-to none -n");
    command_add(&command, "%d", layout->size);
    add_hosts(&command, layout);
    add_order(&command, layout);
    /* remote_output.c joins the lines. */
    command_add_flags(&command, "--output tag-fullname:raw");
    add_variables(&command);
    return command;
}

void prterun_follow_daemon(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A daemon that has gone already has removed its folder. */
    const char *folder = getenv("PMIX_SERVER_TMPDIR");
    if (folder && access(folder, F_OK) < 0 && errno == ENOENT) {
        quit(STATUS_FAILED, "prterun's daemon has gone. Look for an earlier message from prterun.");
    }
}
