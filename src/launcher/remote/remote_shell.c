#include "launcher/remote/remote_shell.h"

#include "launcher/program.h"
#include "launcher/quit.h"
#include "launcher/values.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

#define SHELL_KINDS "ssh rsh"
#define SLURM_KINDS "slurm srun"
#define SCHEDULER_KINDS "pbs pbsdsh lsf blaunch sge qrsh ll pdsh"

/* Each list ends with NULL. */
static const char *const program_variables[] = {"PRTE_MCA_plm_ssh_agent",
                                                "OMPI_MCA_plm_rsh_agent",
                                                "OMPI_MCA_plm_ssh_agent",
                                                "HYDRA_LAUNCHER_EXEC",
                                                "HYDRA_BOOTSTRAP_EXEC",
                                                "I_MPI_HYDRA_BOOTSTRAP_EXEC",
                                                NULL};

/* mpi-operator sets HYDRA_LAUNCH_EXTRA_ARGS, which MPICH itself does not read. */
static const char *const argument_variables[] = {"PRTE_MCA_plm_ssh_args",
                                                 "OMPI_MCA_plm_rsh_args",
                                                 "OMPI_MCA_plm_ssh_args",
                                                 "HYDRA_LAUNCHER_EXTRA_ARGS",
                                                 "HYDRA_LAUNCH_EXTRA_ARGS",
                                                 "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
                                                 NULL};

static const char *flag_or_variable(const char *flag, const char *const *variables)
{
    for (; (!flag || !*flag) && *variables; variables++) {
        flag = getenv(*variables);
    }
    return flag && *flag ? flag : NULL;
}

void remote_shell_check_kind(const remote_start *flags)
{
    const char *kind = flags->kind;
    if (kind && !is_among(kind, "fork " SHELL_KINDS " " SLURM_KINDS " " SCHEDULER_KINDS)) {
        quit(STATUS_USAGE,
             "\"%.80s\" is not a kind of launcher. Give -launcher ssh, rsh, fork, slurm, pbs, lsf "
             "or sge, or name a program with -launcher-exec.",
             kind);
    }
}

void remote_shell_check_reach(const remote_start *flags, bool in_slurm)
{
    const char *kind = flags->kind;
    if (kind && strcmp(kind, "fork") == 0) {
        quit(STATUS_USAGE,
             "-launcher fork starts ranks only on this machine, but the job has other "
             "hosts. Leave it out, or pass --host localhost.");
    }
    if (!in_slurm && kind && is_among(kind, SLURM_KINDS)) {
        quit(STATUS_USAGE,
             "-launcher %s needs a Slurm allocation. Run inside salloc or sbatch, or leave it out.",
             kind);
    }
}

/* Both launchers repeat the path in the command that they give the other host's shell. */
static void check_path(const char *path)
{
    if (strpbrk(path, BLANKS "\n:;&|<>()$`\\\"'*?[")) {
        quit(
            STATUS_USAGE,
            "the remote shell \"%.200s\" has a blank, a colon or a shell's sign in its path, which "
            "prterun and Hydra cannot take. Put its folder on PATH, or move it.",
            path);
    }
}

/* Open MPI's form is "ssh -p 2222 : rsh", of which the first that is installed counts. */
static void take_command(remote_shell *shell, const char *command)
{
    if (program_find_tool(command)) {
        check_path(command);
    }
    for (char *rest = format_text("%s", command); rest;) {
        char *words = strsep(&rest, ":");
        const char *program = strtok_r(words, BLANKS, &words);
        const char *path = program ? program_find_tool(program) : NULL;
        if (path) {
            shell->program = strchr(program, '/') && program[0] != '/'
                                 ? require_memory(realpath(path, NULL))
                                 : program;
            check_path(shell->program);
            if (words[strspn(words, BLANKS)]) {
                shell->arguments =
                    shell->arguments ? format_text("%s %s", words, shell->arguments) : words;
            }
            return;
        }
    }
    quit(STATUS_NOT_FOUND,
         "the remote shell \"%.200s\" was not found. Install it, or give its path to "
         "-launcher-exec.",
         command);
}

remote_shell remote_shell_choose(const remote_start *flags)
{
    remote_shell shell = {
        .kind = flags->kind,
        .arguments = flag_or_variable(flags->arguments, argument_variables),
    };
    const char *command = flag_or_variable(flags->shell, program_variables);
    if (command || (shell.kind && is_among(shell.kind, SHELL_KINDS))) {
        take_command(&shell, command ? command : shell.kind);
    }
    return shell;
}

bool remote_shell_needs_hydra(const remote_shell *shell)
{
    return shell->kind && is_among(shell->kind, SCHEDULER_KINDS);
}
