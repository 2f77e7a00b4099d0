/* Host lists, from --host and from host files, in Open MPI's and MPICH's spellings.
 *
 * Names and users hold only letters, digits and "._-", and do not begin with "." or "-". So no
 * other program can take one for an option, a file, a range or a shell's syntax. */
#pragma once

#include "base/base.h"

#include <stdio.h>

enum {
    MOST_HOSTS = 16384,
    MOST_RANKS_ON_HOSTS = 4 << 20,
    MOST_HOST_FILE_MEBIBYTES = 64,
};

typedef struct {
    const char *name;
    const char *user; /* or NULL */
    const char *file; /* where it was first named, or NULL for --host */
    int line;         /* 0 if `file` is the name of a variable */
    int slots;
    int most_slots;            /* max_slots, or 0 */
    const char *resolved_name; /* what a list that was made from this one calls it, or NULL */
} host;

/* Zeroed, it is empty. Each name is there once, whatever its case, in the order of first mention.
 */
typedef struct {
    host *hosts;
    int count;
    int slots;
    void *index;
    int *mentions; /* the number of the host that each hosts_add was for */
    int mention_count;
} host_list;

/* hosts_read_flag and hosts_read_file quit with the place and the remedy if the text is not a host
 * list. */
void hosts_read_flag(host_list *list, const char *text);
void hosts_read_file(host_list *list, const char *path);

/* Adds the host that `text` describes, if any. `place` says where the text is from. */
typedef void hosts_reader(host_list *list, host place, char *text);

/* The reader of a host file's line. The list points into the text. */
hosts_reader hosts_read_entry;

/* Gives each line of a file to `read`, without its comment. */
void hosts_read_lines(host_list *list, const char *path, hosts_reader *read);

/* Gives an entry what [USER@]NAME[:SLOTS] says, or quits. It points into the word. */
void hosts_read_name(host *entry, char *word);

/* Adds a host, or adds its slots to the one of that name. The list keeps its strings. */
void hosts_add(host_list *list, host entry);

/* The host of that name, or NULL. */
host *hosts_find(const host_list *list, const char *name);

/* Prints [USER@]NAME. localhost needs no user. */
void hosts_print(FILE *out, const host *entry, bool with_user);

/* Quits over a mistake, with a message that begins with where the host was named. */
_Noreturn void hosts_refuse(const host *entry, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
