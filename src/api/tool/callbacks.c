/* Registrations for events, and calling their callbacks.
 *
 * An event is delivered where it happens, inside an MPI call and one at a time. So a callback must
 * keep to the few calls that the standard allows there, and needs no other care. */
#include "api/work.h"
#include "base/clock.h"
#include "object/abi.h"

#define REQUIRED MPI_T_CB_REQUIRE_MPI_RESTRICTED

/* From the least careful to the most. */
static const int safeties[] = {MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                               MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};

typedef struct {
    MPI_T_event_cb_function *function;
    void *data;
} callback;

struct weft_registration {
    weft_tool_object object; /* whose handle is 0 once it has been freed */
    MPI_T_event_registration handle;
    weft_event_kind kind;
    callback callbacks[weft_length_of(safeties)];
    MPI_T_event_dropped_cb_function *on_dropped;
    MPI_Count dropped;
    int calls; /* of its callbacks, under way. It stays in its list until there is none. */
    MPI_T_event_free_cb_function *on_free;
    void *free_data;
};

static weft_list registrations[WEFT_EVENT_KINDS];
static const weft_event *delivered;

static weft_registration *registration_at(weft_link *link)
{
    return weft_container_of(link, weft_registration, object.link);
}

/* Or -1. */
static int place_of(MPI_T_cb_safety safety)
{
    int place = weft_length_of(safeties) - 1;
    while (place >= 0 && safeties[place] != (int)safety) {
        place--;
    }
    return place;
}

int weft_check_safety(MPI_T_cb_safety safety)
{
    return place_of(safety) >= 0 ? MPI_SUCCESS : MPI_T_ERR_INVALID;
}

int weft_check_registration(const char *name, MPI_T_event_registration handle,
                            weft_registration **registration)
{
    (void)name;
    *registration = weft_lasting_object((uintptr_t)handle, WEFT_KIND_REGISTRATION);
    return *registration ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

int weft_check_event(MPI_T_event_instance handle, const weft_event **event)
{
    *event = (const weft_event *)handle;
    return delivered && *event == delivered ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

/* The least careful callback that is careful enough. Its function is NULL if there is none. */
static callback callback_for(const weft_registration *registration, MPI_T_cb_safety safety)
{
    size_t place = place_of(safety);
    while (place + 1 < weft_length_of(safeties) && !registration->callbacks[place].function) {
        place++;
    }
    return registration->callbacks[place];
}

/* REQUIRED, as a callback is told it. */
static MPI_T_cb_safety required_safety(void)
{
    return weft_program_abi.constant_out(WEFT_ABI_SAFETY, REQUIRED);
}

static void begin_call(weft_registration *registration)
{
    registration->calls++;
    weft_lasting_unlock();
}

static void end_call(weft_registration *registration)
{
    weft_lasting_lock();
    registration->calls--;
}

static void tell_of_dropped(weft_registration *registration, void *data)
{
    MPI_T_event_dropped_cb_function *on_dropped = registration->on_dropped;
    const MPI_Count count = registration->dropped;
    registration->dropped = 0;
    if (count > 0 && on_dropped) {
        begin_call(registration);
        on_dropped(count, registration->handle, 0, required_safety(), data);
        end_call(registration);
    }
}

static void deliver(weft_registration *registration, const weft_event *event)
{
    const callback chosen = callback_for(registration, REQUIRED);
    /* The background thread stands still for a registration, but may be finishing a turn. */
    if (!chosen.function || weft_in_background) {
        registration->dropped += chosen.function || registration->callbacks[0].function;
        return;
    }
    tell_of_dropped(registration, chosen.data);
    begin_call(registration);
    chosen.function((MPI_T_event_instance)event, registration->handle, required_safety(),
                    chosen.data);
    end_call(registration);
}

/* Makes the last calls for a registration that has been freed, unless another of its callbacks is
 * under way, whose caller will. Returns the one after it. */
static weft_link *finish_if_due(weft_registration *registration)
{
    if (registration->object.handle || registration->calls > 0) {
        return registration->object.link.next;
    }
    tell_of_dropped(registration, callback_for(registration, MPI_T_CB_REQUIRE_NONE).data);
    if (registration->on_free) {
        begin_call(registration);
        registration->on_free(registration->handle, required_safety(), registration->free_data);
        end_call(registration);
    }
    weft_link *next = registration->object.link.next;
    weft_tool_object_free(&registrations[registration->kind], &registration->object);
    weft_tool_interest(-1);
    weft_poke(&weft_tool_callbacks, weft_tool_callbacks - 1);
    return next;
}

void weft_registrations_call(weft_event_kind kind, const void *facts)
{
    weft_link *link = registrations[kind].first;
    const weft_event event = {kind, facts, link ? weft_now() : 0};
    delivered = &event;
    for (; link; link = finish_if_due(registration_at(link))) {
        if (registration_at(link)->object.handle) {
            deliver(registration_at(link), &event);
        }
    }
    delivered = NULL;
}

static weft_link *retire(weft_registration *registration)
{
    if (registration->object.handle) {
        weft_lasting_free(registration->object.handle);
        registration->object.handle = 0;
    }
    return finish_if_due(registration);
}

void weft_registrations_stop(void)
{
    for (int kind = 0; kind < WEFT_EVENT_KINDS; kind++) {
        for (weft_link *link = registrations[kind].first; link;) {
            link = retire(registration_at(link));
        }
    }
}

int weft_api_t_event_handle_alloc(int index, MPI_T_event_registration *handle)
{
    weft_registration *made =
        weft_tool_object_new(&registrations[index], WEFT_KIND_REGISTRATION, sizeof *made);
    if (!made) {
        return MPI_T_ERR_OUT_OF_HANDLES;
    }
    made->kind = index;
    made->handle = weft_handle_fromint(made->object.handle);
    weft_tool_interest(1);
    weft_poke(&weft_tool_callbacks, weft_tool_callbacks + 1);
    *handle = made->handle;
    return MPI_SUCCESS;
}

int weft_api_t_event_handle_free(weft_registration *registration, void *data,
                                 MPI_T_event_free_cb_function on_free)
{
    registration->on_free = on_free;
    registration->free_data = data;
    retire(registration);
    return MPI_SUCCESS;
}

int weft_api_t_event_register_callback(weft_registration *registration, MPI_T_cb_safety safety,
                                       void *data, MPI_T_event_cb_function function)
{
    registration->callbacks[place_of(safety)] = (callback){function, data};
    return MPI_SUCCESS;
}

int weft_api_t_event_set_dropped_handler(weft_registration *registration,
                                         MPI_T_event_dropped_cb_function on_dropped)
{
    registration->on_dropped = on_dropped;
    return MPI_SUCCESS;
}
