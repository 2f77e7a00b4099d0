#include "launcher/text_file.h"

#include "launcher/quit.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

text_file text_file_read(const char *path, const char *kind, int mebibytes, const char *remedy)
{
    const size_t limit = (size_t)mebibytes << 20;
    char *text = allocate(limit + 2, 1);
    FILE *file = fopen(path, "r");
    const size_t length = file ? fread(text, 1, limit + 1, file) : 0;
    if (!file || ferror(file)) {
        quit(STATUS_USAGE, "cannot read the %s \"%s\": %s. Check its name.", kind, path,
             strerror(errno));
    }
    fclose(file);
    if (length > limit) {
        quit(STATUS_USAGE, "the %s %s is over %d MiB. %s", kind, path, mebibytes, remedy);
    }
    if (strlen(text) < length) {
        quit(STATUS_USAGE, "the %s %s is UTF-16, or is not text. Save it as UTF-8.", kind, path);
    }
    return (text_file){.path = path, .rest = text};
}

char *text_file_next_line(text_file *file)
{
    if (!*file->rest) {
        return NULL;
    }
    /* Files that were joined with cat have a mark at each seam. */
    char *line = file->rest + (strncmp(file->rest, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    char *end = line + strcspn(line, "\r\n");
    file->rest = end + (*end != '\0') + (strncmp(end, "\r\n", 2) == 0);
    *end = '\0';
    file->line++;
    return line;
}

char *make_printable(char *text)
{
    for (char *letter = text; *letter; letter++) {
        *letter = isprint((unsigned char)*letter) ? *letter : '?';
    }
    return text;
}

void text_file_refuse(const text_file *file, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = format_list(format, arguments);
    va_end(arguments);
    quit(STATUS_USAGE, "%s, line %d: %s", file->path, file->line, make_printable(message));
}

void close_gaps(char *text, const char *joiners)
{
    size_t length = 0;
    bool after_gap = false;
    for (const char *letter = text; *letter; letter++) {
        if (isspace((unsigned char)*letter)) {
            after_gap = length > 0;
            continue;
        }
        if (after_gap && !strchr(joiners, *letter) && !strchr(joiners, text[length - 1])) {
            text[length++] = ' ';
        }
        text[length++] = *letter;
        after_gap = false;
    }
    text[length] = '\0';
}
