#include "launcher/cpu_list.h"

#include "launcher/quit.h"
#include "launcher/ranges.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int socket; /* or -1 */
    bool is_all;
    number_range range;
} list_item;

/* Reads one item and the separator after it. `item->socket` carries over from the one before. */
static bool take_item(const char **text, const char *start, list_item *item)
{
    if (*text == start || (*text)[-1] == ';') {
        item->socket = -1;
    }
    if ((*text)[strspn(*text, "0123456789")] == ':') {
        if (!ranges_take(text, &item->range)) {
            return false;
        }
        item->socket = item->range.first;
        ++*text;
    }
    item->is_all = **text == '*';
    *text += item->is_all;
    if (!item->is_all && !ranges_take(text, &item->range)) {
        return false;
    }
    return !**text || (strchr(",;", *(*text)++) && **text);
}

bool cpu_list_is_valid(const char *list)
{
    list_item item = {0};
    const char *rest = list;
    do {
        if (!take_item(&rest, list, &item)) {
            return false;
        }
    } while (*rest);
    return true;
}

static hwloc_const_cpuset_t find(hwloc_topology_t topology, hwloc_const_cpuset_t within,
                                 hwloc_obj_type_t type, int number, const char *list)
{
    hwloc_obj_t object = hwloc_get_obj_inside_cpuset_by_type(topology, within, type, number);
    if (!object) {
        const char *noun = type == HWLOC_OBJ_PACKAGE ? "socket"
                           : type == HWLOC_OBJ_CORE  ? "core"
                                                     : "hardware thread";
        quit(STATUS_USAGE,
             "\"%.80s\" names %s %d, but there are only %d to choose from. Count from 0, among "
             "those that mpirun may use.",
             list, noun, number, hwloc_get_nbobjs_inside_cpuset_by_type(topology, within, type));
    }
    return object->cpuset;
}

void cpu_list_add(hwloc_topology_t topology, hwloc_obj_type_t unit, const char *list,
                  hwloc_cpuset_t set)
{
    list_item item = {0};
    for (const char *rest = list; *rest && take_item(&rest, list, &item);) {
        hwloc_const_cpuset_t within = hwloc_topology_get_topology_cpuset(topology);
        if (item.socket >= 0) {
            within = find(topology, within, HWLOC_OBJ_PACKAGE, item.socket, list);
        }
        if (item.is_all) {
            hwloc_bitmap_or(set, set, within);
            continue;
        }
        for (int number = item.range.first; number <= item.range.last; number++) {
            hwloc_bitmap_or(set, set, find(topology, within, unit, number, list));
        }
    }
}

void cpu_list_add_physical(hwloc_topology_t topology, const char *list, hwloc_cpuset_t set)
{
    hwloc_const_cpuset_t allowed = hwloc_topology_get_topology_cpuset(topology);
    for (number_range range; ranges_take(&list, &range); list += *list == ',') {
        for (int number = range.first; number <= range.last; number++) {
            if (!hwloc_bitmap_isset(allowed, number)) {
                char *text = NULL;
                hwloc_bitmap_list_asprintf(&text, allowed);
                quit(STATUS_USAGE, "-bind-to names CPU %d. Choose among %s, which mpirun may use.",
                     number, (char *)require_memory(text));
            }
            hwloc_bitmap_set(set, number);
        }
    }
}
