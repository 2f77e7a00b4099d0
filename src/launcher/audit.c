#include "launcher/audit.h"

#include "base/settings.h"
#include "launcher/quit.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define AUDITOR "libweft_audit.so"

typedef ElfW(Shdr) elf_section;

static bool read_section(int file, const ElfW(Ehdr) * header, size_t index, elf_section *section)
{
    const off_t offset = (off_t)(header->e_shoff + index * sizeof *section);
    return index < header->e_shnum &&
           pread(file, section, sizeof *section, offset) == sizeof *section;
}

/* Whether the names in a program's dynamic section include the standard ABI's library, and a run
 * path to `folder`. */
static bool names_library(int file, const char *folder)
{
    ElfW(Ehdr) header;
    if (read(file, &header, sizeof header) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return false;
    }
    elf_section section = {0};
    for (size_t index = 0; section.sh_type != SHT_DYNAMIC; index++) {
        if (!read_section(file, &header, index, &section)) {
            return false;
        }
    }
    char *names =
        read_section(file, &header, section.sh_link, &section) ? malloc(section.sh_size) : NULL;
    const ssize_t size = names ? pread(file, names, section.sh_size, (off_t)section.sh_offset) : 0;
    const char library[] = "libmpi_abi.so.1";
    const bool found = size > 0 && memmem(names, size, library, sizeof library) &&
                       memmem(names, size, folder, strlen(folder));
    free(names);
    return found;
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_linked_with(const char *path, const char *folder)
{
    const int file = is_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const bool linked = file >= 0 && names_library(file, folder);
    if (file >= 0) {
        close(file);
    }
    return linked;
}

/* The lib folder beside mpirun's bin. */
static char *library_folder(void)
{
    char *self = require_memory(realpath("/proc/self/exe", NULL));
    *strrchr(self, '/') = '\0';
    const char *bin = strrchr(self, '/');
    char *folder = format_text("%.*s/lib", bin ? (int)(bin - self) : 0, self);
    free(self);
    return folder;
}

/* A copy of mpirun may have no auditor beside it, and the loader would complain in every rank. */
static void add_auditor(environment *variables, const char *folder)
{
    const char *others = environment_get(variables, "LD_AUDIT") ?: "";
    char *auditor = format_text("%s/" AUDITOR, folder);
    const bool is_wanted = !strstr(others, AUDITOR) && is_file(auditor);
    if (is_wanted && strlen(auditor) >= NAME_MAX) { /* glibc would skip it in silence. */
        print_warning("Weft's folder has too long a path for LD_AUDIT, so a program that was built "
                      "for MPICH may not get Weft. Set LD_AUDIT=LINK/" AUDITOR ", where LINK is a "
                      "short symbolic link to %s, or set WEFT_REPLACE_MPI=0.",
                      folder);
    } else if (is_wanted) {
        char *all = format_text("%s%s%s", others, *others ? ":" : "", auditor);
        environment_set(variables, "LD_AUDIT", all);
        free(all);
    }
    free(auditor);
}

/* The auditor cannot reach a library that is linked statically, or is in a container. MPICH before
 * 5 and its kin would then make each rank a job by itself. Given a PMI_PORT with no colon, they
 * print it and fail. Where the launcher really serves PMI-1, they run as one job. */
static void stop_hidden_mpich(environment *variables)
{
    if (!environment_get(variables, "PMI_FD") && !environment_get(variables, "PMI_PORT")) {
        environment_set(variables, "PMI_PORT",
                        "Weft's mpirun, which cannot replace this program's MPICH, since that is "
                        "linked statically or is in a container. Link it dynamically, set LD_AUDIT "
                        "in the container, or use MPICH's mpiexec.");
    }
}

/* With any auditor, the function by which valgrind frees glibc's own memory frees some of the
 * loader's, and valgrind blames the program. */
static void spare_valgrind(environment *variables)
{
    const char *options = environment_get(variables, "VALGRIND_OPTS") ?: "";
    if (!strstr(options, "--run-libc-freeres")) {
        char *all = format_text("--run-libc-freeres=no %s", options);
        environment_set(variables, "VALGRIND_OPTS", all);
        free(all);
    }
}

/* Whether the command is a tool that only runs another program, and mpicc has linked that one. The
 * arguments of any other command say nothing: a script with mpi4py may be given a solver's path. */
static bool wraps_linked_program(const char *path, char *const *arguments, const char *folder)
{
    static const char *const tools[] = {"env",     "gdb",     "hwloc-bind", "nice",
                                        "nsys",    "numactl", "perf",       "stdbuf",
                                        "taskset", "time",    "valgrind"};
    bool is_tool = false;
    for (size_t index = 0; index < weft_length_of(tools); index++) {
        is_tool |= strcmp(basename(path), tools[index]) == 0;
    }
    while (is_tool && *arguments && !is_file(*arguments)) {
        arguments++;
    }
    return is_tool && *arguments && is_linked_with(*arguments, folder);
}

/* A program that mpicc has linked needs no auditor. Before glibc 2.35, any auditor slows every call
 * between shared objects. */
void audit_program(const char *path, char *const *arguments, environment *variables)
{
    char *folder = library_folder();
    if (weft_settings.replace_mpi && !is_linked_with(path, folder)) {
        stop_hidden_mpich(variables);
        if (!wraps_linked_program(path, arguments, folder)) {
            add_auditor(variables, folder);
            spare_valgrind(variables);
        }
    }
    free(folder);
}
