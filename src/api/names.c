#include "api/names.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int weft_name_set(char **name, const char *text)
{
    /* The standard cuts a long name short, and ignores spaces at its end. */
    size_t length = strnlen(text, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && text[length - 1] == ' ') {
        length--;
    }
    char *copy = strndup(text, length);
    if (!copy) {
        return weft_fail_memory(length + 1);
    }
    free(*name);
    *name = copy;
    return MPI_SUCCESS;
}

void weft_name_get(const char *name, char *text, int *length)
{
    *length = snprintf(text, MPI_MAX_OBJECT_NAME, "%s", name ? name : "");
}
