#include "launcher/audit.h"

#include "base/settings.h"
#include "launcher/quit.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef ElfW(Shdr) elf_section;

static bool read_section(int file, const ElfW(Ehdr) * header, size_t index, elf_section *section)
{
    const off_t offset = (off_t)(header->e_shoff + index * sizeof *section);
    return index < header->e_shnum &&
           pread(file, section, sizeof *section, offset) == sizeof *section;
}

/* Whether the names in a program's dynamic section include the standard ABI's library, and a run
 * path to `folder`. */
static bool is_linked_with(int file, const char *folder)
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

/* A program that mpicc has linked is spared, since before glibc 2.35 any auditor slows every call
 * between shared objects. */
void audit_program(const char *path, environment *variables)
{
    char *folder = library_folder();
    char *auditor = format_text("%s/libweft_audit.so", folder);
    const char *others = environment_get(variables, "LD_AUDIT");
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (weft_settings.replace_mpi && !(others && strstr(others, "libweft_audit.so")) &&
        !(file >= 0 && is_linked_with(file, folder))) {
        char *all =
            format_text("%s%s%s", others ? others : "", others && *others ? ":" : "", auditor);
        environment_set(variables, "LD_AUDIT", all);
        free(all);
    }
    if (file >= 0) {
        close(file);
    }
    free(auditor);
    free(folder);
}
