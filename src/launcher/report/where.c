#include "launcher/report/where.h"

#include "launcher/quit.h"
#include "launcher/values.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_VARIANTS = 8, /* lines for the ranks that do the same at one place */
    EXAMPLES = 3,      /* where there are more */
    MOST_RANGES = 6,
    MOST_PROCESSES = 8,
};

static const struct {
    const char *heading;
    int most_lines;
} topics[WEFT_TOPICS] = {
    [WEFT_STATE] = {"", 24},
    [WEFT_NEAR_MISS] = {"Near misses:\n", 10},
    [WEFT_ASIDE] = {"Besides:\n", 10},
};

static int by_job_and_rank(const void *first, const void *second)
{
    const weft_wait_state *a = &((const found_rank *)first)->state;
    const weft_wait_state *b = &((const found_rank *)second)->state;
    return a->job != b->job ? (a->job > b->job) - (a->job < b->job) : a->rank - b->rank;
}

found_rank *where_gather(pid_t root, size_t *count)
{
    size_t listed;
    weft_process_record *processes = descendants_list(root, &listed);
    found_rank *found = NULL;
    *count = 0;
    for (size_t index = 0; index < listed; index++) {
        const int descriptor = weft_wait_state_find(processes[index].id);
        if (descriptor < 0) {
            continue;
        }
        found = require_memory(reallocarray(found, *count + 1, sizeof *found));
        found_rank *next = &found[*count];
        next->process = processes[index];
        next->descriptor = descriptor;
        bool is_new = weft_wait_state_read(next->process.id, descriptor, &next->state);
        /* A rank's child may have inherited it. */
        for (const found_rank *other = found; is_new && other < next; other++) {
            is_new = by_job_and_rank(other, next) != 0;
        }
        *count += is_new;
    }
    free(processes);
    if (found) {
        qsort(found, *count, sizeof *found, by_job_and_rank);
    }
    return found;
}

/* One description of a rank's, and whether it has been printed. A job's entries are in the order of
 * its ranks. */
typedef struct {
    int rank;
    const weft_description *description;
    bool printed;
} entry;

typedef struct {
    entry *first;
    entry *end;
} entry_range;

static bool agree(const entry *one, const entry *other, weft_wording wording)
{
    const weft_description *a = one->description;
    const weft_description *b = other->description;
    return !other->printed && a->topic == b->topic && a->location.address == b->location.address &&
           strcmp(a->call, b->call) == 0 && strcmp(a->location.file, b->location.file) == 0 &&
           strcmp(a->wordings[wording].text, b->wordings[wording].text) == 0;
}

/* How many lines this wording would take for the entries that are like `rest.first`, up to
 * MOST_VARIANTS + 1. */
static int count_variants(entry_range rest, weft_wording wording)
{
    const entry *variants[MOST_VARIANTS + 1];
    int count = 0;
    for (const entry *one = rest.first; one < rest.end && count <= MOST_VARIANTS; one++) {
        bool is_new = agree(rest.first, one, WEFT_VAGUE);
        for (int index = 0; is_new && index < count; index++) {
            is_new = !agree(variants[index], one, wording);
        }
        variants[count] = one;
        count += is_new;
    }
    return count;
}

/* Prints "rank 3", "ranks 0-2, 5" or "ranks 0, 2, 4, ... (500 in all)". */
static void print_ranks(FILE *out, const int *ranks, int count)
{
    fputs(count == 1 ? "rank " : "ranks ", out);
    int next = 0;
    for (int ranges = 0; next < count && ranges < MOST_RANGES; ranges++) {
        const int first = ranks[next++];
        while (next < count && ranks[next] == ranks[next - 1] + 1) {
            next++;
        }
        fprintf(out, "%s%d", ranges ? ", " : "", first);
        if (ranks[next - 1] != first) {
            fprintf(out, "-%d", ranks[next - 1]);
        }
    }
    if (next < count) {
        fprintf(out, ", ... (%d in all)", count);
    }
}

/* Prints one line for all the entries that agree with `rest.first`. */
static void print_line(FILE *out, entry_range rest, weft_wording wording)
{
    int *ranks = allocate(rest.end - rest.first, sizeof *ranks);
    int count = 0;
    for (entry *one = rest.first; one < rest.end; one++) {
        if (agree(rest.first, one, wording)) {
            one->printed = true;
            ranks[count] = one->rank;
            count += count == 0 || ranks[count - 1] != one->rank;
        }
    }
    fputs("  ", out);
    print_ranks(out, ranks, count);
    fputs(": ", out);
    weft_description_print(out, rest.first->description,
                           count == 1 && wording == WEFT_RELATIVE ? WEFT_EXACT : wording);
    free(ranks);
}

/* Prints the entries that are like `rest.first`, in the most exact wording that is short. Returns
 * the number of lines. */
static int print_alike(FILE *out, entry_range rest)
{
    weft_wording wording = WEFT_EXACT;
    while (wording < WEFT_VAGUE && count_variants(rest, wording) > MOST_VARIANTS) {
        wording++;
    }
    int lines = 0;
    for (entry *one = rest.first; one < rest.end; one++) {
        if (agree(rest.first, one, WEFT_VAGUE)) {
            const bool is_example = wording == WEFT_VAGUE && lines < EXAMPLES;
            print_line(out, (entry_range){one, rest.end}, is_example ? WEFT_EXACT : wording);
            lines++;
        }
    }
    return lines;
}

static void print_topic(FILE *out, entry_range all, weft_topic topic)
{
    int lines = 0;
    int omitted = 0;
    for (entry *one = all.first; one < all.end; one++) {
        if (one->printed || one->description->topic != topic) {
            continue;
        }
        fputs(lines == 0 ? topics[topic].heading : "", out);
        if (lines < topics[topic].most_lines) {
            lines += print_alike(out, (entry_range){one, all.end});
        } else {
            omitted++;
        }
    }
    if (omitted > 0) {
        fprintf(out, "  and %d more\n", omitted);
    }
}

static weft_description plain_description(weft_topic topic, const char *text)
{
    weft_description description = {.topic = topic};
    for (int wording = 0; wording < WEFT_WORDINGS; wording++) {
        description.wordings[wording] = weft_phrase_of("%s", text);
    }
    return description;
}

void where_print(FILE *out, const found_rank *ranks, size_t count, const char *absent)
{
    const weft_description missing = plain_description(WEFT_STATE, absent);
    const weft_description busy = plain_description(WEFT_STATE, WEFT_NOT_WAITING);
    const weft_description stopped =
        plain_description(WEFT_ASIDE, "is stopped, by a signal or a debugger");

    const int size = ranks->state.size;
    entry *first = allocate(size + count * WEFT_MOST_DESCRIPTIONS, sizeof *first);
    entry *end = first;
    const found_rank *next = ranks;
    for (int rank = 0; rank < size; rank++) {
        if (next == ranks + count || next->state.rank != rank) {
            *end++ = (entry){rank, &missing, false};
            continue;
        }
        if (next->state.count == 0) {
            *end++ = (entry){rank, &busy, false};
        }
        for (int index = 0; index < next->state.count; index++) {
            *end++ = (entry){rank, &next->state.descriptions[index], false};
        }
        if (next++->process.stopped) {
            *end++ = (entry){rank, &stopped, false};
        }
    }
    for (weft_topic topic = 0; topic < WEFT_TOPICS; topic++) {
        print_topic(out, (entry_range){first, end}, topic);
    }
    free(first);
}

static void print_job(FILE *out, const found_rank *ranks, size_t count)
{
    const int size = ranks->state.size;
    fprintf(out, "mpirun: where the job of %d rank%s is:\n", size, size == 1 ? "" : "s");
    where_print(out, ranks, count, "has not started MPI, has finished it, or is on another host");
    fputs("Processes:", out);
    for (size_t index = 0; index < weft_min(count, MOST_PROCESSES); index++) {
        fprintf(out, "%s %d (rank %d)", index ? "," : "", ranks[index].process.id,
                ranks[index].state.rank);
    }
    fputs(count > MOST_PROCESSES ? ", ...\n" : "\n", out);
}

char *where_text(pid_t root)
{
    char *text;
    FILE *out = open_text(&text);
    size_t count;
    found_rank *found = where_gather(root, &count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && found[end].state.job == found[first].state.job) {
            end++;
        }
        print_job(out, &found[first], end - first);
    }
    free(found);
    fclose(out);
    return text;
}

void where_show(const char *word)
{
    char *text = where_text(word ? parse_count("--where", word) : 0);
    if (!*text) {
        quit(STATUS_FAILED,
             "%s%s runs no rank on this host that is between MPI_Init and MPI_Finalize. Run "
             "mpirun --where on a host of the job, as the job's user.",
             word ? "process " : "this user", word ? word : "");
    }
    fputs(text, stdout);
    free(text);
    exit(EXIT_SUCCESS);
}
