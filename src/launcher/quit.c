#include "launcher/quit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *quit_context = "";
bool warnings_are_off;

__attribute__((format(printf, 1, 0))) static void print_line(const char *format, va_list arguments)
{
    char message[2048];
    vsnprintf(message, sizeof message, format, arguments);
    fprintf(stderr, "mpirun: %s%s\n", quit_context, message);
}

void quit(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    quick_exit(status);
}

void print_warning(const char *format, ...)
{
    if (!warnings_are_off) {
        va_list arguments;
        va_start(arguments, format);
        print_line(format, arguments);
        va_end(arguments);
    }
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

void *make_room(void *items, size_t count, size_t size)
{
    const bool is_full = (count & (count - 1)) == 0;
    return require_memory(is_full ? reallocarray(items, weft_max(2 * count, 1), size) : items);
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
