#include "launcher/ranges.h"

#include "launcher/quit.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

static bool take_number(const char **text, int *number)
{
    char *end;
    const long long value = strtoll(*text, &end, 10);
    if (!isdigit((unsigned char)**text) || value >= INT_MAX) {
        return false;
    }
    *text = end;
    *number = (int)value;
    return true;
}

bool ranges_take(const char **text, number_range *range)
{
    if (!take_number(text, &range->first)) {
        return false;
    }
    range->last = range->first;
    if (**text != '-') {
        return true;
    }
    ++*text;
    return take_number(text, &range->last) && range->last >= range->first;
}

int ranges_highest(const char *list)
{
    int highest = -1;
    for (number_range range; ranges_take(&list, &range); list++) {
        highest = range.last > highest ? range.last : highest;
        if (*list != ',') {
            return *list ? -1 : highest;
        }
    }
    return -1;
}

char *ranges_format(const int *numbers, int count)
{
    char *text;
    FILE *out = open_text(&text);
    for (int index = 0; index < count; index++) {
        if (index == 0 || numbers[index] != numbers[index - 1] + 1) {
            fprintf(out, "%s%d", index ? "," : "", numbers[index]);
        } else if (index == count - 1 || numbers[index + 1] != numbers[index] + 1) {
            fprintf(out, "-%d", numbers[index]);
        }
    }
    fclose(out);
    return text;
}

bool ranges_contain(const char *list, int number)
{
    for (number_range range; ranges_take(&list, &range); list += *list == ',') {
        if (number >= range.first && number <= range.last) {
            return true;
        }
    }
    return false;
}
