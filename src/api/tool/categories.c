/* Categories of variables and events. They never change. */
#include "api/work.h"

#include <string.h>

/* The indices [first, end). */
typedef struct {
    int first;
    int end;
} range;

typedef struct {
    const char *name;
    const char *help;
    range categories;
    range cvars;
    range pvars;
    range events;
} category;

static category category_at(int index)
{
    const category all[WEFT_CATEGORIES] = {
        {"weft", "All that Weft shows to tools.", .categories = {1, WEFT_CATEGORIES}},
        {"settings", "The WEFT_* settings.", .cvars = {0, weft_setting_count()}},
        {"messages", "Queues, and the traffic on each transport.", .pvars = {0, WEFT_MESSAGE_PVARS},
         .events = {0, WEFT_ALGORITHM_CHOSEN}},
        {"collectives", "The algorithms that are chosen.",
         .pvars = {WEFT_MESSAGE_PVARS, WEFT_PVARS},
         .events = {WEFT_ALGORITHM_CHOSEN, WEFT_EVENT_KINDS}},
    };
    return all[index];
}

static int count_of(range members)
{
    return members.end - members.first;
}

static int give(range members, int room, int indices[])
{
    for (int i = 0; i < room && i < count_of(members); i++) {
        indices[i] = members.first + i;
    }
    return MPI_SUCCESS;
}

int weft_api_t_category_get_info(int index, char *name, int *name_length, char *help,
                                 int *help_length, int *cvars, int *pvars, int *categories)
{
    const category found = category_at(index);
    weft_tool_give_text(found.name, name, name_length);
    weft_tool_give_text(found.help, help, help_length);
    WEFT_GIVE(cvars, count_of(found.cvars));
    WEFT_GIVE(pvars, count_of(found.pvars));
    WEFT_GIVE(categories, count_of(found.categories));
    return MPI_SUCCESS;
}

int weft_api_t_category_get_num_events(int index, int *count)
{
    *count = count_of(category_at(index).events);
    return MPI_SUCCESS;
}

int weft_api_t_category_get_index(const char *name, int *found)
{
    for (int index = 0; index < WEFT_CATEGORIES; index++) {
        if (strcmp(category_at(index).name, name) == 0) {
            *found = index;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

int weft_api_t_category_get_cvars(int index, int room, int indices[])
{
    return give(category_at(index).cvars, room, indices);
}

int weft_api_t_category_get_pvars(int index, int room, int indices[])
{
    return give(category_at(index).pvars, room, indices);
}

int weft_api_t_category_get_events(int index, int room, int indices[])
{
    return give(category_at(index).events, room, indices);
}

int weft_api_t_category_get_categories(int index, int room, int indices[])
{
    return give(category_at(index).categories, room, indices);
}
