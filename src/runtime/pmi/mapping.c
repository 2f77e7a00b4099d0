#include "runtime/pmi/mapping.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *next;
    int *hosts;
    int size;
    int placed;
    int cycle; /* the rank at which the part that is taken again begins, or -1 */
} reader;

static bool skip(reader *self, const char *expected)
{
    const bool is_there = strncmp(self->next, expected, strlen(expected)) == 0;
    self->next += is_there ? strlen(expected) : 0;
    return is_there;
}

/* The limit lets two numbers be added. */
static bool read_number(reader *self, int *number)
{
    if (!isdigit((unsigned char)*self->next)) {
        return false;
    }
    char *end;
    const long value = strtol(self->next, &end, 10);
    self->next = end;
    *number = (int)value;
    return value <= INT_MAX / 2;
}

static bool read_block(reader *self)
{
    int first;
    int hosts = 1;
    int each = 1;
    const bool is_triple = skip(self, "(");
    if (!read_number(self, &first) ||
        (is_triple && !(skip(self, ",") && read_number(self, &hosts) && skip(self, ",") &&
                        read_number(self, &each) && skip(self, ")")))) {
        return false;
    }
    if (first == 0 && self->cycle < 0) {
        self->cycle = self->placed;
    }
    for (int64_t index = 0; index < (int64_t)hosts * each && self->placed < self->size; index++) {
        self->hosts[self->placed++] = first + (int)(index / each);
    }
    return true;
}

/* Places the ranks from `first` on so many more times, or until all are placed. */
static void repeat(reader *self, int first, int times)
{
    const int period = self->placed - first;
    for (int64_t index = 0; index < (int64_t)period * times && self->placed < self->size; index++) {
        self->hosts[self->placed++] = self->hosts[first + index];
    }
}

static bool read_item(reader *self)
{
    if (!skip(self, "[")) {
        return read_block(self);
    }
    const int first = self->placed;
    do {
        if (!read_block(self)) {
            return false;
        }
    } while (skip(self, ","));
    int times;
    if (!skip(self, "]x") || !read_number(self, &times) || times == 0) {
        return false;
    }
    repeat(self, first, times - 1);
    return true;
}

bool weft_pmi_read_mapping(const char *text, int size, int *hosts)
{
    reader self = {.next = text, .hosts = hosts, .size = size, .cycle = -1};
    if (!skip(&self, "(vector,")) {
        return false;
    }
    do {
        if (!read_item(&self)) {
            return false;
        }
    } while (skip(&self, ","));
    if (self.cycle >= 0) {
        repeat(&self, self.cycle, INT_MAX);
    }
    return skip(&self, ")") && self.placed == size;
}
