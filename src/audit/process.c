#include "audit/process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

char **process_arguments;
char **process_variables;

/* glibc gives constructors the arguments of main. This one runs before the auditor's others. */
__attribute__((constructor(101))) static void note_start(int count, char **arguments,
                                                         char **variables)
{
    (void)count;
    process_arguments = arguments;
    process_variables = variables;
}

const char *process_variable(const char *name)
{
    for (char **entry = process_variables; *entry; entry++) {
        const char *rest = after(*entry, name);
        if (rest && *rest == '=') {
            return rest + 1;
        }
    }
    return "";
}

/* Linux puts these pairs after the variables. */
uintptr_t process_auxiliary(uintptr_t type)
{
    char **end = process_variables;
    while (*end) {
        end++;
    }
    for (const uintptr_t *pair = (const void *)(end + 1); pair[0] != AT_NULL; pair += 2) {
        if (pair[0] == type) {
            return pair[1];
        }
    }
    return 0;
}

long system_call(long number, uintptr_t first, uintptr_t second, uintptr_t third)
{
#if defined(__x86_64__)
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number;
    register uintptr_t x0 __asm__("x0") = first;
    register uintptr_t x1 __asm__("x1") = second;
    register uintptr_t x2 __asm__("x2") = third;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return (long)x0;
#else
    const long result = syscall(number, first, second, third);
    return result < 0 ? -errno : result;
#endif
}

bool file_exists(const char *path)
{
    return system_call(SYS_faccessat, AT_FDCWD, (uintptr_t)path, F_OK) == 0;
}

const char *process_name(void)
{
    const char *program = process_arguments[0] ?: "the program";
    return after_last(program, "/") ?: program;
}

void process_say(const char *const *parts)
{
    static text_buffer line;
    line.length = 0;
    append(&line, "weft: ");
    for (; *parts; parts++) {
        append(&line, *parts);
    }
    append(&line, "\n");
    system_call(SYS_write, STDERR_FILENO, (uintptr_t)line.text, line.length);
}
