/* Sessions, their process sets, and the communicators that are made from groups. */
#include "api/sessions.h"

#include "api/checks.h"
#include "api/communicators.h"
#include "api/groups.h"
#include "api/hints.h"
#include "api/work.h"
#include "runtime/runtime.h"

#include <stdio.h>

#define LEVEL_KEY "thread_level"

typedef struct {
    const char *name;
    int value;
} thread_level;

/* The first is the default. */
static const thread_level levels[] = {
    {"MPI_THREAD_MULTIPLE", MPI_THREAD_MULTIPLE},
    {"MPI_THREAD_SERIALIZED", MPI_THREAD_SERIALIZED},
    {"MPI_THREAD_FUNNELED", MPI_THREAD_FUNNELED},
    {"MPI_THREAD_SINGLE", MPI_THREAD_SINGLE},
};

int weft_check_session(const char *name, MPI_Session handle, weft_session **session)
{
    *session = weft_handle_object((uintptr_t)handle, WEFT_KIND_SESSION);
    return WEFT_REQUIRE(*session, weft_bad_handle(name, handle, WEFT_KIND_SESSION));
}

int weft_check_first_errhandler(weft_kind kind, MPI_Errhandler handle, weft_errhandler **handler)
{
    weft_errhandler *found = NULL;
    if (handle != MPI_ERRHANDLER_NULL) {
        WEFT_TRY(weft_check_errhandler_for(kind, handle, &found));
    }
    *handler = found;
    return MPI_SUCCESS;
}

void weft_blame_first_errhandler(weft_errhandler *handler, void *null)
{
    if (handler) {
        weft_blame(&(weft_object){.handle = null, .errhandler = handler});
    }
}

static int find_level(const weft_info *info, const thread_level **level)
{
    weft_info_value name;
    const bool given = weft_info_get(info, LEVEL_KEY, name);
    for (*level = levels; *level < levels + weft_length_of(levels); ++*level) {
        if (!given || strcmp(name, (*level)->name) == 0) {
            return MPI_SUCCESS;
        }
    }
    return weft_fail(MPI_ERR_INFO_VALUE,
                     LEVEL_KEY " is \"%.100s\". Set it to the name of a level, such as %s.", name,
                     levels->name);
}

static int set_up_session(weft_session *session, const thread_level *level,
                          weft_errhandler *handler)
{
    weft_object_set_errhandler(&session->object, handler);
    WEFT_TRY(weft_info_new(&session->object.hints));
    WEFT_TRY(weft_info_set(session->object.hints, LEVEL_KEY, level->name));
    weft_info *environment; /* It is made now, before the program changes its folder. */
    return weft_environment_info(&environment);
}

int weft_api_session_init(weft_info *info, weft_errhandler *handler, MPI_Session *handle)
{
    const thread_level *level;
    weft_session *session;
    WEFT_TRY(find_level(info, &level));
    weft_checks_install();
    WEFT_TRY(weft_session_open(&session));
    weft_lock();
    const int error = set_up_session(session, level, handler);
    *handle = error ? MPI_SESSION_NULL : (MPI_Session)session->object.handle;
    if (error) {
        weft_session_close(session);
    }
    weft_unlock_and_return();
    return error;
}

int weft_api_session_finalize(weft_session *session, MPI_Session *handle)
{
    WEFT_TRY(weft_session_close(session));
    *handle = MPI_SESSION_NULL;
    return MPI_SUCCESS;
}

int weft_api_session_get_info(weft_session *session, weft_info **info)
{
    return weft_hints_report(&(weft_hint){0}, session->object.hints, info);
}

int weft_api_session_get_nth_pset(int n, int *room, char *name)
{
    if (n < 0 || n >= WEFT_PSETS) {
        return weft_fail(MPI_ERR_ARG, "n is %d, but there are %d process sets. Pass 0 to %d.", n,
                         WEFT_PSETS, WEFT_PSETS - 1);
    }
    WEFT_TRY(weft_check_natural("*pset_len", *room, MPI_ERR_ARG));
    WEFT_TRY(weft_check_array("pset_name", name, *room));
    *room = snprintf(name, *room, "%s", weft_pset_name(n)) + 1;
    return MPI_SUCCESS;
}

int weft_api_session_get_pset_info(const char *name, weft_info **info)
{
    weft_group *group;
    WEFT_TRY(weft_pset_group(name, &group));
    const int size = group->size;
    weft_group_release(group);
    WEFT_TRY(weft_info_new(info));
    return weft_info_deliver(info, weft_info_set_number(*info, "mpi_size", size));
}

int weft_api_group_from_session_pset(weft_session *session, const char *name, weft_group **made)
{
    WEFT_TRY(weft_pset_group(name, made));
    (*made)->session = (uintptr_t)session->object.handle;
    return MPI_SUCCESS;
}

static int check_stringtag(const char *tag)
{
    const size_t length = strlen(tag);
    return WEFT_REQUIRE(length <= MPI_MAX_STRINGTAG_LEN,
                        weft_fail(MPI_ERR_ARG, "stringtag has %zu characters. Pass at most %d.",
                                  length, MPI_MAX_STRINGTAG_LEN));
}

static int set_up_comm(const weft_info *info, weft_errhandler *handler, weft_comm **made)
{
    if (*made) {
        weft_object_set_errhandler(&(*made)->object,
                                   handler ? handler : weft_errhandler_of(MPI_ERRORS_ARE_FATAL));
    }
    return weft_comm_take_hints(info, made);
}

int weft_api_comm_create_from_group(weft_group *group, const char *tag, weft_info *info,
                                    weft_errhandler *handler, weft_comm **made)
{
    WEFT_TRY(check_stringtag(tag));
    WEFT_TRY(weft_comm_from_group(group, tag, made));
    return set_up_comm(info, handler, made);
}

static int check_leader(const char *name, int leader, const weft_group *group)
{
    return WEFT_REQUIRE(leader >= 0 && leader < group->size,
                        weft_fail(MPI_ERR_RANK,
                                  "%s is %d, but the size of its group is %d. Pass a rank from 0 "
                                  "to below that.",
                                  name, leader, group->size));
}

static int check_remote(MPI_Group handle, int leader, weft_group **group)
{
    WEFT_TRY(weft_check_group("remote_group", handle, group));
    return check_leader("remote_leader", leader, *group);
}

int weft_api_intercomm_create_from_groups(weft_group *group, int leader, MPI_Group remote_group,
                                          int remote_leader, const char *tag, weft_info *info,
                                          weft_errhandler *handler, weft_comm **made)
{
    if (group->size == 0 || remote_group == MPI_GROUP_EMPTY) {
        return MPI_SUCCESS;
    }
    WEFT_TRY(check_stringtag(tag));
    WEFT_TRY(check_leader("local_leader", leader, group));
    weft_group *remote = NULL;
    const bool leads = weft_group_rank_of(group, weft_this_process()) == leader;
    const int refusal = leads ? check_remote(remote_group, remote_leader, &remote) : MPI_SUCCESS;
    WEFT_TRY(weft_intercomm_from_groups(group, leader, remote, remote_leader, tag, refusal, made));
    return set_up_comm(info, handler, made);
}
