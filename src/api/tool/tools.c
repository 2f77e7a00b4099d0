/* Opening and closing the tools interface, and what its parts share. */
#include "api/checks.h"
#include "api/work.h"

#include <stdio.h>
#include <stdlib.h>

static int openings;
static int interest;

int weft_enter_tool(void)
{
    weft_lasting_lock();
    return openings > 0 ? MPI_SUCCESS : MPI_T_ERR_NOT_INITIALIZED;
}

int weft_leave_tool(int error)
{
    weft_lasting_unlock();
    const int error_class = weft_error_class(error);
    if (error_class == MPI_SUCCESS || error_class >= MPI_T_ERR_CANNOT_INIT) {
        return error;
    }
    return error_class == MPI_ERR_NO_MEM ? MPI_T_ERR_MEMORY : MPI_T_ERR_INVALID;
}

int weft_api_t_init_thread(int required, int *provided)
{
    if (!provided || weft_check_thread_level(required)) {
        return MPI_T_ERR_INVALID;
    }
    weft_lasting_lock();
    openings++;
    weft_lasting_unlock();
    *provided = required;
    return MPI_SUCCESS;
}

int weft_api_t_finalize(void)
{
    if (--openings == 0) {
        weft_cvars_stop();
        weft_pvars_stop();
        weft_registrations_stop();
    }
    return MPI_SUCCESS;
}

void *weft_tool_object_new(weft_list *list, weft_kind kind, size_t bytes)
{
    weft_tool_object *object = calloc(1, bytes);
    if (!object || weft_lasting_new(kind, object, &object->handle)) {
        free(object);
        return NULL;
    }
    weft_list_append(list, &object->link);
    return object;
}

void weft_tool_object_free(weft_list *list, weft_tool_object *object)
{
    if (object->handle) {
        weft_lasting_free(object->handle);
    }
    weft_list_remove(list, &object->link);
    free(object);
}

static void observe(weft_event_kind kind, const void *facts)
{
    weft_lasting_lock();
    weft_pvars_update(kind, facts);
    weft_registrations_call(kind, facts);
    weft_lasting_unlock();
}

void weft_tool_interest(int change)
{
    interest += change;
    weft_observe(interest > 0 ? observe : NULL);
}

void weft_tool_give_text(const char *text, char *out, int *length)
{
    if (length) {
        *length = snprintf(out, out && *length > 0 ? *length : 0, "%s", text) + 1;
    }
}

int weft_check_enumeration(MPI_T_enum handle, const weft_enumeration **enumeration)
{
    *enumeration = (const weft_enumeration *)handle;
    const bool known = *enumeration == &weft_algorithm_names ||
                       *enumeration == &weft_message_fields || *enumeration == &weft_choice_fields;
    return known ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

int weft_api_t_enum_get_info(const weft_enumeration *enumeration, int *count, char *name,
                             int *name_length)
{
    WEFT_GIVE(count, enumeration->count);
    weft_tool_give_text(enumeration->name, name, name_length);
    return MPI_SUCCESS;
}

int weft_api_t_enum_get_item(const weft_enumeration *enumeration, int index, int *value, char *name,
                             int *name_length)
{
    WEFT_TRY(weft_check_tool_index(index, enumeration->count));
    WEFT_GIVE(value, index);
    weft_tool_give_text(enumeration->items[index], name, name_length);
    return MPI_SUCCESS;
}
