#include "launcher/report/pattern.h"

#include "launcher/clock.h"
#include "launcher/quit.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>

/* Whether a % is followed by one of the letters, or else by none of them. */
static bool has_field(const char *pattern, const char *letters, bool among)
{
    for (const char *mark = pattern; (mark = strchr(mark, '%')); mark += mark[1] ? 2 : 1) {
        if ((mark[1] && strchr(letters, mark[1])) == among) {
            return true;
        }
    }
    return false;
}

bool pattern_has_rank(const char *pattern)
{
    return has_field(pattern, "rR", true);
}

void pattern_check(const char *flag, const char *pattern)
{
    if (has_field(pattern, "rRhpgtT%", false)) {
        quit(STATUS_USAGE,
             "%s is \"%s\". After a %%, write r for the rank, h for its host, t for seconds, or "
             "another %%.",
             flag, pattern);
    }
}

/* On NFS, hosts that append to one file overwrite each other, and none knows when to empty it. */
void pattern_check_file(const char *flag, const char *pattern)
{
    pattern_check(flag, pattern);
    if (!pattern_has_rank(pattern) && has_field(pattern, "hp", true)) {
        quit(STATUS_USAGE,
             "%s is \"%s\", which is a file for each host. Add %%r for one for each rank, or give "
             "a plain name for one in all.",
             flag, pattern);
    }
}

char *pattern_quote(const char *text)
{
    char *pattern = allocate(strlen(text) + 1, 2);
    for (char *end = pattern; *text; text++) {
        *end++ = *text;
        if (*text == '%') {
            *end++ = '%';
        }
    }
    return pattern;
}

static void print_time(FILE *out)
{
    struct timespec now;
    struct tm parts;
    char text[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(text, sizeof text, "%F %T", localtime_r(&now.tv_sec, &parts));
    fprintf(out, "%s.%03ld", text, now.tv_nsec / 1000000);
}

static void print_field(FILE *out, char letter, const pattern_values *values)
{
    struct utsname machine;
    switch (letter) {
    case 'r':
        fprintf(out, "%d", values->rank);
        break;
    case 'R':
        fprintf(out, "%0*d", snprintf(NULL, 0, "%d", values->size), values->rank);
        break;
    case 'h':
        uname(&machine);
        fputs(machine.nodename, out);
        break;
    case 'p':
        fprintf(out, "%d", values->host);
        break;
    case 'g':
        fputc('0', out);
        break;
    case 't':
        fprintf(out, "%d", (int)((clock_now() - values->start) / 1000));
        break;
    case 'T':
        print_time(out);
        break;
    default:
        fputc(letter, out);
    }
}

char *pattern_fill(const char *pattern, const pattern_values *values)
{
    char *text;
    FILE *out = open_text(&text);
    for (; *pattern; pattern++) {
        if (*pattern == '%') {
            print_field(out, *++pattern, values);
        } else {
            fputc(*pattern, out);
        }
    }
    fclose(out);
    return text;
}
