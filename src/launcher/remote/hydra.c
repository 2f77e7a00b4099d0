#include "launcher/remote/hydra.h"

#include "base/random.h"
#include "launcher/quit.h"
#include "launcher/remote/forwarded.h"
#include "launcher/remote/hydra_shim.h"
#include "launcher/remote/remote_rank.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The length of the shortest list that gives all the names when it is repeated. This is the failure
 * function of Knuth, Morris and Pratt. */
static int shortest_period(char *const *names, int count)
{
    int *borders = allocate(count, sizeof(int));
    for (int index = 1; index < count; index++) {
        int border = borders[index - 1];
        while (border > 0 && strcmp(names[index], names[border]) != 0) {
            border = borders[border - 1];
        }
        borders[index] = border + (strcmp(names[index], names[border]) == 0);
    }
    const int period = count - borders[count - 1];
    free(borders);
    return period;
}

/* Hydra goes round the file until every rank has a host. MPICH's starts a proxy for each line, so
 * the file is as short as it can be. Intel's obeys the counts only after -machinefile. */
static void add_hosts(command_line *command, const job_layout *layout)
{
    char *ranks = layout_list_ranks(layout, ",", true);
    char **names = allocate(layout->size, sizeof(char *));
    char *rest = ranks;
    for (int rank = 0; rank < layout->size; rank++) {
        names[rank] = strsep(&rest, ",");
    }
    const int period = shortest_period(names, layout->size);

    char *text;
    FILE *out = open_text(&text);
    for (int first = 0, end = 1; end <= period; end++) {
        if (end == period || strcmp(names[end], names[first]) != 0) {
            /* The other hosts call this machine back by the name that it has here. */
            const bool is_here = strcmp(names[first], "localhost") == 0;
            fprintf(out, "%s%s:%d", first ? "\n" : "", is_here ? weft_host_name() : names[first],
                    end - first);
            first = end;
        }
    }
    fclose(out);
    char *path = command_file(text);
    command_add(command, "-machinefile");
    command_add(command, "%s", path);
    free(path);
    free(text);
    free(names);
    free(ranks);
}

/* Hydra gives the kind ssh an argument, -x, that other programs do not take. */
static void add_remote_shell(command_line *command, const remote_shell *shell)
{
    const char *kind = shell->kind;
    if (!kind && shell->program) {
        kind = strcmp(basename(shell->program), "ssh") == 0 ? "ssh" : "rsh";
    }
    if (kind) {
        command_add(command, "-launcher");
        command_add(command, "%s", kind);
    }
    if (shell->program) {
        command_add(command, "-launcher-exec");
        command_add(command, "%s", shell->program);
    }
    if (shell->arguments) {
        setenv("HYDRA_LAUNCHER_EXTRA_ARGS", shell->arguments, true);
        setenv("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", shell->arguments, true);
    }
}

static void add_variables(command_line *command, const job_description *job)
{
    const command_line names = forwarded_names(job);
    char *text;
    FILE *out = open_text(&text);
    for (size_t index = 0; index < names.count; index++) {
        fprintf(out, "%s%s", index ? "," : "", names.words[index]);
        /* Hydra leaves this one out of -genvlist, since ssh may set it. */
        if (strcmp(names.words[index], "DISPLAY") == 0) {
            command_add_flags(command, "-genv DISPLAY");
            command_add(command, "%s", getenv("DISPLAY"));
        }
    }
    fclose(out);
    command_add(command, "-genvlist");
    command_add(command, "%s", text);
    free(text);
}

/* mpirun places the ranks and times the job, and the ranks bind themselves. */
static void keep_control(void)
{
    static const char *const overruling[] = {
        "HYDRA_HOST_FILE",       "HYDRA_BINDING",           "HYDRA_MAPPING", "HYDRA_PPN",
        "I_MPI_HYDRA_HOST_FILE", "I_MPI_HYDRA_HOSTS_GROUP", "I_MPI_PERHOST", "MPIEXEC_TIMEOUT"};
    for (size_t index = 0; index < weft_length_of(overruling); index++) {
        unsetenv(overruling[index]);
    }
    setenv("I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "off", true);
    setenv("I_MPI_PIN", "off", true);
}

command_line hydra_command(const char *path, const job_description *job, const job_layout *layout,
                           const remote_shell *shell)
{
    command_line command = {0};
    keep_control();
    command_add(&command, "%s", path);
    add_hosts(&command, layout);
    add_remote_shell(&command, shell);
    add_variables(&command, job);
    /* Hydra puts this before each piece of output. It has the form of prterun's tags, from which
     * remote_output.c joins the lines. */
    command_add(&command, "-prepend-pattern");
    command_add(&command, "[weft-%08" PRIx32 "@1,%%r]<stdout>: ", (uint32_t)weft_random());
    command_add(&command, "-n");
    command_add(&command, "%d", layout->size);
    command_add(&command, "%s", remote_rank_own_path());
    command_add(&command, HYDRA_SHIM_FLAG);
    return command;
}
