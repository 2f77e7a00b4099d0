/* Performance variables. A level is the library's own word. Everything else is kept in each handle
 * and fed by the library's reports, so it costs nothing until a tool asks for it. */
#include "api/work.h"
#include "p2p/match.h"

#include <string.h>

typedef struct {
    const char *name;
    const char *help;
    int variable_class;
    const size_t *level; /* which it is, or is the high-water mark of */
} variable;

/* The four counts of the network follow those of shared memory, in the same order. */
enum {
    MOST_HELD = 3,
    MESSAGES_SENT,
    BYTES_SENT,
    MESSAGES_ARRIVED,
    BYTES_ARRIVED,
    COUNTS_A_TRANSPORT = 4,
    LAST_ALGORITHM = WEFT_MESSAGE_PVARS,
};
_Static_assert(MESSAGES_SENT + 2 * COUNTS_A_TRANSPORT == LAST_ALGORITHM, "the table must agree");

#define CHOICE_COUNT(algorithm) \
    {"chose_" #algorithm, "How often " #algorithm " was chosen.", MPI_T_PVAR_CLASS_COUNTER, NULL},

static const variable variables[WEFT_PVARS] = {
    {"posted_receives", "Receives that wait for a message.", MPI_T_PVAR_CLASS_LEVEL,
     &weft_worker.match.posted_length},
    {"unexpected_messages", "Messages that wait for a receive.", MPI_T_PVAR_CLASS_LEVEL,
     &weft_worker.match.unexpected_length},
    {"unexpected_bytes", "Bytes that this rank holds of messages that wait for a receive.",
     MPI_T_PVAR_CLASS_LEVEL, &weft_worker.match.unexpected_bytes},
    {"most_unexpected_messages", "The most messages that have waited for a receive at once.",
     MPI_T_PVAR_CLASS_HIGHWATERMARK, &weft_worker.match.unexpected_length},
    {"shm_messages_sent", "Sends begun to ranks that shared memory reaches.",
     MPI_T_PVAR_CLASS_COUNTER, NULL},
    {"shm_bytes_sent", "Bytes of the sends begun by shared memory.", MPI_T_PVAR_CLASS_AGGREGATE,
     NULL},
    {"shm_messages_arrived", "Messages whose envelope came by shared memory.",
     MPI_T_PVAR_CLASS_COUNTER, NULL},
    {"shm_bytes_arrived", "Bytes of the messages that came by shared memory.",
     MPI_T_PVAR_CLASS_AGGREGATE, NULL},
    {"ucx_messages_sent", "Sends begun to ranks that UCX reaches.", MPI_T_PVAR_CLASS_COUNTER, NULL},
    {"ucx_bytes_sent", "Bytes of the sends begun by UCX.", MPI_T_PVAR_CLASS_AGGREGATE, NULL},
    {"ucx_messages_arrived", "Messages whose envelope came by UCX.", MPI_T_PVAR_CLASS_COUNTER,
     NULL},
    {"ucx_bytes_arrived", "Bytes of the messages that came by UCX.", MPI_T_PVAR_CLASS_AGGREGATE,
     NULL},
    {"last_algorithm", "The collective algorithm that was chosen last since the handle was made.",
     MPI_T_PVAR_CLASS_STATE, NULL},
    WEFT_EACH_CHOICE(CHOICE_COUNT)};

const weft_enumeration weft_algorithm_names = {"algorithms", WEFT_CHOICES, weft_choice_names};

typedef struct {
    weft_tool_object object;
    weft_list pvars;
} pvar_session;

struct weft_pvar {
    weft_tool_object object;
    pvar_session *session;
    weft_link session_link;
    int index;
    bool started;
    unsigned long long value;
};

static weft_list sessions;
static weft_list pvars[WEFT_PVARS];

static weft_pvar *pvar_at(weft_link *link)
{
    return weft_container_of(link, weft_pvar, object.link);
}

static bool is_level(int index)
{
    return variables[index].variable_class == MPI_T_PVAR_CLASS_LEVEL;
}

/* Such a variable is read-only too. */
static bool is_continuous(int index)
{
    return is_level(index) || index == LAST_ALGORITHM;
}

static unsigned long long starting_value(int index)
{
    return variables[index].level ? weft_peek(variables[index].level) : 0;
}

static void feed(int index, unsigned long long amount)
{
    for (weft_link *link = pvars[index].first; link; link = link->next) {
        weft_pvar *pvar = pvar_at(link);
        if (index == LAST_ALGORITHM) {
            pvar->value = amount;
        } else if (pvar->started) {
            pvar->value = index == MOST_HELD ? weft_max(pvar->value, amount) : pvar->value + amount;
        }
    }
}

static void count_message(int messages, int bytes, const weft_message_facts *facts)
{
    const int transport = facts->networked ? COUNTS_A_TRANSPORT : 0;
    feed(transport + messages, 1);
    feed(transport + bytes, facts->bytes);
}

void weft_pvars_update(weft_event_kind kind, const void *facts)
{
    if (kind == WEFT_MESSAGE_SENT) {
        count_message(MESSAGES_SENT, BYTES_SENT, facts);
    } else if (kind == WEFT_MESSAGE_ARRIVED) {
        count_message(MESSAGES_ARRIVED, BYTES_ARRIVED, facts);
    } else if (kind == WEFT_MESSAGE_UNEXPECTED) {
        feed(MOST_HELD, weft_worker.match.unexpected_length);
    } else if (kind == WEFT_ALGORITHM_CHOSEN) {
        const int algorithm = ((const weft_choice_facts *)facts)->algorithm;
        feed(LAST_ALGORITHM, algorithm);
        feed(LAST_ALGORITHM + algorithm, 1);
    }
}

int weft_check_pvar_session(const char *name, MPI_T_pvar_session handle, weft_tool_object **session)
{
    (void)name;
    *session = weft_lasting_object((uintptr_t)handle, WEFT_KIND_PVAR_SESSION);
    return *session ? MPI_SUCCESS : MPI_T_ERR_INVALID_SESSION;
}

int weft_check_pvar(const weft_tool_object *session, MPI_T_pvar_handle handle, weft_pvar **pvar)
{
    *pvar = weft_lasting_object((uintptr_t)handle, WEFT_KIND_PVAR);
    return *pvar && &(*pvar)->session->object == session ? MPI_SUCCESS : MPI_T_ERR_INVALID_HANDLE;
}

int weft_api_t_pvar_get_info(int index, char *name, int *name_length, int *verbosity,
                             int *variable_class, MPI_Datatype *type, MPI_T_enum *enumeration,
                             char *help, int *help_length, int *bind, int *read_only,
                             int *continuous, int *atomic)
{
    const bool enumerated = index == LAST_ALGORITHM;
    weft_tool_give_text(variables[index].name, name, name_length);
    weft_tool_give_text(variables[index].help, help, help_length);
    WEFT_GIVE(verbosity,
              index < LAST_ALGORITHM ? MPI_T_VERBOSITY_USER_BASIC : MPI_T_VERBOSITY_TUNER_BASIC);
    WEFT_GIVE(variable_class, variables[index].variable_class);
    WEFT_GIVE(type, enumerated ? MPI_INT : MPI_UNSIGNED_LONG_LONG);
    WEFT_GIVE(enumeration, enumerated ? (MPI_T_enum)&weft_algorithm_names : MPI_T_ENUM_NULL);
    WEFT_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    WEFT_GIVE(read_only, is_continuous(index));
    WEFT_GIVE(continuous, is_continuous(index));
    WEFT_GIVE(atomic, !is_continuous(index));
    return MPI_SUCCESS;
}

int weft_api_t_pvar_get_index(const char *name, int variable_class, int *found)
{
    for (int index = 0; index < WEFT_PVARS; index++) {
        if (variables[index].variable_class == variable_class &&
            strcmp(variables[index].name, name) == 0) {
            *found = index;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

/* May free the variable. */
typedef void action(weft_pvar *pvar);

static void for_each(const weft_tool_object *session, action *act)
{
    for (weft_link *link = ((const pvar_session *)session)->pvars.first, *next; link; link = next) {
        next = link->next;
        act(weft_container_of(link, weft_pvar, session_link));
    }
}

static void free_pvar(weft_pvar *pvar)
{
    weft_tool_interest(is_level(pvar->index) ? 0 : -1);
    weft_list_remove(&pvar->session->pvars, &pvar->session_link);
    weft_tool_object_free(&pvars[pvar->index], &pvar->object);
}

static void free_session(weft_tool_object *session)
{
    for_each(session, free_pvar);
    weft_tool_object_free(&sessions, session);
}

void weft_pvars_stop(void)
{
    while (sessions.first) {
        free_session(weft_container_of(sessions.first, weft_tool_object, link));
    }
}

int weft_api_t_pvar_session_create(MPI_T_pvar_session *handle)
{
    const weft_tool_object *session =
        weft_tool_object_new(&sessions, WEFT_KIND_PVAR_SESSION, sizeof(pvar_session));
    if (!session) {
        return MPI_T_ERR_OUT_OF_SESSIONS;
    }
    *handle = weft_handle_fromint(session->handle);
    return MPI_SUCCESS;
}

int weft_api_t_pvar_session_free(weft_tool_object *session, MPI_T_pvar_session *handle)
{
    free_session(session);
    *handle = MPI_T_PVAR_SESSION_NULL;
    return MPI_SUCCESS;
}

int weft_api_t_pvar_handle_alloc(weft_tool_object *session, int index, MPI_T_pvar_handle *handle,
                                 int *count)
{
    weft_pvar *pvar = weft_tool_object_new(&pvars[index], WEFT_KIND_PVAR, sizeof *pvar);
    if (!pvar) {
        return MPI_T_ERR_OUT_OF_HANDLES;
    }
    pvar->session = (pvar_session *)session;
    weft_list_append(&pvar->session->pvars, &pvar->session_link);
    pvar->index = index;
    pvar->value = starting_value(index);
    weft_tool_interest(is_level(index) ? 0 : 1);
    *handle = weft_handle_fromint(pvar->object.handle);
    *count = 1;
    return MPI_SUCCESS;
}

int weft_api_t_pvar_handle_free(weft_pvar *pvar, MPI_T_pvar_handle *handle)
{
    free_pvar(pvar);
    *handle = MPI_T_PVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

/* Starting, stopping and resetting leave a continuous variable as it is. */

static void start(weft_pvar *pvar)
{
    pvar->started = true;
    pvar->value = weft_max(pvar->value, starting_value(pvar->index));
}

static void stop(weft_pvar *pvar)
{
    pvar->started = false;
}

static void reset(weft_pvar *pvar)
{
    if (!is_continuous(pvar->index)) {
        pvar->value = starting_value(pvar->index);
    }
}

/* NULL stands for all of the session's, of which none is refused. */
static int apply(const weft_tool_object *session, weft_pvar *pvar, action *act, int refusal)
{
    if (!pvar) {
        for_each(session, act);
    } else if (is_continuous(pvar->index)) {
        return refusal;
    } else {
        act(pvar);
    }
    return MPI_SUCCESS;
}

int weft_api_t_pvar_start(weft_tool_object *session, weft_pvar *pvar)
{
    return apply(session, pvar, start, MPI_T_ERR_PVAR_NO_STARTSTOP);
}

int weft_api_t_pvar_stop(weft_tool_object *session, weft_pvar *pvar)
{
    return apply(session, pvar, stop, MPI_T_ERR_PVAR_NO_STARTSTOP);
}

int weft_api_t_pvar_reset(weft_tool_object *session, weft_pvar *pvar)
{
    return apply(session, pvar, reset, MPI_T_ERR_PVAR_NO_WRITE);
}

int weft_api_t_pvar_read(weft_pvar *pvar, void *value)
{
    if (pvar->index == LAST_ALGORITHM) {
        *(int *)value = (int)pvar->value;
    } else {
        *(unsigned long long *)value =
            is_level(pvar->index) ? weft_peek(variables[pvar->index].level) : pvar->value;
    }
    return MPI_SUCCESS;
}

int weft_api_t_pvar_write(weft_pvar *pvar, const void *value)
{
    if (is_continuous(pvar->index)) {
        return MPI_T_ERR_PVAR_NO_WRITE;
    }
    pvar->value = *(const unsigned long long *)value;
    return MPI_SUCCESS;
}

int weft_api_t_pvar_readreset(weft_tool_object *session, weft_pvar *pvar, void *value)
{
    if (is_continuous(pvar->index)) {
        return MPI_T_ERR_PVAR_NO_WRITE;
    }
    *(unsigned long long *)value = pvar->value;
    return weft_api_t_pvar_reset(session, pvar);
}
