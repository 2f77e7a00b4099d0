#include "launcher/remote/hosts.h"

#include "launcher/quit.h"
#include "launcher/text_file.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SPELLINGS "Write each host as NAME, NAME:SLOTS or NAME slots=SLOTS"

enum {
    LONGEST_NAME = 253
};

void hosts_refuse(const host *entry, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    make_printable(message);
    if (entry->line) {
        quit(STATUS_USAGE, "%s, line %d: %s", entry->file, entry->line, message);
    }
    quit(STATUS_USAGE, "%s: %s", entry->file ? entry->file : "--host", message);
}

static int compare_names(const void *left, const void *right)
{
    return strcasecmp(((const host *)left)->name, ((const host *)right)->name);
}

host *hosts_find(const host_list *list, const char *name)
{
    host *const *found = tfind(&(host){.name = name}, &list->index, compare_names);
    return found ? *found : NULL;
}

void hosts_print(FILE *out, const host *entry, bool with_user)
{
    if (with_user && entry->user && strcmp(entry->name, "localhost") != 0) {
        fprintf(out, "%s@", entry->user);
    }
    fputs(entry->name, out);
}

static void merge(host *known, const host *entry)
{
    if (known->user && entry->user && strcmp(known->user, entry->user) != 0) {
        hosts_refuse(entry, "%s has two users, \"%s\" and \"%s\". Keep one.", entry->name,
                     known->user, entry->user);
    }
    const bool limited = known->most_slots && entry->most_slots;
    known->user = known->user ? known->user : entry->user;
    known->slots += entry->slots;
    known->most_slots =
        limited ? (int)weft_min(known->most_slots + entry->most_slots, MOST_RANKS_ON_HOSTS) : 0;
}

void hosts_add(host_list *list, host entry)
{
    list->slots += entry.slots;
    if (list->slots > MOST_RANKS_ON_HOSTS) {
        hosts_refuse(&entry, "mpirun takes up to %d slots in all. Name fewer.",
                     MOST_RANKS_ON_HOSTS);
    }
    host *known = hosts_find(list, entry.name);
    list->mentions = make_room(list->mentions, list->mention_count, sizeof(int));
    list->mentions[list->mention_count++] = known ? (int)(known - list->hosts) : list->count;
    if (known) {
        merge(known, &entry);
        return;
    }
    if (list->count == MOST_HOSTS) {
        hosts_refuse(&entry, "mpirun takes up to %d hosts. Name fewer, or use srun directly.",
                     MOST_HOSTS);
    }
    if (!list->hosts) {
        list->hosts = allocate(MOST_HOSTS, sizeof(host));
    }
    list->hosts[list->count] = entry;
    require_memory(tsearch(&list->hosts[list->count++], &list->index, compare_names));
}

static const char *take_name(const host *entry, const char *kind, const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("._-", text[length]))) {
        length++;
    }
    if (length == 0 || length > LONGEST_NAME || text[length] || strchr(".-", text[0])) {
        hosts_refuse(entry,
                     "\"%.80s\" is not a %s name. Write each name in full, with up to %d letters, "
                     "digits, dots, hyphens and underscores, and no dot or hyphen first.",
                     text, kind, LONGEST_NAME);
    }
    return text;
}

static void take_count(const host *entry, int *count, const char *text)
{
    char *end;
    const long number = strtol(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || number < 1 || number > MOST_RANKS_ON_HOSTS) {
        hosts_refuse(entry,
                     "\"%.80s\" is not a number of slots. Give a whole number from 1 to %d, or "
                     "leave the host out.",
                     text, MOST_RANKS_ON_HOSTS);
    }
    if (*count && *count != number) {
        hosts_refuse(entry, "%s has both %d and %ld slots. Keep one.", entry->name, *count, number);
    }
    *count = (int)number;
}

void hosts_read_name(host *entry, char *word)
{
    if (strchr(word, ':') != strrchr(word, ':')) {
        hosts_refuse(entry, "\"%.80s\" has several colons. " SPELLINGS ", and no IPv6 address.",
                     word);
    }
    if (strchr(word, '@')) {
        entry->user = take_name(entry, "user", strsep(&word, "@"));
    }
    entry->name = take_name(entry, "host", strsep(&word, ":"));
    if (word) {
        take_count(entry, &entry->slots, word);
    }
}

/* Whether the word is KEY=VALUE for one of the keys, which end with NULL. */
static bool has_key(const char *word, const char *const *keys)
{
    const size_t length = strcspn(word, "=");
    while (*keys && (strlen(*keys) != length || strncasecmp(word, *keys, length) != 0)) {
        keys++;
    }
    return *keys && word[length];
}

static void warn_of_ignored(const host *entry, const char *word)
{
    static bool warned;
    if (!warned) {
        print_warning("%s, line %d: %.*s= is ignored. Choose CPUs with --bind-to, and the "
                      "network with UCX_NET_DEVICES.",
                      entry->file, entry->line, (int)strcspn(word, "="), word);
    }
    warned = true;
}

static void take_property(host *entry, const char *word)
{
    static const char *const slots[] = {"slots", "count", "cpu", NULL};
    static const char *const most_slots[] = {"max_slots", "max-slots", "slots_max", "slots-max",
                                             NULL};
    static const char *const user[] = {"user", "username", NULL};
    static const char *const ignored[] = {"binding", "ifhn", NULL};

    const char *value = strchrnul(word, '=') + 1;
    if (has_key(word, slots)) {
        take_count(entry, &entry->slots, value);
    } else if (has_key(word, most_slots)) {
        take_count(entry, &entry->most_slots, value);
    } else if (has_key(word, user)) {
        entry->user = take_name(entry, "user", value);
    } else if (has_key(word, ignored) && entry->file) {
        warn_of_ignored(entry, word);
    } else {
        hosts_refuse(entry, "\"%.80s\" cannot follow a host's name. " SPELLINGS ", %s.", word,
                     entry->file ? "one a line" : "with commas between them");
    }
}

void hosts_read_entry(host_list *list, host entry, char *text)
{
    close_gaps(text, "=:");
    if (!*text) {
        return;
    }
    hosts_read_name(&entry, strsep(&text, " "));
    while (text) {
        take_property(&entry, strsep(&text, " "));
    }
    if (entry.most_slots && entry.most_slots < entry.slots) {
        hosts_refuse(&entry, "%s has %d slots, but max_slots=%d. Raise max_slots, or remove it.",
                     entry.name, entry.slots, entry.most_slots);
    }
    if (!entry.slots) {
        entry.slots = entry.most_slots ? entry.most_slots : 1;
    }
    hosts_add(list, entry);
}

void hosts_read_flag(host_list *list, const char *text)
{
    const int slots = list->slots;
    for (char *rest = require_memory(strdup(text)); rest;) {
        hosts_read_entry(list, (host){0}, strsep(&rest, ",\r\n"));
    }
    if (list->slots == slots) {
        hosts_refuse(&(host){0}, "no host is named. Write --host NAME[:SLOTS],NAME[:SLOTS].");
    }
}

void hosts_read_lines(host_list *list, const char *path, hosts_reader *read)
{
    const int slots = list->slots;
    text_file file = text_file_read(path, "host file", MOST_HOST_FILE_MEBIBYTES,
                                    "Name each host once, as NAME:SLOTS.");
    for (char *line; (line = text_file_next_line(&file));) {
        read(list, (host){.file = path, .line = file.line}, strsep(&line, "#"));
    }
    if (list->slots == slots) {
        quit(STATUS_USAGE, "the host file %s names no host. " SPELLINGS ", one a line.", path);
    }
}

void hosts_read_file(host_list *list, const char *path)
{
    hosts_read_lines(list, path, hosts_read_entry);
}
