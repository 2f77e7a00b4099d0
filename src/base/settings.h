/* The WEFT_* settings. One table, in settings.c, gives the parser, the names that get no
 * warning, `mpirun --help`, weft-info, the control variables and docs/reference/settings.md. */
#pragma once

#include "base/base.h"

#include <stdio.h>

/* The values of a setting that is a choice of words, in the order of its row in the table. */
enum {
    WEFT_COLLECTIVES_AUTO,
    WEFT_COLLECTIVES_SHORT,
    WEFT_COLLECTIVES_LONG,
};

enum {
    WEFT_STORES_AUTO,
    WEFT_STORES_ORDINARY,
    WEFT_STORES_STREAMING,
};

enum {
    WEFT_TRANSPORT_AUTO,
    WEFT_TRANSPORT_UCX,
};

enum {
    WEFT_GPU_PATH_AUTO,
    WEFT_GPU_PATH_STAGED,
    WEFT_GPU_PATH_DIRECT,
};

enum {
    WEFT_OFFLOAD_AUTO,
    WEFT_OFFLOAD_NONE,
    WEFT_OFFLOAD_PUTS,
    WEFT_OFFLOAD_ATOMICS,
};

enum {
    WEFT_PROGRESS_ON,
    WEFT_PROGRESS_OFF,
};

enum {
    WEFT_PORTS_AUTO,
    WEFT_PORTS_NETWORK,
};

/* Each topic numbers a bit of WEFT_TRACE. */
typedef enum {
    WEFT_TRACE_NONE,
    WEFT_TRACE_PACK,
    WEFT_TRACE_MESSAGES,
    WEFT_TRACE_COLLECTIVES,
    WEFT_TRACE_CUDA,
    WEFT_TRACE_ALL,
} weft_trace_topic;

typedef struct {
    size_t eager_limit;
    size_t segment;
    size_t device_segment; /* for a call in which any rank has device data */
    size_t collectives;
    size_t stores;
    size_t transport;
    size_t gpu_path;
    size_t rma_offload;
    size_t ports;
    size_t connect_timeout;
    size_t check;
    size_t trace;
    size_t shuffle; /* 0, or the seed */
    size_t find_deadlocks;
    size_t progress;
    size_t replace_mpi;
    size_t initial_errhandler; /* 0 for MPI_ERRORS_ARE_FATAL, 1 for _ABORT and 2 for _RETURN */
    size_t where_after;
    size_t where_signal; /* 0, or the digit of SIGUSR1 or SIGUSR2 */
} weft_setting_values;

extern weft_setting_values weft_settings;

/* Fills weft_settings from the environment and the defaults. Fails on a value that a setting does
 * not take. */
int weft_settings_load(void);

typedef enum {
    WEFT_UNIT_BYTES,
    WEFT_UNIT_SECONDS,
    WEFT_UNIT_SEED,
} weft_setting_unit;

/* A setting is a choice among `words`, or else a number from `least` to `most`. One
 * with no `value` belongs to the wrappers or to mpirun, and `words` only describes it. */
typedef struct {
    const char *name;
    size_t *value;
    const char *initial;
    const char *words;
    size_t least;
    size_t most;
    const char *help;
    const char *initial_for_devices; /* if that differs */
    size_t *value_for_devices;       /* what `value` would then be */
    weft_setting_unit unit;
    bool local;   /* ranks may differ in it */
    bool live;    /* it may change while the library runs */
    bool fixed;   /* only the environment may set it */
    bool several; /* words, between commas; the value has a bit for each */
} weft_setting;

int weft_setting_count(void);
const weft_setting *weft_setting_at(int index);

/* The row of a member of weft_settings. */
const weft_setting *weft_setting_of(const size_t *value);

/* Whether a setting that has a `value` would take the text. */
bool weft_setting_takes(const weft_setting *row, const char *text);

/* What the environment says, from its first word on. NULL if that is nothing. */
const char *weft_setting_given(const weft_setting *row);

/* weft_setting_number, _text, _may_change and _change are for tools, and need the lasting lock.
 * Until the settings are loaded they give what would be. Only a setting with a `value` has a
 * number, and only one with `words` a text. */
int weft_setting_number(const weft_setting *row, size_t *value);
int weft_setting_text(const weft_setting *row, char *text, size_t room);
bool weft_setting_may_change(const weft_setting *row);
int weft_setting_change(const weft_setting *row, const char *text);

/* Prints each setting with its values, its default and its help. */
void weft_settings_describe(FILE *out);

/* Prints each setting with the value that a job would take from this environment, and its help. */
void weft_settings_show(FILE *out);

/* For a NAME=VALUE whose name begins like a setting's but is none, the nearest real name.
 * Otherwise NULL. */
const char *weft_settings_correction(const char *entry);

/* Prints a warning on stderr for each such entry of an environment. */
void weft_settings_warn(char *const *entries);
