#include "audit/static_tls.h"

#include "audit/process.h"

#include <fcntl.h>

#define TUNABLES "GLIBC_TUNABLES"
#define TUNABLE "glibc.rtld.optional_static_tls="

enum {
    USUAL_RESERVE = 512, /* the tunable's default */
    USUAL_NEED = 448,    /* libc, the C++ and OpenMP runtimes and Weft take less together */
};

/* The last value in the list is the one that glibc takes. */
static size_t current_reserve(void)
{
    const char *digit = after_last(process_variable(TUNABLES), TUNABLE);
    size_t reserve = digit ? 0 : USUAL_RESERVE;
    for (; digit && *digit >= '0' && *digit <= '9'; digit++) {
        reserve = reserve * 10 + (*digit - '0');
    }
    return reserve;
}

static void append_number(text_buffer *buffer, size_t number)
{
    size_t power = 1;
    while (number / power >= 10) {
        power *= 10;
    }
    for (; power > 0; power /= 10) {
        append(buffer, (char[]){(char)('0' + number / power % 10), '\0'});
    }
}

/* The name that the program was started by, which it can see. For a script, Linux has put the
 * interpreter before the arguments. */
static const char *own_program(void)
{
    const char *started = (const char *)process_auxiliary(AT_EXECFN);
    char first[3] = "";
    const long file = system_call(SYS_openat, AT_FDCWD, (uintptr_t)started, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        system_call(SYS_read, file, (uintptr_t)first, 2);
        system_call(SYS_close, file, 0, 0);
    }
    return equal(first, "#!") ? process_arguments[0] : started;
}

static void start_again(size_t reserve)
{
    static text_buffer setting;
    setting.length = 0;
    append(&setting, TUNABLES "=");
    append(&setting, process_variable(TUNABLES));
    append(&setting, *process_variable(TUNABLES) ? ":" TUNABLE : TUNABLE);
    append_number(&setting, reserve);
    if (setting.length == sizeof setting.text - 1) {
        return;
    }
    size_t count = 0;
    while (process_variables[count]) {
        count++;
    }
    const char *variables[count + 2];
    const char **next = variables;
    *next++ = setting.text;
    for (char **entry = process_variables; *entry; entry++) {
        if (!after(*entry, TUNABLES "=")) {
            *next++ = *entry;
        }
    }
    *next = NULL;
    system_call(SYS_execve, (uintptr_t)own_program(), (uintptr_t)process_arguments,
                (uintptr_t)variables);
}

/* A program that is ld.so's argument has no AT_BASE, and valgrind would not follow it. */
static bool can_start_again(void)
{
    return process_auxiliary(AT_BASE) && !after_last(process_variable("LD_PRELOAD"), "vgpreload");
}

void reserve_static_tls(const struct link_map *map)
{
    static size_t need;
    /* The program's own has been counted. A library's must be static if it says so, and may have to
     * be if the program can name one of its variables. */
    const elf_segment *tls = *map->l_name ? object_segment(map, PT_TLS, NULL) : NULL;
    if (!tls || !(object_entry(map, DT_FLAGS) & DF_STATIC_TLS || object_exports_tls(map))) {
        return;
    }
    need += tls->p_memsz + tls->p_align;
    if (need + USUAL_RESERVE > USUAL_NEED + current_reserve() && can_start_again()) {
        start_again(need + USUAL_RESERVE);
    }
}
