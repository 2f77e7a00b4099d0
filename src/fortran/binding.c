/* Converting arrays and strings. */
#include "fortran/sentinels.h"

#include <string.h>

void *weft_binding_allocate(weft_binding *call, size_t bytes)
{
    void *memory = call->error ? NULL : calloc(1, weft_max(bytes, 1));
    if (!memory && !call->error) {
        call->error = weft_fortran_no_memory(call->entry, bytes);
    }
    return memory;
}

/* The handles that come in arrays are requests, datatypes and infos, which have one size. */
typedef MPI_Request any_handle;

void *weft_handles_from(weft_binding *call, const int *numbers, MPI_Count count)
{
    size_t bytes = 0;
    if (count > 0 && __builtin_mul_overflow(count, sizeof(any_handle), &bytes)) {
        bytes = SIZE_MAX;
    }
    any_handle *handles = weft_binding_allocate(call, bytes);
    for (MPI_Count i = 0; handles && i < count; i++) {
        handles[i] = WEFT_C_HANDLE(any_handle, numbers[i]);
    }
    return handles;
}

void weft_handles_back(void *handles, int *numbers, MPI_Count count)
{
    for (MPI_Count i = 0; handles && i < count; i++) {
        numbers[i] = WEFT_FORTRAN_HANDLE(((any_handle *)handles)[i]);
    }
    free(handles);
}

MPI_Aint *weft_addresses_from(weft_binding *call, const int *numbers, int count)
{
    MPI_Aint *addresses = weft_binding_allocate(call, count > 0 ? count * sizeof *addresses : 0);
    for (int i = 0; addresses && i < count; i++) {
        addresses[i] = numbers[i];
    }
    return addresses;
}

char *weft_string_room(weft_binding *call, int room)
{
    return weft_binding_allocate(call, room > 0 ? (size_t)room + 1 : 1);
}

static size_t trimmed_length(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    return length;
}

/* The string has been zeroed. */
static char *copy_trimmed(char *string, const char *text, size_t length, bool indented)
{
    length = trimmed_length(text, length);
    while (!indented && length > 0 && *text == ' ') {
        text++;
        length--;
    }
    return memcpy(string, text, length);
}

char *weft_string_from(weft_binding *call, const char *text, size_t length, bool indented)
{
    char *string = weft_binding_allocate(call, length + 1);
    return string ? copy_trimmed(string, text, length, indented) : NULL;
}

void weft_string_back(char *string, bool written, char *text, size_t length)
{
    if (written) {
        const size_t used = strnlen(string, length);
        memcpy(text, string, used);
        memset(text + used, ' ', length - used);
    }
    free(string);
}

char **weft_strings_from(weft_binding *call, const char *texts, size_t length, int step, int count)
{
    if (!texts || count < 0) {
        return NULL;
    }
    char **list = weft_binding_allocate(call, ((size_t)count + 1) * (sizeof *list + length + 1));
    for (size_t i = 0; list && i < (size_t)count; i++) {
        char *string = (char *)&list[(size_t)count + 1] + i * (length + 1);
        list[i] = copy_trimmed(string, texts + i * step * length, length, false);
    }
    return list;
}

char **weft_argv_from(weft_binding *call, const char *texts, size_t length, int step)
{
    if (!texts || texts == WEFT_ARGV_NULL) {
        return MPI_ARGV_NULL;
    }
    int count = 0;
    while (trimmed_length(texts + length * step * count, length) > 0) {
        count++;
    }
    return weft_strings_from(call, texts, length, step, count);
}

char ***weft_argvs_from(weft_binding *call, const char *texts, size_t length, int count)
{
    if (!texts || texts == WEFT_ARGVS_NULL || count < 0) {
        return MPI_ARGVS_NULL;
    }
    char ***lists = weft_binding_allocate(call, ((size_t)count + 1) * sizeof *lists);
    for (int i = 0; lists && i < count; i++) {
        lists[i] = weft_argv_from(call, texts + i * length, length, count);
    }
    return lists;
}

void weft_argvs_free(char ***lists)
{
    for (int i = 0; lists && lists[i]; i++) {
        free(lists[i]);
    }
    free(lists);
}
