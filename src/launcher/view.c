#include "launcher/view.h"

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
    const weft_wait_state *a = &((const found_notice *)first)->notice;
    const weft_wait_state *b = &((const found_notice *)second)->notice;
    return a->job != b->job ? (a->job > b->job) - (a->job < b->job) : a->rank - b->rank;
}

found_notice *view_gather(pid_t root, size_t *count)
{
    size_t listed;
    process_record *processes = descendants_list(root, &listed);
    found_notice *found = NULL;
    *count = 0;
    for (size_t index = 0; index < listed; index++) {
        const int descriptor = weft_wait_state_find(processes[index].id);
        if (descriptor < 0) {
            continue;
        }
        found = require_memory(reallocarray(found, *count + 1, sizeof *found));
        found_notice *next = &found[*count];
        next->process = processes[index];
        next->descriptor = descriptor;
        bool is_new = weft_wait_state_read(next->process.id, descriptor, &next->notice);
        /* A rank's child may have inherited it. */
        for (const found_notice *other = found; is_new && other < next; other++) {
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

/* One rank's remark, and whether a line has it yet. Those of a job are in the order of its ranks.
 */
typedef struct {
    int rank;
    const weft_description *remark;
    bool printed;
} saying;

typedef struct {
    saying *first;
    saying *end;
} sayings;

static bool agree(const saying *one, const saying *other, weft_wording wording)
{
    const weft_description *a = one->remark;
    const weft_description *b = other->remark;
    return !other->printed && a->topic == b->topic && a->location.address == b->location.address &&
           strcmp(a->call, b->call) == 0 && strcmp(a->location.file, b->location.file) == 0 &&
           strcmp(a->wordings[wording].text, b->wordings[wording].text) == 0;
}

/* How many lines this wording would take for all that are like the first; or one too many. */
static int count_variants(sayings rest, weft_wording wording)
{
    const saying *variants[MOST_VARIANTS + 1];
    int count = 0;
    for (const saying *one = rest.first; one < rest.end && count <= MOST_VARIANTS; one++) {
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

/* Prints the line of all that agree with the first. */
static void print_line(FILE *out, sayings rest, weft_wording wording)
{
    int *ranks = allocate(rest.end - rest.first, sizeof *ranks);
    int count = 0;
    for (saying *one = rest.first; one < rest.end; one++) {
        if (agree(rest.first, one, wording)) {
            one->printed = true;
            ranks[count] = one->rank;
            count += count == 0 || ranks[count - 1] != one->rank;
        }
    }
    fputs("  ", out);
    print_ranks(out, ranks, count);
    fputs(": ", out);
    weft_description_print(out, rest.first->remark,
                           count == 1 && wording == WEFT_RELATIVE ? WEFT_EXACT : wording);
    free(ranks);
}

/* Prints all that are like the first, in the most exact wording that is short. Returns the lines.
 */
static int print_alike(FILE *out, sayings rest)
{
    weft_wording wording = WEFT_EXACT;
    while (wording < WEFT_VAGUE && count_variants(rest, wording) > MOST_VARIANTS) {
        wording++;
    }
    int lines = 0;
    for (saying *one = rest.first; one < rest.end; one++) {
        if (agree(rest.first, one, WEFT_VAGUE)) {
            const bool is_example = wording == WEFT_VAGUE && lines < EXAMPLES;
            print_line(out, (sayings){one, rest.end}, is_example ? WEFT_EXACT : wording);
            lines++;
        }
    }
    return lines;
}

static void print_topic(FILE *out, sayings all, weft_topic topic)
{
    int lines = 0;
    int omitted = 0;
    for (saying *one = all.first; one < all.end; one++) {
        if (one->printed || one->remark->topic != topic) {
            continue;
        }
        fputs(lines == 0 ? topics[topic].heading : "", out);
        if (lines < topics[topic].most_lines) {
            lines += print_alike(out, (sayings){one, all.end});
        } else {
            omitted++;
        }
    }
    if (omitted > 0) {
        fprintf(out, "  and %d more\n", omitted);
    }
}

static weft_description plain_remark(weft_topic topic, const char *text)
{
    weft_description remark = {.topic = topic};
    for (int wording = 0; wording < WEFT_WORDINGS; wording++) {
        remark.wordings[wording] = weft_phrase_of("%s", text);
    }
    return remark;
}

void view_print(FILE *out, const found_notice *ranks, size_t count, const char *absent)
{
    const weft_description missing = plain_remark(WEFT_STATE, absent);
    const weft_description starting =
        plain_remark(WEFT_STATE, "starts MPI, which needs every rank");
    const weft_description busy = plain_remark(WEFT_STATE, WEFT_NOT_WAITING);
    const weft_description stopped =
        plain_remark(WEFT_ASIDE, "is stopped, by a signal or a debugger");

    const int size = ranks->notice.size;
    saying *first = allocate(size + count * WEFT_MOST_DESCRIPTIONS, sizeof *first);
    saying *end = first;
    const found_notice *next = ranks;
    for (int rank = 0; rank < size; rank++) {
        if (next == ranks + count || next->notice.rank != rank) {
            *end++ = (saying){rank, &missing, false};
            continue;
        }
        if (next->notice.count == 0) {
            *end++ = (saying){rank, next->notice.starting ? &starting : &busy, false};
        }
        for (int index = 0; index < next->notice.count; index++) {
            *end++ = (saying){rank, &next->notice.remarks[index], false};
        }
        if (next++->process.stopped) {
            *end++ = (saying){rank, &stopped, false};
        }
    }
    for (weft_topic topic = 0; topic < WEFT_TOPICS; topic++) {
        print_topic(out, (sayings){first, end}, topic);
    }
    free(first);
}

static void print_job(FILE *out, const found_notice *ranks, size_t count)
{
    const int size = ranks->notice.size;
    fprintf(out, "mpirun: where the job of %d rank%s is:\n", size, size == 1 ? "" : "s");
    view_print(out, ranks, count, "has not started MPI, has finished it, or is on another host");
    fputs("Processes:", out);
    for (size_t index = 0; index < weft_min(count, MOST_PROCESSES); index++) {
        fprintf(out, "%s %d (rank %d)", index ? "," : "", ranks[index].process.id,
                ranks[index].notice.rank);
    }
    fputs(count > MOST_PROCESSES ? ", ...\n" : "\n", out);
}

char *view_text(pid_t root)
{
    char *text;
    FILE *out = open_text(&text);
    size_t count;
    found_notice *found = view_gather(root, &count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && found[end].notice.job == found[first].notice.job) {
            end++;
        }
        print_job(out, &found[first], end - first);
    }
    free(found);
    fclose(out);
    return text;
}

void view_show(const char *word)
{
    char *text = view_text(word ? parse_count("--where", word) : 0);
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
