#include "launcher/quit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *quit_context = "";

void quit(int status, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "mpirun: %s%s\n", quit_context, message);
    quick_exit(status);
}

int require(int result, const char *action)
{
    if (result < 0) {
        quit(STATUS_FAILED,
             "cannot %s: %s. Start fewer ranks, or raise the limits that `ulimit -a` shows.",
             action, strerror(errno));
    }
    return result;
}

void *require_memory(void *memory)
{
    if (!memory) {
        quit(STATUS_FAILED, "out of memory. Start fewer ranks, or raise the job's limit.");
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return require_memory(calloc(weft_max(count, 1), size));
}

char *format_list(const char *format, va_list arguments)
{
    char *text;
    return require_memory(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

FILE *open_text(char **text)
{
    static size_t unused_length;
    return require_memory(open_memstream(text, &unused_length));
}
