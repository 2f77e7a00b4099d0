#include "launcher/remote/prterun.h"

#include "launcher/quit.h"
#include "launcher/remote/allocation.h"
#include "launcher/remote/forwarded.h"
#include "launcher/report/shared_input.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Given its own absolute path, prterun looks for its daemon in the same folder on the other hosts.
 * It is a link to a program that acts by the name it is called, so only the folder is resolved. */
static void add_program(command_line *command, const char *path)
{
    char *real = realpath(path, NULL);
    if (real && strcmp(strrchr(real, '/'), "/prte") == 0) {
        command_add(command, "%srun", real);
    } else {
        command_add(command, "%s", real ? real : path);
    }
    free(real);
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

/* The sequential mapper takes each rank's host from a line of a file. A host has only its allocated
 * slots if prterun has read an allocation. */
static void add_order(command_line *command, const job_layout *layout)
{
    char *text = layout_list_ranks(layout, "\n", true);
    char *path = command_file(text);
    command_add(command, "--map-by");
    command_add(command, "seq:oversubscribe:file=%s", path);
    free(path);
    free(text);
}

static void add_variables(command_line *command, const job_description *job)
{
    const command_line names = forwarded_names(job);
    for (size_t index = 0; index < names.count; index++) {
        command_add(command, "-x");
        command_add(command, "%s", names.words[index]);
    }
}

/* Where prterun was built for the scheduler, it starts its daemons through that, and must read the
 * allocation itself. It would then refuse any other host, and pass over a remote shell. */
static void choose_way_to_hosts(const job_layout *layout, const remote_shell *shell)
{
    if (shell->program) {
        setenv("PRTE_MCA_plm_ssh_agent", shell->program, true);
    }
    if (shell->arguments) {
        setenv("PRTE_MCA_plm_ssh_args", shell->arguments, true);
    }
    if (shell->program || !allocation_covers(layout->hosts, layout->host_count)) {
        setenv("PRTE_MCA_ras", "^pbs,lsf,gridengine", false);
        setenv("PRTE_MCA_plm", "ssh", false);
        setenv("PRTE_MCA_plm_ssh_disable_qrsh", "1", false);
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

command_line prterun_command(const char *path, const job_description *job, const job_layout *layout,
                             const remote_shell *shell)
{
    command_line command = {0};
    watch_hosts();
    choose_way_to_hosts(layout, shell);
    add_program(&command, path);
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
    command_add(&command, "--stdin");
    command_add(&command, "%s", shared_input_for_launcher(job));
    add_variables(&command, job);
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
