#include "base/settings.h"

#include "base/error.h"
#include "base/lock.h"
#include "base/observer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"

weft_setting_values weft_settings;

static const weft_setting table[] = {
    {"WEFT_EAGER_LIMIT", &weft_settings.eager_limit, "256K", .least = 0, .most = 1 << 30,
     .help = "The longest message that may be sent before its receive is known to be posted.",
     .local = true, .live = true},
    {"WEFT_SEGMENT", &weft_settings.segment, "64K", .least = 1, .most = 1 << 30,
     .help = "How much of a long reduction is combined at a time; 4 times that across hosts. The "
             "same on every rank.",
     .initial_for_devices = "8M", .value_for_devices = &weft_settings.device_segment, .live = true},
    {"WEFT_COLLECTIVES", &weft_settings.collectives, "auto", .words = "auto|short|long",
     .help = "Forces the algorithms for short or for long data. The same on every rank.",
     .live = true},
    {"WEFT_STORES", &weft_settings.stores, "auto", .words = "auto|ordinary|streaming",
     .help = "How long messages are written to shared memory: through the cache or past it.",
     .local = true, .live = true},
    {"WEFT_TRANSPORT", &weft_settings.transport, "auto", .words = "auto|ucx",
     .help =
         "With ucx, ranks of one host use UCX instead of shared memory. The same on every rank."},
    {"WEFT_GPU_PATH", &weft_settings.gpu_path, "auto", .words = "auto|staged|direct",
     .help = "With staged, device data always goes through the host. With direct, UCX moves it "
             "between hosts even where there is no RDMA.",
     .local = true},
    {"WEFT_RMA_OFFLOAD", &weft_settings.rma_offload, "auto", .words = "auto|none|puts|atomics",
     .help = "Which of UCX's operations serve the locks and atomics of windows. The same on every "
             "rank."},
    {"WEFT_PORTS", &weft_settings.ports, "auto", .words = "auto|network",
     .help = "With network, other hosts can connect to the ports of a job that is on one host.",
     .local = true, .live = true},
    {"WEFT_CONNECT_TIMEOUT", &weft_settings.connect_timeout, "600", .most = INT32_MAX,
     .unit = WEFT_UNIT_SECONDS,
     .help = "How long MPI_Comm_connect waits to be accepted. 0 is for ever.", .local = true,
     .live = true},
    {"WEFT_CHECK", &weft_settings.check, "0", .words = "0|1",
     .help = "With 1, looks for faults in the program's use of MPI. The same on every rank."},
    {"WEFT_FIND_DEADLOCKS", &weft_settings.find_deadlocks, "1", .words = "0|1",
     .help = "With 0, mpirun leaves a deadlocked job running.", .local = true, .live = true},
    {"WEFT_WHERE_AFTER", &weft_settings.where_after, "0", .most = INT32_MAX,
     .unit = WEFT_UNIT_SECONDS,
     .help = "A rank that has waited this long prints what it waits for. 0 is never.",
     .local = true, .live = true},
    {"WEFT_WHERE_SIGNAL", &weft_settings.where_signal, "none", .words = "none|USR1|USR2",
     .help = "A rank that gets this signal prints what it waits for, and goes on.", .local = true},
    {"WEFT_TRACE", &weft_settings.trace, "none", .words = "none|pack|messages|collectives|cuda|all",
     .several = true, .help = "Prints on stderr what the library does. Join topics with commas.",
     .local = true},
    {"WEFT_SHUFFLE", &weft_settings.shuffle, "0", .most = INT32_MAX, .unit = WEFT_UNIT_SEED,
     .help = "Above 0, delays and reorders messages as this seed says. The same on every rank.",
     .fixed = true},
    {"WEFT_PROGRESS", &weft_settings.progress, "on", .words = "on|off",
     .help =
         "With off, transfers advance only inside MPI calls, and Weft starts no thread for them.",
     .local = true},
    {"WEFT_REPLACE_MPI", &weft_settings.replace_mpi, "1", .words = "0|1",
     .help = "With 0, mpirun lets the ranks load the MPI library that they were built with.",
     .local = true},
    {"WEFT_INITIAL_ERRHANDLER", &weft_settings.initial_errhandler, "mpi_errors_are_fatal",
     .words = "mpi_errors_are_fatal|mpi_errors_abort|mpi_errors_return", .local = true,
     .fixed = true, .help = "The error handler that applies until the program sets another."},
    {"WEFT_CC", .words = "COMMAND", .help = "The compiler that mpicc runs."},
    {"WEFT_CXX", .words = "COMMAND", .help = "The compiler that mpicxx and mpic++ run."},
    {"WEFT_FC", .words = "COMMAND", .help = "The compiler that mpifort, mpif90 and mpif77 run."},
    {"WEFT_PRTERUN", .words = "PATH", .help = "The path of prterun, if it is not on PATH."},
    {"WEFT_HYDRA", .words = "PATH", .help = "The path of mpiexec.hydra, if it is not on PATH."},
    {"WEFT_RANK", .words = "NUMBER", .help = "Set by mpirun: the rank."},
    {"WEFT_SIZE", .words = "NUMBER", .help = "Set by mpirun: the number of ranks."},
    {"WEFT_LOCAL_RANK", .words = "NUMBER", .help = "Set by mpirun: the rank on this host."},
    {"WEFT_LOCAL_SIZE", .words = "NUMBER", .help = "Set by mpirun: the number on this host."},
    {"WEFT_MONITOR", .words = "NAME", .help = "Set by mpirun: where a rank on a cluster reports."},
    {"WEFT_MPIRUN", .words = "PATH", .help = "Set by mpirun: its own path, for spawned processes."},
    {"WEFT_PARENT_PORT", .words = "NAME", .help = "Set by MPI_Comm_spawn: where the parent waits."},
};

static const struct {
    const char *placeholder;
    const char *noun;
    const char *multipliers; /* each 1024 times the last */
} units[] = {
    [WEFT_UNIT_BYTES] = {"BYTES[K|M|G]", "a number of bytes", "KMG"},
    [WEFT_UNIT_SECONDS] = {"SECONDS", "a number of seconds", ""},
    [WEFT_UNIT_SEED] = {"SEED", "a number", ""},
};

/* What a tool has set, which overrides the environment. */
static struct {
    bool is_set;
    size_t value;
} changes[weft_length_of(table)];

static bool loaded;

/* The word of that number, which ends at a | or at the end. It is empty if there is none. */
static const char *word_at(const weft_setting *row, size_t number)
{
    const char *word = row->words;
    for (; number > 0; number--) {
        word += strcspn(word, "|");
        word += *word == '|';
    }
    return word;
}

static int parse_word(const weft_setting *row, const char *text, size_t length, size_t *value)
{
    for (size_t number = 0; *word_at(row, number); number++) {
        const char *word = word_at(row, number);
        if (strcspn(word, "|") == length && strncasecmp(word, text, length) == 0) {
            *value = number;
            return MPI_SUCCESS;
        }
    }
    return weft_fail(MPI_ERR_ARG, "%s is \"%.*s\". Set it to one of %s, or unset it.", row->name,
                     (int)length, text, row->words);
}

static int parse_words(const weft_setting *row, const char *text, size_t length, size_t *value)
{
    size_t bits = 0;
    for (size_t start = 0; start <= length;) {
        const size_t word_length = weft_min(strcspn(text + start, ","), length - start);
        size_t number;
        WEFT_TRY(parse_word(row, text + start, word_length, &number));
        bits |= (size_t)1 << number;
        start += word_length + 1;
    }
    *value = bits;
    return MPI_SUCCESS;
}

static int parse_number(const weft_setting *row, const char *text, size_t length, size_t *value)
{
    const char *multipliers = units[row->unit].multipliers;
    char *end;
    const size_t number = strtoull(text, &end, 10);
    const char *multiplier = *end ? strchr(multipliers, toupper((unsigned char)*end)) : NULL;
    const int shift = multiplier ? 10 * (int)(multiplier - multipliers + 1) : 0;

    if (!isdigit((unsigned char)text[0]) || end + (multiplier != NULL) != text + length ||
        number > row->most >> shift || number << shift < row->least) {
        return weft_fail(MPI_ERR_ARG,
                         "%s is \"%.*s\". Set it to %s from %zu to %zu, such as "
                         "%s, or unset it.",
                         row->name, (int)length, text, units[row->unit].noun, row->least, row->most,
                         row->initial);
    }
    *value = number << shift;
    return MPI_SUCCESS;
}

static int parse(const weft_setting *row, const char *text, size_t *value)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1])) {
        length--;
    }
    if (row->several) {
        return parse_words(row, text, length, value);
    }
    return (row->words ? parse_word : parse_number)(row, text, length, value);
}

const char *weft_setting_given(const weft_setting *row)
{
    const char *text = getenv(row->name);
    text = text ? text + strspn(text, BLANKS) : "";
    return *text ? text : NULL;
}

static const char *initial(const weft_setting *row, bool for_devices)
{
    return for_devices && row->initial_for_devices ? row->initial_for_devices : row->initial;
}

/* The value that the library would start with. */
static int find(const weft_setting *row, bool for_devices, size_t *value)
{
    if (changes[row - table].is_set) {
        *value = changes[row - table].value;
        return MPI_SUCCESS;
    }
    const char *text = weft_setting_given(row);
    return parse(row, text ? text : initial(row, for_devices), value);
}

int weft_settings_load(void)
{
    int error = MPI_SUCCESS;
    WEFT_HOLD_LASTING_LOCK();
    for (const weft_setting *row = table; row < table + weft_length_of(table) && !error; row++) {
        error = row->value ? find(row, false, row->value) : MPI_SUCCESS;
        if (!error && row->value_for_devices) {
            error = find(row, true, row->value_for_devices);
        }
    }
    loaded = !error;
    return error;
}

int weft_setting_count(void)
{
    return weft_length_of(table);
}

const weft_setting *weft_setting_at(int index)
{
    return &table[index];
}

const weft_setting *weft_setting_of(const size_t *value)
{
    const weft_setting *row = table;
    while (row->value != value) {
        row++;
    }
    return row;
}

bool weft_setting_takes(const weft_setting *row, const char *text)
{
    size_t value;
    return parse(row, text, &value) == MPI_SUCCESS;
}

int weft_setting_number(const weft_setting *row, size_t *value)
{
    if (!loaded) {
        return find(row, false, value);
    }
    *value = *row->value;
    return MPI_SUCCESS;
}

int weft_setting_text(const weft_setting *row, char *text, size_t room)
{
    if (!row->value) {
        const char *found = weft_setting_given(row);
        snprintf(text, room, "%s", found ? found : "");
        return MPI_SUCCESS;
    }
    size_t number;
    WEFT_TRY(weft_setting_number(row, &number));
    size_t used = 0;
    for (size_t index = 0; *word_at(row, index) && used < room; index++) {
        const char *word = word_at(row, index);
        if (row->several ? number >> index & 1 : number == index) {
            used += snprintf(text + used, room - used, "%s%.*s", used ? "," : "",
                             (int)strcspn(word, "|"), word);
        }
    }
    return MPI_SUCCESS;
}

bool weft_setting_may_change(const weft_setting *row)
{
    return row->value && !row->fixed && (row->live || !loaded);
}

int weft_setting_change(const weft_setting *row, const char *text)
{
    size_t value;
    WEFT_TRY(parse(row, text, &value));
    changes[row - table].is_set = true;
    changes[row - table].value = value;
    weft_poke(row->value, value);
    if (row->value_for_devices) {
        weft_poke(row->value_for_devices, value);
    }
    return MPI_SUCCESS;
}

void weft_settings_describe(FILE *out)
{
    for (const weft_setting *row = table; row < table + weft_length_of(table); row++) {
        fprintf(out, "  %s=%s", row->name, row->words ? row->words : units[row->unit].placeholder);
        if (row->initial_for_devices) {
            fprintf(out, " (default: %s, or %s for device data)", row->initial,
                    row->initial_for_devices);
        } else if (row->initial) {
            fprintf(out, " (default: %s)", row->initial);
        }
        fprintf(out, "\n      %s\n", row->help);
    }
}

void weft_settings_show(FILE *out)
{
    for (const weft_setting *row = table; row < table + weft_length_of(table); row++) {
        const char *text = weft_setting_given(row);
        if (text) {
            fprintf(out, "  %s=%s", row->name, text);
        } else if (row->initial) {
            fprintf(out, "  %s=%s (default)", row->name, row->initial);
        } else {
            fprintf(out, "  %s (not set)", row->name);
        }
        fprintf(out, "\n      %s\n", row->help);
    }
}
