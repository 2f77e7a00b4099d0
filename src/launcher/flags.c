#include "launcher/flags.h"

#include "base/settings.h"

/* clang-format off */
const flag_row flag_rows[] = {
    /* Programs and hosts */
    {{"-n", "-np", "-c"}, "N", FLAG_RANKS,
     .help = "Starts N ranks of this program. The default is one a slot, or one a core."},
    {{"-ppn", "-N", "-npernode"}, "N", FLAG_RANKS_PER_HOST,
     .help = "Gives each host N slots, which ranks fill if there is no -n."},
    {{"--pernode"}, NULL, FLAG_RANKS_PER_HOST, .alias = "1", .help = "Means -ppn 1."},
    {{"-perhost", "-grr"}, "N", FLAG_RANKS_PER_TURN,
     .help = "As -ppn N, but further ranks go round the hosts again, N at a time."},
    {{"-rr"}, NULL, FLAG_RANKS_PER_TURN, .alias = "1", .help = "Means -perhost 1."},
    {{"--host", "-H", "-hosts", "-hostlist"}, "NAME[:SLOTS],...", FLAG_HOSTS,
     .help = "Runs this program on these hosts, and the later programs that name none."},
    {{"--hostfile", "-machinefile", "-machine", "-f"}, "FILE", FLAG_HOST_FILE,
     .help = "The same, with a line for each host: NAME[:SLOTS] or NAME slots=SLOTS."},
    {{"--app", "-configfile"}, "FILE", FLAG_PROGRAM_FILE,
     .help = "Reads flags and programs from a file, in which a new line does what a colon does."},
    {{"-launcher", "-bootstrap"}, "KIND", FLAG_LAUNCHER,
     .help = "Reaches other hosts in this way, such as ssh."},
    {{"-launcher-exec", "-bootstrap-exec"}, "PROGRAM", FLAG_SHELL,
     .help = "Reaches other hosts with this program in place of ssh."},
    {{"-bootstrap-exec-args"}, "ARGUMENTS", FLAG_SHELL_ARGUMENTS,
     .help = "Gives these to the remote shell."},

    /* What a rank starts with */
    {{"-x"}, "NAME[=VALUE]", FLAG_EXPORT,
     .help = "Sets a variable for every rank. Ranks inherit the others anyway."},
    {{"-genv"}, "NAME VALUE", FLAG_JOB_VARIABLE, .help = "Sets a variable for every rank."},
    {{"-env"}, "NAME VALUE", FLAG_PART_VARIABLE,
     .help = "Sets a variable for this program's ranks."},
    {{"-genvlist"}, "NAME,...", FLAG_JOB_INHERITS,
     .help = "Ranks inherit only these variables, and those of a login and of the launcher."},
    {{"-genvnone"}, NULL, FLAG_JOB_INHERITS, .alias = "", .help = "Means -genvlist with no names."},
    {{"-genvall"}, NULL, FLAG_JOB_INHERITS, .help = "Ranks inherit every variable, as by default."},
    {{"-envlist"}, "NAME,...", FLAG_PART_INHERITS, .help = "As -genvlist, for this program."},
    {{"-envnone"}, NULL, FLAG_PART_INHERITS, .alias = "", .help = "As -genvnone, for this program."},
    {{"-envall"}, NULL, FLAG_PART_INHERITS, .help = "As -genvall, for this program."},
    {{"-wdir", "-wd"}, "FOLDER", FLAG_PART_DIRECTORY,
     .help = "Starts this program's ranks in FOLDER."},
    {{"-gwdir"}, "FOLDER", FLAG_JOB_DIRECTORY, .help = "Is the -wdir of programs that have none."},
    {{"--path"}, "FOLDER", FLAG_PATH,
     .help = "Looks for this program here before PATH. Join several folders with colons."},
    {{"-initial-errhandler"}, "mpi_errors_are_fatal|mpi_errors_abort|mpi_errors_return",
     FLAG_ERRHANDLER, .help = "Gives this program's ranks their initial error handler."},
    {{"-gpus-per-proc"}, "N", FLAG_GPUS,
     .help = "Shows each rank its own N of its host's GPUs, through CUDA_VISIBLE_DEVICES."},
    {{"--check"}, NULL, FLAG_EXPORT, .alias = "WEFT_CHECK=1",
     .help = "Looks for faults in the use of MPI, as WEFT_CHECK=1 does."},
    {{"-usize"}, "N", FLAG_UNIVERSE,
     .help = "Sets MPI_UNIVERSE_SIZE, as MPIEXEC_UNIVERSE_SIZE=N does."},

    /* Placement */
    {{"--bind-to"}, "none|hwthread|core|l1cache|l2cache|l3cache|numa|socket|node", FLAG_BIND_TO,
     .help = "Binds each rank to one of these. The default is an equal share of the cores."},
    {{"--map-by"}, "[ppr:N:]LEVEL[:PE=N]", FLAG_MAP_BY,
     .help = "Deals ranks to each core, socket, ... in turn. ppr: N at a time. PE: N cores a rank."},
    {{"--rank-by"}, "slot|node|fill|span|core|numa|socket", FLAG_RANK_BY,
     .help = "Numbers the ranks in this order, once --map-by has chosen their places."},
    {{"--rankfile", "-rf"}, "FILE", FLAG_RANK_FILE,
     .help = "Takes each rank's host and cores from a line such as: rank 0=node1 slot=0-3"},
    {{"--cpu-set", "--cpu-list"}, "LIST", FLAG_CPU_SET,
     .help = "Keeps the job to these cores of each host, as in 0-3,8."},
    {{"--use-hwthread-cpus"}, NULL, FLAG_MAP_BY, .alias = ":hwtcpus",
     .help = "Counts hardware threads wherever cores would be counted."},
    {{"--cpus-per-proc", "--cpus-per-rank"}, "N", FLAG_MAP_BY, .alias = ":PE=%",
     .help = "Means --map-by :PE=N."},
    {{"--npersocket"}, "N", FLAG_MAP_BY, .alias = "ppr:%:socket",
     .help = "Means --map-by ppr:N:socket."},
    {{"--ppr"}, "N:LEVEL", FLAG_MAP_BY, .alias = "ppr:%", .help = "Means --map-by ppr:N:LEVEL."},
    {{"--bynode"}, NULL, FLAG_MAP_BY, .alias = "node", .help = "Means --map-by node."},
    {{"--byslot"}, NULL, FLAG_MAP_BY, .alias = "slot", .help = "Means --map-by slot."},
    {{"--bycore"}, NULL, FLAG_MAP_BY, .alias = "core", .help = "Means --map-by core."},
    {{"--bysocket"}, NULL, FLAG_MAP_BY, .alias = "socket", .help = "Means --map-by socket."},
    {{"--bind-to-core"}, NULL, FLAG_BIND_TO, .alias = "core", .help = "Means --bind-to core."},
    {{"--bind-to-socket"}, NULL, FLAG_BIND_TO, .alias = "socket", .help = "Means --bind-to socket."},
    {{"--bind-to-none"}, NULL, FLAG_BIND_TO, .alias = "none", .help = "Means --bind-to none."},
    {{"--nooversubscribe"}, NULL, FLAG_MAP_BY, .alias = ":nooversubscribe",
     .help = "Refuses a job that has more ranks than slots."},
    {{"--oversubscribe"}, NULL, FLAG_MAP_BY, .alias = ":oversubscribe",
     .help = "Allows more ranks than slots, as by default."},
    {{"-membind"}, "none|firsttouch", FLAG_MEMORY,
     .help = "Changes nothing: Linux puts a page near the rank that first touches it."},

    /* Input and output */
    {{"--stdin", "-s"}, "RANKS", FLAG_STDIN,
     .help = "Gives stdin to all, to none, or to ranks such as 1 or 2-4,6. The default is 0."},
    {{"--tag-output", "-l", "-prepend-rank"}, NULL, FLAG_OUTPUT, .alias = "tag",
     .help = "Begins each line of output with its rank."},
    {{"--timestamp-output", "-prepend-timestamp"}, NULL, FLAG_OUTPUT, .alias = "timestamp",
     .help = "Begins each line of output with the date and time."},
    {{"-prepend-pattern"}, "PATTERN", FLAG_PREFIX,
     .help = "Begins each line of output with this. %r is the rank, and %h its host."},
    {{"--merge-stderr-to-stdout"}, NULL, FLAG_OUTPUT, .alias = "merge-stderr-to-stdout",
     .help = "Sends each rank's stderr where its stdout goes."},
    {{"--output-filename", "--output-directory"}, "FOLDER", FLAG_OUTPUT_FOLDER,
     .help = "Also writes each rank's output to FOLDER/1/rank.N/stdout and stderr."},
    {{"-outfile-pattern", "-outfile"}, "PATTERN", FLAG_STDOUT_FILE,
     .help = "Writes stdout only to the files of this name. %r is the rank, and %h its host."},
    {{"-errfile-pattern", "-errfile"}, "PATTERN", FLAG_STDERR_FILE, .help = "The same for stderr."},
    {{"--output"}, "WORD,...", FLAG_OUTPUT,
     .help = "Takes tag, timestamp, merge, dir=FOLDER and file=NAME. :nocopy writes only files."},

    /* Reports */
    {{"--report-bindings"}, NULL, FLAG_DISPLAY, .alias = "bindings",
     .help = "Prints each rank's processors on stderr."},
    {{"--display-map", "-print-rank-map"}, NULL, FLAG_DISPLAY, .alias = "map",
     .help = "Prints each host's ranks, and each rank's processors, on stderr."},
    {{"--display-allocation"}, NULL, FLAG_DISPLAY, .alias = "allocation",
     .help = "Prints each host's slots on stderr."},
    {{"--display"}, "map|bindings|allocation", FLAG_DISPLAY,
     .help = "Prints these. Join several with commas."},
    {{"--verbose", "-v"}, NULL, FLAG_DISPLAY, .alias = "allocation,map",
     .help = "Means --display allocation,map."},
    {{"--do-not-launch"}, NULL, FLAG_RUNTIME, .alias = "donotlaunch",
     .help = "Prints what --display asks for, and starts nothing."},
    {{"-print-all-exitcodes"}, NULL, FLAG_STATUSES, .help = "Prints each rank's status on stderr."},
    {{"--report-pid"}, "FILE", FLAG_PID_FILE,
     .help = "Writes mpirun's process id to a file, or with - to stdout, or with + to stderr."},
    {{"--quiet", "-q"}, NULL, FLAG_QUIET, .help = "Leaves out the warnings about flags."},
    {{"--timeout"}, "SECONDS", FLAG_TIMEOUT,
     .help = "Ends the job after this time, with status 124. MPIEXEC_TIMEOUT is its default."},
    {{"--report-state-on-timeout"}, NULL, FLAG_RUNTIME, .alias = "report-state-on-timeout",
     .help = "Makes ranks on other hosts too say what they wait for when --timeout runs out."},
    {{"--runtime-options"}, "WORD,...", FLAG_RUNTIME,
     .help = "Takes error-nonzero-status, donotlaunch, report-state-on-timeout and timeout=SECONDS."},
    {{"--where"}, NULL, FLAG_WHERE,
     .help = "Prints what your jobs on this host wait for, or the job whose PID follows."},
    {{"--help", "-h"}, NULL, FLAG_HELP, .help = "Prints this text."},
    {{"--version", "-V", "-info"}, NULL, FLAG_VERSION, .help = "Prints Weft's version."},

    /* Flags that change nothing */
    {{"--mca", "--gmca", "--omca", "--prtemca", "--pmixmca"}, "NAME VALUE", FLAG_MCA,
     .help = "Takes plm_rsh_agent and plm_rsh_args. Other names are ignored, with a warning."},
    {{"--allow-run-as-root"}, NULL, FLAG_NEEDLESS, .help = "Changes nothing: root may always run."},
    {{"-ordered-output"}, NULL, FLAG_NEEDLESS, .help = "Changes nothing: lines never mix."},
    {{"-enable-auto-cleanup", "--disable-recovery", "-cleanup"}, NULL, FLAG_NEEDLESS,
     .help = "Change nothing: a failed job is always ended, and leaves nothing."},
    {{"--prefix"}, "FOLDER", FLAG_NEEDLESS,
     .help = "Changes nothing: every host runs this mpirun, with this PATH and LD_LIBRARY_PATH."},
    {{"--noprefix", "--hetero-nodes", "-disable-x"}, NULL, FLAG_NEEDLESS,
     .help = "Change nothing: Weft behaves so already."},

    /* Flags that Weft cannot honour */
    {{"--xml", "--xml-file"}, NULL, FLAG_REFUSED,
     .help = "To tell the ranks' output apart, use --tag-output or --output-filename FOLDER."},
    {{"--get-stack-traces"}, NULL, FLAG_REFUSED,
     .help = "Use --report-state-on-timeout, which prints each rank's MPI call and its source line."},
    {{"-disable-auto-cleanup", "--enable-recovery", "--with-ft", "--continuous", "--max-restarts"},
     NULL, FLAG_REFUSED,
     .help = "A rank that dies ends the job. Use -initial-errhandler mpi_errors_return for errors "
             "that a rank survives."},
    {{"-iface"}, NULL, FLAG_REFUSED,
     .help = "Choose the network with -x UCX_NET_DEVICES=NAME, as in eth0 or mlx5_0:1."},
    {{"--nolocal", "-skip-launch-node"}, NULL, FLAG_REFUSED,
     .help = "Name the other hosts with --host or --hostfile."},
    {{"-rankmap", "-order-nodes"}, NULL, FLAG_REFUSED,
     .help = "List each rank's host in a file, and use --map-by seq:file=FILE."},
    {{"-hosts-group", "--add-host", "--add-hostfile", "--default-hostfile"}, NULL, FLAG_REFUSED,
     .help = "Name each host in full with --host or --hostfile."},
    {{"-rmk"}, NULL, FLAG_REFUSED,
     .help = "Leave it out, since mpirun finds the scheduler's allocation, or use --hostfile."},
    {{"-binding", "-cpu-bind", "--slot-list"}, NULL, FLAG_REFUSED,
     .help = "Use --bind-to, --map-by or --cpu-set."},
    {{"--tune", "--am", "--amca"}, NULL, FLAG_REFUSED,
     .help = "Pass Weft's settings, which mpirun --help lists, with -x NAME=VALUE."},
    {{"-gdb", "--debug", "--xterm", "-gtool", "-tv"}, NULL, FLAG_REFUSED,
     .help = "Put the tool before the program, as in: mpirun -n 2 xterm -e gdb ./solver"},
    {{"-enable-x"}, NULL, FLAG_REFUSED, .help = "Name a display with -x DISPLAY=HOST:0."},
    {{"-check_mpi"}, NULL, FLAG_REFUSED, .help = "Use --check."},
    {{"-trace", "-aps", "-profile"}, NULL, FLAG_REFUSED,
     .help = "Use -x WEFT_TRACE=messages, or link a profiler that uses PMPI."},
    {{"--preload-binary", "--preload-files"}, NULL, FLAG_REFUSED,
     .help = "Put the files at the same path on every host."},
    {{"-soft", "-arch"}, NULL, FLAG_REFUSED, .help = "Choose the ranks with -n and --host."},
};
/* clang-format on */

const int flag_row_count = weft_length_of(flag_rows);

void flags_print_help(void)
{
    printf("Usage: " USAGE "\n\nStarts a job on this machine, or hands it to another launcher for "
           "several.\n\nFlags:\n");
    for (const flag_row *row = flag_rows; row < flag_rows + flag_row_count; row++) {
        if (row->action == FLAG_REFUSED) {
            continue;
        }
        for (int index = 0; index < MOST_FLAG_NAMES && row->names[index]; index++) {
            printf("%s%s", index ? ", " : "  ", row->names[index]);
        }
        if (row->value) {
            printf(" %s", row->value);
        }
        printf("\n      %s\n", row->help);
    }
    printf("\nSettings, from the environment:\n");
    weft_settings_describe(stdout);
}
