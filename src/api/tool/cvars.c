/* Control variables: one for each row of the table of settings. */
#include "api/work.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* A setting that is not a number is text, as in the environment, and may be a path. */
enum {
    TEXT_ROOM = PATH_MAX
};

struct weft_cvar {
    weft_tool_object object;
    int index;
};

static weft_list cvars;

int weft_check_cvar(const char *name, MPI_T_cvar_handle handle, weft_cvar **cvar)
{
    (void)name;
    *cvar = weft_lasting_object((uintptr_t)handle, WEFT_KIND_CVAR);
    return *cvar ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

void weft_cvars_stop(void)
{
    while (cvars.first) {
        weft_tool_object_free(&cvars, weft_container_of(cvars.first, weft_tool_object, link));
    }
}

static int scope_of(const weft_setting *setting)
{
    if (!setting->value || setting->fixed) {
        return MPI_T_SCOPE_READONLY;
    }
    return setting->local ? MPI_T_SCOPE_LOCAL : MPI_T_SCOPE_ALL_EQ;
}

int weft_api_t_cvar_get_info(int index, char *name, int *name_length, int *verbosity,
                             MPI_Datatype *type, MPI_T_enum *enumeration, char *help,
                             int *help_length, int *bind, int *scope)
{
    const weft_setting *setting = weft_setting_at(index);
    char text[MPI_MAX_ERROR_STRING];
    if (setting->value && setting->words) {
        snprintf(text, sizeof text, "%s One of %s.", setting->help, setting->words);
    } else {
        snprintf(text, sizeof text, "%s", setting->help);
    }
    weft_tool_give_text(setting->name, name, name_length);
    weft_tool_give_text(text, help, help_length);
    WEFT_GIVE(verbosity, setting->value ? MPI_T_VERBOSITY_TUNER_BASIC : MPI_T_VERBOSITY_USER_ALL);
    WEFT_GIVE(type, setting->words ? MPI_CHAR : MPI_UNSIGNED_LONG_LONG);
    WEFT_GIVE(enumeration, MPI_T_ENUM_NULL);
    WEFT_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    WEFT_GIVE(scope, scope_of(setting));
    return MPI_SUCCESS;
}

int weft_api_t_cvar_get_index(const char *name, int *found)
{
    for (int index = 0; index < weft_setting_count(); index++) {
        if (strcmp(weft_setting_at(index)->name, name) == 0) {
            *found = index;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

int weft_api_t_cvar_handle_alloc(int index, MPI_T_cvar_handle *handle, int *count)
{
    weft_cvar *cvar = weft_tool_object_new(&cvars, WEFT_KIND_CVAR, sizeof *cvar);
    if (!cvar) {
        return MPI_T_ERR_OUT_OF_HANDLES;
    }
    cvar->index = index;
    *handle = weft_handle_fromint(cvar->object.handle);
    *count = weft_setting_at(index)->words ? TEXT_ROOM : 1;
    return MPI_SUCCESS;
}

int weft_api_t_cvar_handle_free(weft_cvar *cvar, MPI_T_cvar_handle *handle)
{
    weft_tool_object_free(&cvars, &cvar->object);
    *handle = MPI_T_CVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

int weft_api_t_cvar_read(weft_cvar *cvar, void *value)
{
    const weft_setting *setting = weft_setting_at(cvar->index);
    if (setting->words) {
        return weft_setting_text(setting, value, TEXT_ROOM);
    }
    size_t bytes;
    WEFT_TRY(weft_setting_number(setting, &bytes));
    *(unsigned long long *)value = bytes;
    return MPI_SUCCESS;
}

int weft_api_t_cvar_write(weft_cvar *cvar, const void *value)
{
    const weft_setting *setting = weft_setting_at(cvar->index);
    if (!weft_setting_may_change(setting)) {
        return MPI_T_ERR_CVAR_SET_NEVER;
    }
    if (setting->words) {
        return weft_setting_change(setting, value);
    }
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%llu", *(const unsigned long long *)value);
    return weft_setting_change(setting, digits);
}
