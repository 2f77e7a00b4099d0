/* The tools interface, MPI_T. It works whether or not the library runs, and from any thread: a
 * call holds the lasting lock, and never takes the library's. So a callback, which runs with the
 * library's lock held and the lasting one free, may call it.
 *
 * Errors are returned as they are, with no message of their own and no handler. */
#pragma once

#include "base/list.h"
#include "base/settings.h"
#include "coll/choices.h"
#include "object/handle.h"

int weft_enter_tool(void);

/* Turns an error of the library's into one of this interface. */
int weft_leave_tool(int error);

/* What every object of a tool begins with. The last MPI_T_finalize frees any that are left. */
typedef struct {
    weft_link link;
    uint32_t handle;
} weft_tool_object;

/* Makes an object of zeros, with a handle, at the end of a list. NULL if memory has run out. */
void *weft_tool_object_new(weft_list *list, weft_kind kind, size_t bytes);

/* Takes one out of its list and ends its handle, unless `handle` has been made 0. */
void weft_tool_object_free(weft_list *list, weft_tool_object *object);

/* Has the library report what happens for as long as the sum of the changes is above 0. */
void weft_tool_interest(int change);

/* Gives a text by this interface's rule: `length` holds the room, and gets what all of it needs. */
void weft_tool_give_text(const char *text, char *out, int *length);

/* Gives a result that the caller need not have asked for. */
#define WEFT_GIVE(out, value) ((out) ? (void)(*(out) = (value)) : (void)0)

/* Names for the numbers from 0 on. Its handle is its address. */
typedef struct {
    const char *name;
    int count;
    const char *const *items;
} weft_enumeration;

extern const weft_enumeration weft_algorithm_names;
extern const weft_enumeration weft_message_fields;
extern const weft_enumeration weft_choice_fields;

int weft_check_enumeration(MPI_T_enum handle, const weft_enumeration **enumeration);

static inline int weft_check_tool_index(int index, int limit)
{
    return index >= 0 && index < limit ? MPI_SUCCESS : MPI_T_ERR_INVALID_INDEX;
}

/* cvars.c */

typedef struct weft_cvar weft_cvar;

int weft_check_cvar(const char *name, MPI_T_cvar_handle handle, weft_cvar **cvar);
void weft_cvars_stop(void);

/* pvars.c */

typedef struct weft_pvar weft_pvar;

/* Those about messages come first, then the last algorithm, and then a count for each. */
enum {
    WEFT_MESSAGE_PVARS = 12,
    WEFT_PVARS = WEFT_MESSAGE_PVARS + WEFT_CHOICES,
};

int weft_check_pvar_session(const char *name, MPI_T_pvar_session handle,
                            weft_tool_object **session);
int weft_check_pvar(const weft_tool_object *session, MPI_T_pvar_handle handle, weft_pvar **pvar);
weft_observer weft_pvars_update;
void weft_pvars_stop(void);

/* events.c */

typedef struct weft_event {
    weft_event_kind kind;
    const void *facts;
    int64_t time;
} weft_event;

enum {
    WEFT_SOURCES = 1
};

/* callbacks.c */

typedef struct weft_registration weft_registration;

int weft_check_registration(const char *name, MPI_T_event_registration handle,
                            weft_registration **registration);
int weft_check_event(MPI_T_event_instance handle, const weft_event **event);
int weft_check_safety(MPI_T_cb_safety safety);

/* Lets go of the lasting lock during each callback. */
weft_observer weft_registrations_call;
void weft_registrations_stop(void);

/* categories.c */

enum {
    WEFT_CATEGORIES = 4
};
