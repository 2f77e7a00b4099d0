#include "core/settings.h"

#include "core/error.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"

weft_setting_values weft_settings;

/* A setting is a choice among `words`, or else a number of bytes from `least` to `most`. */
typedef struct {
    const char *name;
    size_t *value;
    const char *initial;
    const char *words;
    size_t least;
    size_t most;
    const char *help;
    const char *initial_with_gpus; /* if that differs */
} setting;

static const setting table[] = {
    {"WEFT_EAGER_LIMIT", &weft_settings.eager_limit, "256K", .least = 0, .most = 1 << 30,
     .help = "The longest message that may be sent before its receive is known to be posted."},
    {"WEFT_SEGMENT", &weft_settings.segment, "64K", .least = 1, .most = 1 << 30,
     .help = "How much of a long reduction is combined at a time; 4 times that across hosts. The "
             "same on every rank.",
     .initial_with_gpus = "8M"},
    {"WEFT_COLLECTIVES", &weft_settings.collectives, "auto", .words = "auto|short|long",
     .help = "Forces the algorithms for short or for long data. The same on every rank."},
    {"WEFT_STORES", &weft_settings.stores, "auto", .words = "auto|ordinary|streaming",
     .help = "How long messages are written to shared memory: through the cache or past it."},
    {"WEFT_TRANSPORT", &weft_settings.transport, "auto", .words = "auto|ucx",
     .help =
         "With ucx, ranks of one host use UCX instead of shared memory. The same on every rank."},
    {"WEFT_GPU_PATH", &weft_settings.gpu_path, "auto", .words = "auto|staged|direct",
     .help = "With staged, device data always goes through the host. With direct, UCX moves it "
             "between hosts even where there is no RDMA."},
};

static int parse_word(const setting *row, const char *text, size_t length)
{
    const char *word = row->words;
    for (size_t index = 0; *word; index++) {
        const size_t word_length = strcspn(word, "|");
        if (word_length == length && strncasecmp(word, text, length) == 0) {
            *row->value = index;
            return MPI_SUCCESS;
        }
        word += word_length + (word[word_length] == '|');
    }
    return weft_fail(MPI_ERR_ARG, "%s is \"%.*s\". Set it to one of %s, or unset it.", row->name,
                     (int)length, text, row->words);
}

static int parse_bytes(const setting *row, const char *text, size_t length)
{
    static const char units[] = "KMG";
    char *end;
    const size_t number = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const int shift = unit ? 10 * (int)(unit - units + 1) : 0;

    if (!isdigit((unsigned char)text[0]) || end + (unit != NULL) != text + length ||
        number > row->most >> shift || number << shift < row->least) {
        return weft_fail(MPI_ERR_ARG,
                         "%s is \"%.*s\". Set it to a number of bytes from %zu to %zu, such as "
                         "%s, or unset it.",
                         row->name, (int)length, text, row->least, row->most, row->initial);
    }
    *row->value = number << shift;
    return MPI_SUCCESS;
}

static int load(bool gpus)
{
    for (const setting *row = table; row < table + weft_length_of(table); row++) {
        const char *text = getenv(row->name);
        text = text ? text + strspn(text, BLANKS) : "";
        if (!*text) {
            text = gpus && row->initial_with_gpus ? row->initial_with_gpus : row->initial;
        }
        size_t length = strlen(text);
        while (strchr(BLANKS, text[length - 1])) {
            length--;
        }
        WEFT_TRY(row->words ? parse_word(row, text, length) : parse_bytes(row, text, length));
    }
    return MPI_SUCCESS;
}

int weft_settings_load(void)
{
    return load(false);
}

int weft_settings_load_for_gpus(void)
{
    return load(true);
}

void weft_settings_describe(FILE *out)
{
    for (const setting *row = table; row < table + weft_length_of(table); row++) {
        fprintf(out, "  %s=%s (default: %s", row->name, row->words ? row->words : "BYTES[K|M|G]",
                row->initial);
        if (row->initial_with_gpus) {
            fprintf(out, ", or %s in a job that has GPUs", row->initial_with_gpus);
        }
        fprintf(out, ")\n      %s\n", row->help);
    }
}
