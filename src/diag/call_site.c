#include "diag/call_site.h"

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FRAMES = 32,
};

/* The static libraries keep their code in a section of this name, whose ends the linker gives. */
extern const char static_start[] __asm__("__start_weft_text") __attribute__((weak));
extern const char static_stop[] __asm__("__stop_weft_text") __attribute__((weak));

typedef struct {
    uintptr_t start;
    uintptr_t length;
} range;

static range library;
static range bindings;

static bool holds(range code, const void *address)
{
    return (uintptr_t)address - code.start < code.length;
}

static bool is_fortran_library(const char *path)
{
    return strstr(path, "libweft_fortran.so") || strstr(path, "libmpifort.so") ||
           strstr(path, "libmpichfort.so");
}

static int note_code(struct dl_phdr_info *object, size_t size, void *own_address)
{
    (void)size;
    for (int index = 0; index < object->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
        const range code = {object->dlpi_addr + segment->p_vaddr, segment->p_memsz};
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) {
            continue;
        }
        if (holds(code, own_address)) {
            library = code;
        } else if (is_fortran_library(object->dlpi_name)) {
            bindings = code;
        }
    }
    return 0;
}

static void find_own_code(void)
{
    dl_iterate_phdr(note_code, (void *)note_code);
    if (static_start) {
        library =
            (range){(uintptr_t)static_start, (uintptr_t)static_stop - (uintptr_t)static_start};
    }
}

static bool is_own(const void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_own_code);
    return holds(library, address) || holds(bindings, address);
}

weft_call_site weft_call_site_here(void)
{
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    bool entered = false; /* A sanitizer's own backtrace comes first. */
    for (int index = 0; index < count; index++) {
        const bool own = is_own(frames[index]);
        if (entered && !own) {
            return (const char *)frames[index] - 1;
        }
        entered |= own;
    }
    return NULL;
}

weft_call_site weft_call_site_from(const void *return_address)
{
    return is_own(return_address) ? weft_call_site_here() : (const char *)return_address - 1;
}

weft_location weft_call_site_locate(weft_call_site site)
{
    weft_location location = {"", (uintptr_t)site};
    Dl_info symbol;
    struct link_map *object;
    if (!dladdr1(site, &symbol, (void **)&object, RTLD_DL_LINKMAP)) {
        return location;
    }
    location.address -= object->l_addr;
    char path[PATH_MAX];
    if (realpath(object->l_name[0] ? object->l_name : "/proc/self/exe", path)) {
        snprintf(location.file, sizeof location.file, "%.*s", (int)sizeof location.file - 1, path);
    }
    return location;
}

#define LIBDW_FUNCTIONS(X)          \
    X(dwarf_getsrc_die)             \
    X(dwarf_haspc)                  \
    X(dwarf_lineno)                 \
    X(dwarf_linesrc)                \
    X(dwfl_begin)                   \
    X(dwfl_build_id_find_debuginfo) \
    X(dwfl_end)                     \
    X(dwfl_module_addrname)         \
    X(dwfl_module_nextcu)           \
    X(dwfl_report_elf)

#define POINTER(name) __typeof__(name) *(name);
static struct {
    bool loaded;
    LIBDW_FUNCTIONS(POINTER)
} libdw;

static void load_libdw(void)
{
    void *handle = dlopen("libdw.so.1", RTLD_NOW);
    libdw.loaded = handle;
#define FIND(name) libdw.loaded = libdw.loaded && (*(void **)&libdw.name = dlsym(handle, #name));
    LIBDW_FUNCTIONS(FIND)
}

/* Asks each unit in turn, since clang writes no index of their addresses. */
static Dwarf_Line *line_at(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL; (unit = libdw.dwfl_module_nextcu(module, unit, &bias));) {
        if (libdw.dwarf_haspc(unit, address - bias) > 0) {
            return libdw.dwarf_getsrc_die(unit, address - bias);
        }
    }
    return NULL;
}

static weft_phrase describe(Dwfl_Module *module, const weft_location *location)
{
    Dwarf_Line *line = module ? line_at(module, location->address) : NULL;
    const char *source = line ? libdw.dwarf_linesrc(line, NULL, NULL) : NULL;
    int number;
    if (source && libdw.dwarf_lineno(line, &number) == 0) {
        return weft_phrase_of("%s:%d", basename(source), number);
    }
    const char *function = module ? libdw.dwfl_module_addrname(module, location->address) : NULL;
    const weft_phrase address =
        weft_phrase_of("%s+0x%" PRIx64, basename(location->file), location->address);
    return function ? weft_phrase_of("%.160s (%s)", function, address.text) : address;
}

weft_phrase weft_location_text(const weft_location *location)
{
    if (!location->file[0]) {
        return weft_phrase_of("an unknown place");
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libdw);

    /* libdw's standard search for separate debug information would ask servers on the network. */
    const Dwfl_Callbacks callbacks = {.find_debuginfo = libdw.dwfl_build_id_find_debuginfo};
    Dwfl *session = libdw.loaded ? libdw.dwfl_begin(&callbacks) : NULL;
    Dwfl_Module *module =
        session ? libdw.dwfl_report_elf(session, "", location->file, -1, 0, true) : NULL;
    const weft_phrase text = weft_plain(describe(module, location).text);
    if (session) {
        libdw.dwfl_end(session);
    }
    return text;
}

weft_phrase weft_call_site_text(weft_call_site site)
{
    const weft_location location = weft_call_site_locate(site);
    return weft_location_text(&location);
}
