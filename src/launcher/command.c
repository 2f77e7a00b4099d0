#include "launcher/command.h"

#include "launcher/quit.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void command_add(command_line *command, const char *format, ...)
{
    char *word;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&word, format, arguments);
    va_end(arguments);
    command->words =
        require_memory(reallocarray(command->words, command->count + 2, sizeof(char *)));
    command->words[command->count++] = require_memory(length < 0 ? NULL : word);
    command->words[command->count] = NULL;
}

void command_add_flags(command_line *command, const char *flags)
{
    while (*flags) {
        const int length = (int)strcspn(flags, " ");
        command_add(command, "%.*s", length, flags);
        flags += length + (flags[length] == ' ');
    }
}

FILE *command_open_text(char **text)
{
    static size_t unused_length;
    return require_memory(open_memstream(text, &unused_length));
}

char *command_file(const char *text)
{
    const int file = require(memfd_create("weft-hosts", MFD_CLOEXEC), "make a file in memory");
    require(dprintf(file, "%s", text), "write a file in memory");
    return format_text("/proc/%d/fd/%d", getpid(), file);
}
