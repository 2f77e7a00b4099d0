#include "launcher/command.h"

#include "launcher/quit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void command_add(command_line *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *word = format_list(format, arguments);
    va_end(arguments);
    command->words =
        require_memory(reallocarray(command->words, command->count + 2, sizeof(char *)));
    command->words[command->count++] = word;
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

char *command_file(const char *text)
{
    const int file = require(memfd_create("weft-hosts", MFD_CLOEXEC), "make a file in memory");
    require(dprintf(file, "%s\n", text), "write a file in memory");
    return format_text("/proc/%d/fd/%d", getpid(), file);
}
