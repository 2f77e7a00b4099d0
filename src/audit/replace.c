#include "audit/replace.h"

#include "audit/process.h"
#include "base/base.h"

#define AUDITOR "libweft_audit.so"
#define STANDARD_ABI "libmpi_abi.so.1"

/* A file's name is its stem and its version, and may go on, as in libmpi.so.12.6.2. Debian's stems
 * have "mpich" in them, and Cray's end with a compiler. MVAPICH's version is 0 from its release 3
 * on. MPICH's libmpicxx works over Weft as it is. */
static const struct {
    const char *stem;
    const char *version;
    const char *own;
} replacements[] = {
    {"libmpi_abi.", ".so.1", STANDARD_ABI},
    {"libmpi.", ".so.12", "libmpi.so.12"},
    {"libmpi.", ".so.0", "libmpi.so.12"},
    {"libmpi_", ".so.12", "libmpi.so.12"},
    {"libmpich.", ".so.12", "libmpi.so.12"},
    {"libmpifort.", ".so.12", "libmpifort.so.12"},
    {"libmpifort.", ".so.0", "libmpifort.so.12"},
    {"libmpifort_", ".so.12", "libmpifort.so.12"},
    {"libmpichfort.", ".so.12", "libmpifort.so.12"},
};

/* The loader holds its lock while it calls the auditor, and while it uses the answer. */
static text_buffer scratch;

static const char *path_of(const char *start, const char *end, const char *more)
{
    scratch.length = 0;
    append_until(&scratch, start, end);
    return append(&scratch, more);
}

/* The folder that has this library and the others, with its last slash. */
static text_buffer folder;

/* It is made absolute now, since the program may change its folder before it loads MPI. */
static void set_folder(const char *path, const char *end)
{
    const long bytes =
        *path == '/' ? 0 : system_call(SYS_getcwd, (uintptr_t)folder.text, sizeof folder.text, 0);
    if (bytes > 0) {
        folder.length = bytes - 1;
        append(&folder, "/");
    }
    append_until(&folder, path, end);
    append(&folder, "/");
}

/* If LD_AUDIT has only the file's name, the loader has found it as it finds any library. */
__attribute__((constructor)) static void find_folder(void)
{
    const char *list = process_variable("LD_AUDIT");
    const char *end = after_last(list, "/" AUDITOR);
    if (end) {
        const char *path = end -= sizeof AUDITOR;
        while (path > list && path[-1] != ':') {
            path--;
        }
        set_folder(path, end);
        return;
    }
    for (list = process_variable("LD_LIBRARY_PATH"); *list; list = *end ? end + 1 : end) {
        end = item_end(list);
        if (end > list && file_exists(path_of(list, end, "/" AUDITOR))) {
            set_folder(list, end);
            return;
        }
    }
}

static bool is_wefts_folder(const char *start, const char *end)
{
    return file_exists(path_of(start, end, "/../bin/weft-info"));
}

static bool lists_wefts_folder(const char *list)
{
    for (const char *end; *list; list = *end ? end + 1 : end) {
        end = item_end(list);
        if (end > list && is_wefts_folder(list, end)) {
            return true;
        }
    }
    return false;
}

/* Whether the program has chosen some installation of Weft for itself. */
static bool has_own_weft(const char *name, const char *file, const struct link_map *asker)
{
    return file > name ? is_wefts_folder(name, file)
                       : lists_wefts_folder(object_run_path(asker)) ||
                             lists_wefts_folder(process_variable("LD_LIBRARY_PATH"));
}

/* A link such as lib/libmpi.so has the version of the file beside it. */
static bool has_version(const char *name, const char *file, const char *version)
{
    const char *rest = after_last(file, version);
    if (rest) {
        return !*rest || *rest == '.';
    }
    rest = after_last(file, ".so");
    return file > name && rest && !*rest && file_exists(path_of(name, rest - 3, version));
}

const char *replace_library(const char *name, const struct link_map *asker)
{
    const char *file = after_last(name, "/") ?: name;
    for (size_t row = 0; row < weft_length_of(replacements); row++) {
        const char *own = replacements[row].own;
        if (after(file, replacements[row].stem) &&
            has_version(name, file, replacements[row].version)) {
            const bool stays = equal(own, STANDARD_ABI) && has_own_weft(name, file, asker);
            return stays ? name : path_of(folder.text, NULL, own);
        }
    }
    return name;
}
