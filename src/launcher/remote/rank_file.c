#include "launcher/remote/rank_file.h"

#include "launcher/cpu_list.h"
#include "launcher/quit.h"
#include "launcher/ranges.h"
#include "launcher/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPELLING "Write each line as in: rank 0=node1 slot=0-3"

typedef struct {
    int rank;
    host place;
    char *cpus;
} rank_entry;

typedef struct {
    text_file file;
    host_list numbered;
    host_list (*find_default)(void);
} rank_reader;

static int take_number(const rank_reader *self, const char *text, const char *noun)
{
    if (ranges_highest(text) < 0 || strpbrk(text, ",-")) {
        text_file_refuse(&self->file, "\"%.80s\" is not the number of a %s. " SPELLING, text, noun);
    }
    return ranges_highest(text);
}

static host take_host(rank_reader *self, char *word)
{
    host entry = {.file = self->file.path, .line = self->file.line};
    if (strncasecmp(word, "+n", 2) != 0) {
        hosts_read_name(&entry, word);
        return entry;
    }
    const int number = take_number(self, word + 2, "host");
    if (self->numbered.count == 0) {
        self->numbered = self->find_default();
    }
    if (number >= self->numbered.count) {
        text_file_refuse(&self->file,
                         "there is no host +n%d, since the job has %d. Count from +n0, or name "
                         "more with --host.",
                         number, self->numbered.count);
    }
    entry.name = self->numbered.hosts[number].name;
    entry.user = self->numbered.hosts[number].user;
    return entry;
}

/* A rank with no slot= may use its whole host. */
static char *take_cpus(const rank_reader *self, char *text)
{
    if (!text) {
        return "*";
    }
    char *list = strchr(text, '=');
    const bool has_key = strncasecmp(text, "slot=", 5) == 0 || strncasecmp(text, "slots=", 6) == 0;
    if (!has_key || !cpu_list_is_valid(list + 1)) {
        text_file_refuse(&self->file,
                         "\"%.80s\" is not a rank's cores. Write slot=0-3,8, or slot=1:0-3 for "
                         "cores of socket 1.",
                         text);
    }
    return list + 1;
}

static rank_entry take_entry(rank_reader *self, char *text)
{
    if (strncasecmp(text, "rank ", 5) != 0 || !strchr(text, '=')) {
        text_file_refuse(&self->file, "\"%.80s\" places no rank. " SPELLING, text);
    }
    text += strlen("rank ");
    rank_entry entry = {.rank = take_number(self, strsep(&text, "="), "rank")};
    entry.place = take_host(self, strsep(&text, " "));
    entry.place.slots = 1;
    entry.cpus = take_cpus(self, text);
    return entry;
}

static int compare_ranks(const void *a, const void *b)
{
    const rank_entry *first = a;
    const rank_entry *second = b;
    return first->rank != second->rank ? first->rank - second->rank
                                       : first->place.line - second->place.line;
}

/* Returns the entries by rank. */
static rank_entry *read_entries(rank_reader *self, int *count)
{
    rank_entry *entries = NULL;
    for (char *line; (line = text_file_next_line(&self->file));) {
        line = strsep(&line, "#");
        close_gaps(line, "=:,;");
        if (*line) {
            entries = make_room(entries, *count, sizeof *entries);
            entries[(*count)++] = take_entry(self, line);
        }
    }
    if (!entries) {
        quit(STATUS_USAGE, "the rank file %s places no rank. " SPELLING, self->file.path);
    }
    qsort(entries, *count, sizeof *entries, compare_ranks);
    return entries;
}

host_list rank_file_read(const char *path, host_list numbered, host_list (*find_default)(void),
                         cpu_lists *cpus)
{
    rank_reader self = {
        .file = text_file_read(path, "rank file", MOST_HOST_FILE_MEBIBYTES,
                               "Place the ranks with --map-by."),
        .numbered = numbered,
        .find_default = find_default,
    };
    int count = 0;
    rank_entry *entries = read_entries(&self, &count);
    host_list list = {0};
    *cpus = (cpu_lists){.lists = allocate(count, sizeof(char *)), .count = count};
    for (int rank = 0; rank < count; rank++) {
        if (entries[rank].rank < rank) {
            hosts_refuse(&entries[rank].place, "rank %d is on line %d too. Keep one.", rank - 1,
                         entries[rank - 1].place.line);
        }
        if (entries[rank].rank > rank) {
            quit(STATUS_USAGE, "the rank file %s lacks rank %d. Give a line to every rank from 0.",
                 path, rank);
        }
        hosts_add(&list, entries[rank].place);
        cpus->lists[rank] = entries[rank].cpus;
    }
    free(entries);
    return list;
}
