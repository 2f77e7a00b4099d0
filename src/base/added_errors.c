#include "base/added_errors.h"

#include "base/error.h"
#include "base/lock.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_ADDED = MPI_ERR_LASTCODE + 1
};

typedef struct {
    int error_class; /* its own number if it is a class, and 0 if the number is not in use */
    int codes;       /* that belong to it */
    char *text;
} added_error;

int weft_last_error_class = MPI_ERR_LASTCODE;

static added_error *added;
static int count;
static int capacity;
static int in_use_below; /* no entry before this one is free */

static added_error *find(int code)
{
    const bool exists = code >= FIRST_ADDED && code - FIRST_ADDED < count;
    return exists && added[code - FIRST_ADDED].error_class ? &added[code - FIRST_ADDED] : NULL;
}

static bool is_added_class(int code)
{
    const added_error *entry = find(code);
    return entry && entry->error_class == code;
}

static int lengthen(void)
{
    if (!weft_is_added_error(FIRST_ADDED + count)) {
        return weft_fail_memory(sizeof *added);
    }
    if (count == capacity) {
        const int more = 2 * capacity + 1;
        added_error *longer = reallocarray(added, more, sizeof *added);
        if (!longer) {
            return weft_fail_memory(more * sizeof *added);
        }
        added = longer;
        capacity = more;
    }
    added[count++] = (added_error){0};
    return MPI_SUCCESS;
}

/* Finds the lowest number that is not in use, so that processes which add alike agree. */
static int find_free(int *code)
{
    while (in_use_below < count && added[in_use_below].error_class) {
        in_use_below++;
    }
    if (in_use_below == count) {
        WEFT_TRY(lengthen());
    }
    *code = FIRST_ADDED + in_use_below;
    return MPI_SUCCESS;
}

int weft_error_add_class(int *error_class)
{
    WEFT_HOLD_LASTING_LOCK();
    WEFT_TRY(find_free(error_class));
    added[*error_class - FIRST_ADDED].error_class = *error_class;
    weft_last_error_class = (int)weft_max(weft_last_error_class, *error_class);
    return MPI_SUCCESS;
}

int weft_error_add_code(int error_class, int *code)
{
    WEFT_HOLD_LASTING_LOCK();
    if (error_class <= MPI_SUCCESS || weft_error_class(error_class) != error_class) {
        return weft_fail(MPI_ERR_ARG,
                         "errorclass is %d. Pass one of the standard's classes, or one from "
                         "MPI_Add_error_class.",
                         error_class);
    }
    WEFT_TRY(find_free(code));
    added[*code - FIRST_ADDED].error_class = error_class;
    if (error_class >= FIRST_ADDED) {
        added[error_class - FIRST_ADDED].codes++;
    }
    return MPI_SUCCESS;
}

int weft_error_add_string(int code, const char *text)
{
    WEFT_HOLD_LASTING_LOCK();
    added_error *entry = find(code);
    const size_t length = strlen(text);
    if (!entry) {
        return weft_fail(MPI_ERR_ARG,
                         "errorcode is %d. Pass a class or a code that the program has added.",
                         code);
    }
    if (length > MPI_MAX_ERROR_STRING) {
        return weft_fail(MPI_ERR_ARG, "string has %zu characters. Pass fewer than %d.", length,
                         MPI_MAX_ERROR_STRING);
    }
    char *copy = strndup(text, MPI_MAX_ERROR_STRING - 1);
    if (!copy) {
        return weft_fail_memory(length + 1);
    }
    free(entry->text);
    entry->text = copy;
    return MPI_SUCCESS;
}

static int remove_number(int code, bool is_class)
{
    WEFT_HOLD_LASTING_LOCK();
    added_error *entry = find(code);
    const char *noun = is_class ? "class" : "code";
    if (!entry || is_added_class(code) != is_class) {
        return weft_fail(MPI_ERR_ARG, "error%s is %d. Pass a %s from MPI_Add_error_%s.", noun, code,
                         noun, noun);
    }
    if (entry->text || entry->codes > 0) {
        return weft_fail(MPI_ERR_ARG, "the %s %d still has %s first.", noun, code,
                         entry->text ? "a string. Call MPI_Remove_error_string"
                                     : "codes. Call MPI_Remove_error_code");
    }
    if (!is_class && entry->error_class >= FIRST_ADDED) {
        added[entry->error_class - FIRST_ADDED].codes--;
    }
    entry->error_class = 0;
    in_use_below = (int)weft_min(in_use_below, code - FIRST_ADDED);
    while (weft_last_error_class >= FIRST_ADDED && !is_added_class(weft_last_error_class)) {
        weft_last_error_class--;
    }
    return MPI_SUCCESS;
}

int weft_error_remove_class(int error_class)
{
    return remove_number(error_class, true);
}

int weft_error_remove_code(int code)
{
    return remove_number(code, false);
}

int weft_error_remove_string(int code)
{
    WEFT_HOLD_LASTING_LOCK();
    added_error *entry = find(code);
    if (!entry || !entry->text) {
        return weft_fail(MPI_ERR_ARG,
                         "errorcode is %d. Pass one that has a string from MPI_Add_error_string.",
                         code);
    }
    free(entry->text);
    entry->text = NULL;
    return MPI_SUCCESS;
}

int weft_added_error_class(int code)
{
    WEFT_HOLD_LASTING_LOCK();
    const added_error *entry = find(code);
    return entry ? entry->error_class : -1;
}

const char *weft_added_error_string(int code)
{
    WEFT_HOLD_LASTING_LOCK();
    const added_error *entry = find(code);
    return entry && entry->text ? entry->text : "";
}

WEFT_AT_UNLOAD static void forget_all(void)
{
    WEFT_HOLD_LASTING_LOCK();
    while (count > 0) {
        free(added[--count].text);
    }
    free(added);
    added = NULL;
    capacity = 0;
    in_use_below = 0;
}
