/* The kinds of event, their one source, and reading an event. */
#include "api/work.h"
#include "base/clock.h"

#include <string.h>

typedef struct {
    MPI_Datatype type;
    MPI_Aint displacement;
    size_t size;
} field;

/* The facts of an event, which have no gaps. */
typedef struct {
    const weft_enumeration *names;
    const field *fields;
    size_t size;
} layout;

static const char *const message_names[] = {"communicator", "peer", "tag", "networked", "bytes"};
const weft_enumeration weft_message_fields = {"message_fields", weft_length_of(message_names),
                                              message_names};
static const field message_fields[] = {
    {MPI_INT, offsetof(weft_message_facts, communicator), sizeof(int)},
    {MPI_INT, offsetof(weft_message_facts, peer), sizeof(int)},
    {MPI_INT, offsetof(weft_message_facts, tag), sizeof(int)},
    {MPI_INT, offsetof(weft_message_facts, networked), sizeof(int)},
    {MPI_COUNT, offsetof(weft_message_facts, bytes), sizeof(MPI_Count)},
};
static const layout message = {&weft_message_fields, message_fields, sizeof(weft_message_facts)};

static const char *const choice_names[] = {"communicator", "algorithm", "ranks"};
const weft_enumeration weft_choice_fields = {"choice_fields", weft_length_of(choice_names),
                                             choice_names};
static const field choice_fields[] = {
    {MPI_INT, offsetof(weft_choice_facts, communicator), sizeof(int)},
    {MPI_INT, offsetof(weft_choice_facts, algorithm), sizeof(int)},
    {MPI_INT, offsetof(weft_choice_facts, ranks), sizeof(int)},
};
static const layout choice = {&weft_choice_fields, choice_fields, sizeof(weft_choice_facts)};

static const struct {
    const char *name;
    const layout *layout;
    const char *help;
} kinds[WEFT_EVENT_KINDS] = {
    [WEFT_MESSAGE_SENT] = {"message_sent", &message, "A send begins."},
    [WEFT_MESSAGE_ARRIVED] = {"message_arrived", &message, "A message's envelope has arrived."},
    [WEFT_MESSAGE_UNEXPECTED] = {"message_held", &message,
                                 "A message has found no receive, and joins the unexpected ones."},
    [WEFT_MESSAGE_RELEASED] = {"message_released", &message,
                               "An unexpected message is matched, or is cancelled by its sender."},
    [WEFT_ALGORITHM_CHOSEN] = {"algorithm_chosen", &choice,
                               "A collective's algorithm is chosen. The enumeration of the "
                               "variable last_algorithm names it."},
};

/* There are no hints, but a caller that asks gets an object to free. */
static int give_empty_info(MPI_Info *handle)
{
    if (!handle) {
        return MPI_SUCCESS;
    }
    uint32_t reserved;
    weft_info *info = NULL;
    WEFT_TRY(weft_check_new_info("info", handle, &reserved));
    const int error = weft_info_new(&info);
    *handle = weft_publish_info(reserved, info);
    return error;
}

int weft_api_t_source_get_info(char *name, int *name_length, char *help, int *help_length,
                               MPI_T_source_order *ordering, MPI_Count *ticks_per_second,
                               MPI_Count *most_ticks, MPI_Info *info)
{
    weft_tool_give_text("weft", name, name_length);
    weft_tool_give_text("This process's MPI calls, timed by the clock of MPI_Wtime.", help,
                        help_length);
    WEFT_GIVE(ordering, MPI_T_SOURCE_ORDERED);
    WEFT_GIVE(ticks_per_second, WEFT_SECOND);
    WEFT_GIVE(most_ticks, INT64_MAX);
    return give_empty_info(info);
}

int weft_api_t_event_get_info(int index, char *name, int *name_length, int *verbosity,
                              MPI_Datatype types[], MPI_Aint displacements[], int *count,
                              MPI_T_enum *enumeration, MPI_Info *info, char *help, int *help_length,
                              int *bind)
{
    const layout *facts = kinds[index].layout;
    for (int i = 0; count && i < *count && i < facts->names->count; i++) {
        if (types) {
            types[i] = facts->fields[i].type;
        }
        if (displacements) {
            displacements[i] = facts->fields[i].displacement;
        }
    }
    WEFT_GIVE(count, facts->names->count);
    weft_tool_give_text(kinds[index].name, name, name_length);
    weft_tool_give_text(kinds[index].help, help, help_length);
    WEFT_GIVE(verbosity, MPI_T_VERBOSITY_USER_DETAIL);
    WEFT_GIVE(enumeration, (MPI_T_enum)facts->names);
    WEFT_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    return give_empty_info(info);
}

int weft_api_t_event_get_index(const char *name, int *found)
{
    for (int index = 0; index < WEFT_EVENT_KINDS; index++) {
        if (strcmp(kinds[index].name, name) == 0) {
            *found = index;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

int weft_api_t_event_read(const weft_event *event, int index, void *value)
{
    const layout *facts = kinds[event->kind].layout;
    WEFT_TRY(weft_check_tool_index(index, facts->names->count));
    const field wanted = facts->fields[index];
    memcpy(value, (const char *)event->facts + wanted.displacement, wanted.size);
    return MPI_SUCCESS;
}

int weft_api_t_event_copy(const weft_event *event, void *values)
{
    memcpy(values, event->facts, kinds[event->kind].layout->size);
    return MPI_SUCCESS;
}
